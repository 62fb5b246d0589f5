"""From each window's logits to one outcome with calibrated probabilities.

Outcomes are numbered: the classes, then `unknown`, then `no_signal`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qdvmd.bundle.schema import Calibration
from qdvmd.dsp.jit import kernel
from qdvmd.dsp.quality import CLIPPED, STUCK, window_quality
from qdvmd.dsp.samples import Float32s, Float64s, Floats

# This many windows in a row, each sure of another outcome, are an event and not noise.
_CHANGE_RUN = 4
_SURE_NATS = 3.0
_AGREEING_SHARE = 0.75
# Windows of one recording share its errors, so calibration is fitted up to this many and more add no certainty.
MOST_INDEPENDENT_WINDOWS = 8

_Settings = tuple[float, float, float, float, float]


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the pipeline found in each window."""

    logits: Float32s
    out_of_range: NDArray[np.bool_]
    quality: NDArray[np.uint8]

    def __getitem__(self, part: slice) -> "Evidence":
        return Evidence(self.logits[part], self.out_of_range[part], self.quality[part])

    @staticmethod
    def join(parts: Iterable["Evidence"]) -> "Evidence":
        fields = zip(*((part.logits, part.out_of_range, part.quality) for part in parts), strict=True)
        return Evidence(*map(np.concatenate, fields))


class Pooled(NamedTuple):
    outcome: int
    probabilities: Float64s
    """Of the classes. All equal when the outcome is not a class."""
    window_outcomes: NDArray[np.int64]
    counts: NDArray[np.int64]
    clipped_windows: int
    change_window: int
    """The first window of a sure run of another outcome, or -1."""


class PooledRuns(NamedTuple):
    """One entry a run of windows, but `counts` is over them all."""

    outcomes: NDArray[np.int64]
    probabilities: Float64s
    clipped_windows: NDArray[np.int64]
    counts: NDArray[np.int64]


def pool(evidence: Evidence, calibration: Calibration) -> Pooled:
    return Pooled(*_pool(evidence.logits, evidence.out_of_range, evidence.quality, _settings(calibration)))


def pool_runs(evidence: Evidence, calibration: Calibration, windows: int) -> PooledRuns:
    """Pool every `windows` windows in a row. Those left over are passed by."""
    settings = _settings(calibration)
    return PooledRuns(*_pool_runs(evidence.logits, evidence.out_of_range, evidence.quality, settings, windows))


def _settings(calibration: Calibration) -> _Settings:
    return (
        float(calibration.temperature),
        float(calibration.pooling_exponent),
        float(calibration.max_evidence_nats),
        float(calibration.error_floor),
        float(calibration.unfamiliar_log_odds),
    )


def unscored(channels: Floats, classes: int) -> Pooled:
    """For a signal that has no window for the network: only a fault of the sensor can be told."""
    quality = window_quality(channels, 1, float(channels.shape[1]))[0]
    outcome = classes + 1 if quality & STUCK else classes
    no_windows, no_counts = np.zeros(0, np.int64), np.zeros(classes + 2, np.int64)
    return Pooled(outcome, np.full(classes, 1 / classes), no_windows, no_counts, int(quality == CLIPPED), -1)


@kernel
def _pool_runs(
    logits: Float32s,
    out_of_range: NDArray[np.bool_],
    quality: NDArray[np.uint8],
    settings: _Settings,
    size: int,
) -> tuple[NDArray[np.int64], Float64s, NDArray[np.int64], NDArray[np.int64]]:
    runs, classes = len(logits) // size, logits.shape[1] - 1
    outcomes, clipped = np.empty(runs, np.int64), np.empty(runs, np.int64)
    probabilities, counts = np.empty((runs, classes)), np.zeros(classes + 2, np.int64)
    for run in range(runs):
        start, stop = run * size, (run + 1) * size
        pooled = _pool(logits[start:stop], out_of_range[start:stop], quality[start:stop], settings)
        outcomes[run], clipped[run] = pooled[0], pooled[4]
        for i in range(classes):
            probabilities[run, i] = pooled[1][i]
        for i in range(classes + 2):
            counts[i] += pooled[3][i]
    return outcomes, probabilities, clipped, counts


