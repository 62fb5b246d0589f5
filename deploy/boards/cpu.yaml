# Any Linux machine, amd64 or arm64. compose.yaml adds what every board shares.
services:
  qdvmd:
    build: { context: ../.., dockerfile: docker/Dockerfile, args: { BOARD: cpu } }
    command: [serve, --backend, onnx]
    mem_limit: ${QDVMD_MEMORY:-2g}
