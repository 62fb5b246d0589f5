"""The health of the TensorRT worker, for Prometheus."""

from collections.abc import Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from qdvmd.backends.runtime import Runtime


class RuntimeHealth(Collector):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[Metric]:
        meaning = "Tries to restart a TensorRT worker that died or hung."
        yield CounterMetricFamily("qdvmd_tensorrt_worker_restarts", meaning, self._runtime.worker_restarts)
        meaning = "1 while the CPU answers for a model that belongs on TensorRT, because the worker is down."
        yield GaugeMetricFamily("qdvmd_tensorrt_fallback", meaning, int(self._runtime.is_falling_back))
