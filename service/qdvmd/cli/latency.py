"""Timing a model one window at a time, for `qdvmd bench`."""

import itertools
import time
from array import array
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.stopwatch import Stopwatch

_STAGES = ("vmd", "features", "network")
HEADER = ("back end", "p50 us", "p90 us", "p99 us", *(f"{stage} us" for stage in _STAGES), "bulk windows/s")

_BULK_SLICES = 16
_BULK_SHARE = 0.25
_BINS = 10
_BAR_COLUMNS = 40


@dataclass(frozen=True, eq=False)
class Timing:
    label: str
    totals_us: NDArray[np.float64]
    stage_medians_us: list[float]
    bulk_windows_per_s: float
    """On one long signal, which all cores share."""

    def row(self) -> list[str]:
        figures = [
            *np.percentile(self.totals_us, [50, 90, 99]),
            *self.stage_medians_us,
            self.bulk_windows_per_s,
        ]
        return [self.label, *(f"{figure:,.0f}" for figure in figures)]


def measure(diagnoser: Diagnoser, duration_s: float) -> Timing:
    """On the bundle's check windows: the time of VMD depends on the signal, and these resemble its data."""
    windows = diagnoser.bundle.checks.windows
    readings_s = array("d")
    end_s = time.perf_counter() + duration_s * (1 - _BULK_SHARE)
    for window in itertools.cycle(windows):
        stopwatch = Stopwatch()
        diagnoser.diagnose(window, stopwatch=stopwatch)
        now_s = time.perf_counter()
        readings_s.append(now_s - stopwatch.started_s)
        readings_s.extend(stopwatch.seconds.get(stage, 0.0) for stage in _STAGES)
        if now_s >= end_s:
            break
    totals_us, *stages_us = np.reshape(readings_s, (-1, 1 + len(_STAGES))).T * 1e6
    label = f"{diagnoser.backend.name} {diagnoser.backend.precision}"
    medians_us = np.median(stages_us, axis=1).tolist()
    return Timing(label, totals_us, medians_us, _bulk_windows_per_s(diagnoser, duration_s * _BULK_SHARE))


def histogram(totals_us: NDArray[np.float64]) -> list[str]:
    """Bins of equal ratio up to the 99th percentile, and one for the tail."""
    lows_us = np.geomspace(totals_us.min(), np.percentile(totals_us, 99), _BINS).clip(totals_us.min())
    edges_us = np.unique(np.append(lows_us, totals_us.max() + 1).astype(int))
    counts = np.histogram(totals_us, edges_us)[0]
    bars = np.ceil(_BAR_COLUMNS * counts / counts.max()).astype(int)
    return [
        f"{low:>8,} to {high:>8,} us {count:>7,} {'#' * bar}".rstrip()
        for (low, high), count, bar in zip(itertools.pairwise(edges_us), counts, bars, strict=True)
    ]


def _bulk_windows_per_s(diagnoser: Diagnoser, duration_s: float) -> float:
    windows = diagnoser.bundle.checks.windows
    signal = np.tile(np.hstack(list(windows)), -(-_BULK_SLICES * diagnoser.slice_windows // len(windows)))
    scored, started_s = 0, time.perf_counter()
    while not scored or time.perf_counter() - started_s < duration_s:
        scored += diagnoser.diagnose(signal).windows
    return scored / (time.perf_counter() - started_s)
