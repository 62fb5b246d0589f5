# The original Jetson Nano, on JetPack 4.6. compose.yaml adds what every board shares.
services:
  qdvmd:
    build: { context: ../.., dockerfile: docker/Dockerfile, args: { BOARD: jetpack4 } }
    command: [serve, --backend, tensorrt]
    runtime: nvidia
    group_add: [video]
    mem_limit: ${QDVMD_MEMORY:-2800m}