@kernel
def _pool(
    logits: Float32s, out_of_range: NDArray[np.bool_], quality: NDArray[np.uint8], settings: _Settings
) -> tuple[int, Float64s, NDArray[np.int64], NDArray[np.int64], int, int]:
    temperature, pooling_exponent, max_evidence_nats, error_floor, unfamiliar_log_odds = settings
    windows, classes = logits.shape[0], logits.shape[1] - 1
    unknown, no_signal = classes, classes + 1
    outcomes = np.full(windows, no_signal)
    sure = np.ones(windows, np.bool_)
    counts = np.zeros(classes + 2, np.int64)
    support = np.zeros(classes)
    mean_probabilities = np.zeros(classes)
    scores = np.empty(classes)
    unfamiliarity = 0.0
    clipped = 0

    for window in range(windows):
        clipped += quality[window] & CLIPPED != 0
        if not quality[window] & STUCK:
            for i in range(classes):
                scores[i] = logits[window, i]
            margin = logits[window, classes] - _normalise_logs(scores, 1.0) - unfamiliar_log_odds
            if out_of_range[window]:
                margin = max_evidence_nats
            unfamiliarity += min(max(margin, -max_evidence_nats), max_evidence_nats)
            if margin > 0:
                outcomes[window], sure[window] = unknown, margin > 2 * _SURE_NATS
            else:
                _normalise_logs(scores, 1 / temperature)
                outcomes[window] = np.argmax(scores)
                sure[window] = scores[outcomes[window]] > -np.exp(-_SURE_NATS)
                for i in range(classes):
                    support[i] += max(scores[i], -max_evidence_nats)
                    mean_probabilities[i] += np.exp(scores[i])
        counts[outcomes[window]] += 1

    familiar = windows - counts[unknown] - counts[no_signal]
    if 2 * counts[no_signal] > windows:
        outcome = no_signal
    elif unfamiliarity > 0 or 3 * familiar < counts[unknown]:
        outcome = unknown
    else:
        _normalise_logs(support, min(familiar, MOST_INDEPENDENT_WINDOWS) ** pooling_exponent / familiar)
        outcome = int(np.argmax(support))

    change_window = _first_change(outcomes, sure, outcome)
    probabilities = np.full(classes, 1 / classes)
    if outcome < classes:
        # Pooling takes the windows for views of one state. Where the state changes, give each its share of time.
        changes_class = _first_change(outcomes, sure & (outcomes < classes), outcome) >= 0
        # Nor can a long signal be sure of what so many of its windows deny.
        is_split = familiar > 2 * MOST_INDEPENDENT_WINDOWS and counts[outcome] < _AGREEING_SHARE * familiar
        pooled = mean_probabilities / familiar if changes_class or is_split else np.exp(support)
        probabilities = (1 - error_floor) * pooled + error_floor * probabilities
        outcome = int(np.argmax(probabilities))
        change_window = _first_change(outcomes, sure, outcome)
    return outcome, probabilities, outcomes, counts, clipped, change_window


@kernel
def _normalise_logs(scores: Float64s, gain: float) -> float:
    """In place, make `gain * scores` log probabilities. Returns the log of the sum that was divided out."""
    top = scores.max() * gain
    total = 0.0
    for i in range(scores.size):
        total += np.exp(scores[i] * gain - top)
    log_total = top + np.log(total)
    for i in range(scores.size):
        scores[i] = scores[i] * gain - log_total
    return float(log_total)


@kernel
def _first_change(outcomes: NDArray[np.int64], sure: NDArray[np.bool_], usual: int) -> int:
    run = 0
    for window in range(outcomes.size):
        if not sure[window] or outcomes[window] == usual:
            run = 0
        else:
            run = run + 1 if run and outcomes[window] == outcomes[window - 1] else 1
        if run == _CHANGE_RUN:
            return window + 1 - run
    return -1
