"""What Prometheus scrapes."""

from collections.abc import Iterable, Iterator

import numpy as np
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, InfoMetricFamily
from prometheus_client.registry import Collector

from qdvmd.api.models import Models
from qdvmd.api.problems import STATUS_OF_CAUSE
from qdvmd.api.runtime_metrics import RuntimeHealth
from qdvmd.diagnosis import Diagnoser, Verdict
from qdvmd.diagnosis.pooling import PooledRuns
from qdvmd.diagnosis.stopwatch import STAGES

_BUCKETS_US = (5, 10, 25, 50, 100, 250, 500, 1e3, 2.5e3, 5e3, 1e4, 2.5e4, 5e4, 1e5, 2.5e5, 1e6, 5e6)


class Metrics:
    """Every known series is exported from zero, so that a rate sees its first event."""

    def __init__(self, models: Models, routes: Iterable[str]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_ModelsInUse(models))
        registry.register(RuntimeHealth(models.runtime))

        def histogram(name: str, meaning: str, label: str, values: Iterable[str]) -> dict[str, Histogram]:
            buckets_s = [edge_us / 1e6 for edge_us in _BUCKETS_US]
            family = Histogram(f"qdvmd_{name}_seconds", meaning, [label], buckets=buckets_s, registry=registry)
            return {value: family.labels(value) for value in values}

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"qdvmd_{name}_total", meaning, labels, registry=registry)

        self._requests = histogram("request_duration", "From a request's arrival to its reply.", "route", routes)
        self._stages = histogram("stage_duration", "Time in one stage of one request.", "stage", STAGES)
        errors = counter("errors", "Requests that failed.", "cause")
        self._errors = {cause: errors.labels(cause) for cause in STATUS_OF_CAUSE}
        self._verdict_family = counter("verdicts", "Verdicts given.", "model", "fault")
        self._window_family = counter("windows", "Windows scored, by their own outcome.", "model", "fault")
        self._outcomes: dict[tuple[str, str], tuple[Counter, Counter]] = {}
        for diagnoser in models:
            for outcome in diagnoser.outcomes:
                self._counters_of(diagnoser.name, outcome)

    def time_request(self, route: str, duration_s: float, stage_seconds: dict[str, float]) -> None:
        self._requests[route].observe(duration_s)
        for stage, seconds in stage_seconds.items():
            self._stages[stage].observe(seconds)

    def count_verdict(self, verdict: Verdict) -> None:
        self._counters_of(verdict.model, verdict.fault)[0].inc()
        for outcome, windows in verdict.window_counts.items():
            self._counters_of(verdict.model, outcome)[1].inc(windows)

    def count_batch(self, diagnoser: Diagnoser, pooled: PooledRuns) -> None:
        verdicts = np.bincount(pooled.outcomes, minlength=len(diagnoser.outcomes)).tolist()
        for outcome, *counts in zip(diagnoser.outcomes, verdicts, pooled.counts.tolist(), strict=True):
            if any(counts):
                for counter, count in zip(self._counters_of(diagnoser.name, outcome), counts, strict=True):
                    counter.inc(count)

    def count_error(self, cause: str) -> None:
        self._errors[cause].inc()

    def _counters_of(self, model: str, outcome: str) -> tuple[Counter, Counter]:
        """Kept at hand, because `labels` costs more than the increment."""
        key = (model, outcome)
        if key not in self._outcomes:
            self._outcomes[key] = (self._verdict_family.labels(*key), self._window_family.labels(*key))
        return self._outcomes[key]


class _ModelsInUse(Collector):
    def __init__(self, models: Models) -> None:
        self._models = models

    def collect(self) -> Iterator[Metric]:
        meaning = "Reloads that found a bad bundle, and left the old one serving."
        yield CounterMetricFamily("qdvmd_model_reload_failures", meaning, self._models.failed_reloads)
        family = InfoMetricFamily("qdvmd_model", "A model being served, and what runs it.")
        for diagnoser in self._models:
            backend = diagnoser.backend
            labels = {"model": diagnoser.name, "hash": diagnoser.bundle.hash}
            family.add_metric([], labels | {"backend": backend.name, "precision": backend.precision})
        yield family
