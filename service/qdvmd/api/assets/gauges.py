"""Each machine's state, as Prometheus scrapes it."""

from collections.abc import Callable, Iterator

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from qdvmd.monitoring import Monitor
from qdvmd.monitoring.reports import LEVEL_NUMBERS, STATES_WORST_FIRST, Reading
from qdvmd.monitoring.watch import Watch

_POINT_LABELS = ["asset", "point"]


class AssetGauges(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        yield from self._of_assets()
        yield from self._of_points()
        meaning = "Writes that the disk refused, held in memory until it takes them."
        yield GaugeMetricFamily("qdvmd_record_unsaved_writes", meaning, self._monitor.record.unsaved_writes)

    def _of_assets(self) -> list[Metric]:
        states = GaugeMetricFamily(
            "qdvmd_asset_state", "1 for the state of its worst point.", labels=["asset", "state"]
        )
        levels = GaugeMetricFamily("qdvmd_asset_alarm_level", "0 none, 1 warning, 2 danger.", labels=["asset"])
        unseen = GaugeMetricFamily("qdvmd_asset_unacknowledged_alarms", "Open or ended.", labels=["asset"])
        for asset in self._monitor:
            current = asset.state
            for state in STATES_WORST_FIRST:
                states.add_metric([asset.id, state], int(state == current))
            levels.add_metric([asset.id], LEVEL_NUMBERS[asset.alarm_level])
            unseen.add_metric([asset.id], asset.logbook.unacknowledged)
        return [states, levels, unseen]

    def _of_points(self) -> Iterator[Metric]:
        watches = [([asset.id, name], watch) for asset in self._monitor for name, watch in asset.watches.items()]
        gauges: list[tuple[str, str, Callable[[Watch], float | None]]] = [
            ("anomaly_ratio", "Distance from normal; 1 is the warning threshold.", _anomaly_ratio),
            ("velocity_rms_meters_per_second", "On its worst axis.", _velocity_m_s),
            ("commissioned_ratio", "1 once its baseline is frozen.", lambda watch: watch.commissioned_ratio),
            (
                "last_sample_timestamp_seconds",
                "When a chunk last arrived.",
                lambda watch: watch.memory.last_sample_s,
            ),
        ]
        for name, meaning, measure in gauges:
            family = GaugeMetricFamily(f"qdvmd_point_{name}", meaning, labels=_POINT_LABELS)
            for labels, watch in watches:
                if (value := measure(watch)) is not None:
                    family.add_metric(labels, value)
            yield family
        gaps = CounterMetricFamily("qdvmd_point_gaps", "Breaks in its signal, as between bursts.", labels=_POINT_LABELS)
        for labels, watch in watches:
            gaps.add_metric(labels, watch.gaps_since_start)
        yield gaps


def _fresh_reading(watch: Watch) -> Reading | None:
    """A silent point's last value would draw a reassuring flat line."""
    return None if watch.activity == "silent" else watch.reading


def _anomaly_ratio(watch: Watch) -> float | None:
    reading = _fresh_reading(watch)
    return reading.anomaly.ratio if reading and reading.anomaly else None


def _velocity_m_s(watch: Watch) -> float | None:
    reading = _fresh_reading(watch)
    velocity_mm_s = reading.severity.velocity_rms_mm_s if reading and reading.severity else None
    return None if velocity_mm_s is None else velocity_mm_s / 1000
