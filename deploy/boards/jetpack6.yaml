# Orin boards, on JetPack 6. compose.yaml adds what every board shares.
services:
  qdvmd:
    build: { context: ../.., dockerfile: docker/Dockerfile, args: { BOARD: jetpack6 } }
    command: [serve, --backend, tensorrt]
    runtime: nvidia
    # CUDA opens /dev/dri/renderD*, whose group has no fixed number.
    group_add: [video, "${QDVMD_RENDER_GID:-104}"]
    mem_limit: ${QDVMD_MEMORY:-3g}
