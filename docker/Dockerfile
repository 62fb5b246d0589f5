# One image for each BOARD: cpu (amd64 or arm64), jetpack4 or jetpack6. Only what lies under the service differs.
# It needs BuildKit or buildah, which skip the other boards' stages.
ARG BOARD=cpu
ARG CPU_BASE=docker.io/library/python:3.11-slim-bookworm


# The host mounts CUDA, TensorRT and its bindings at run time; the image has the headers and link stubs.
FROM nvcr.io/nvidia/l4t-base:r32.7.1 AS l4t-jetpack4
# The last pycuda for Python 3.6. numpy 1.19.5 dies of an illegal instruction on a Cortex-A57.
ENV WORKER_PYTHON_VERSION=3.6 WORKER_NUMPY_VERSION=1.19.4 WORKER_PYCUDA_VERSION=2022.1

FROM nvcr.io/nvidia/l4t-jetpack:r36.4.0 AS l4t-jetpack6
ENV WORKER_PYTHON_VERSION=3.10 WORKER_NUMPY_VERSION=1.26.4 WORKER_PYCUDA_VERSION=2024.1.2

FROM l4t-${BOARD} AS jetson-tools
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates g++ python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY docker/build-pycuda /
RUN sh /build-pycuda /worker-packages
# The board's own Python is too old for the service. This build of a newer one needs only glibc 2.17.
COPY --from=ghcr.io/astral-sh/uv:0.14.0 /uv /usr/local/bin/
RUN uv python install --no-bin --compile-bytecode --install-dir /pythons 3.11.18 \
    && mv /pythons/cpython-3.11.18-* /opt/python

FROM l4t-${BOARD} AS jetson
# soundfile's wheel brings its own libsndfile only from glibc 2.28.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates libsndfile1 python3 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=jetson-tools /worker-packages /usr/local/lib/python${WORKER_PYTHON_VERSION}/dist-packages
COPY --from=jetson-tools /opt/python /opt/python
ENV SERVICE_PYTHON=/opt/python/bin/python3.11 \
    QDVMD_TENSORRT_PYTHON=/usr/bin/python3 \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=all

FROM jetson AS jetpack4
# Without this, newer runtimes mount the driver but not CUDA and TensorRT.
ENV NVIDIA_REQUIRE_JETPACK=csv-mounts=all

FROM jetson AS jetpack6

FROM ${CPU_BASE} AS cpu
ENV SERVICE_PYTHON=python3.11


FROM ${BOARD} AS dependencies
COPY docker/requirements.txt /opt/qdvmd/
RUN "$SERVICE_PYTHON" -m venv /opt/qdvmd/venv \
    && /opt/qdvmd/venv/bin/pip install --no-cache-dir --no-deps --only-binary :all: -r /opt/qdvmd/requirements.txt

FROM dependencies AS package
COPY . /source
RUN /opt/qdvmd/venv/bin/pip wheel --no-cache-dir --no-deps --wheel-dir /package /source \
    && install -m 755 -D -t /package/bin /source/docker/bin/*

FROM dependencies
ENV PATH=/opt/qdvmd/bin:$PATH
RUN --mount=type=bind,from=package,source=/package,target=/package \
    /opt/qdvmd/venv/bin/pip install --no-cache-dir --no-index /package/qdvmd-*.whl \
    && cp -R /package/bin /opt/qdvmd/ \
    && compile-kernels \
    && useradd --uid 10001 --user-group --no-log-init --home-dir /var/lib/qdvmd --shell /usr/sbin/nologin qdvmd \
    && install -d -o qdvmd -g qdvmd /var/lib/qdvmd /secrets/qdvmd /secrets/grafana
ENV QDVMD_HOST=0.0.0.0 QDVMD_STATE=/var/lib/qdvmd OPENBLAS_NUM_THREADS=1
USER 10001:10001
WORKDIR /var/lib/qdvmd
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=10m CMD ["is-ready"]
ENTRYPOINT ["qdvmd"]
CMD ["serve"]
