"""The health of the TensorRT worker, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.registry import Collector

from qdvmd.backends.runtime import Runtime


class RuntimeHealth(Collector):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[Metric]:
        yield from ()
