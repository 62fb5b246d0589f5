"""A signal of any length, cut down to curves that a screen can draw."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from qdvmd.bundle.schema import SnapshotInput
from qdvmd.diagnosis.diagnoser import Diagnoser
from qdvmd.diagnosis.pooling import Evidence, pool, pool_runs
from qdvmd.dsp.samples import Floats

_SPECTRUM_FRAME_SAMPLES = 8192
_FRAMES_AT_ONCE = 32
_MOST_STRETCHES = 600
_MOST_ROWS = 20_000


@dataclass
class Waveform:
    """The lowest and highest of every `step_samples` samples, so that no impact is thinned away."""

    step_samples: int
    low: list[float]
    high: list[float]


@dataclass
class Spectrum:
    """Amplitudes from 0 Hz in steps of `step_hz`."""

    step_hz: float
    amplitudes: list[float]


@dataclass
class Timeline:
    """The verdict on every `step_windows` windows in a row. The last stretch may be shorter.

    Rows of readings are independent and are never pooled: there it is the verdict on the first of them.
    """

    step_windows: int
    faults: list[str]
    confidences: list[float | None]


def thin_waveform(samples: Floats, most_points: int) -> Waveform:
    step = math.ceil(len(samples) / most_points)
    starts = np.arange(0, len(samples), step)
    low, high = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    return Waveform(step, low.tolist(), high.tolist())


def mean_spectrum(samples: Floats, sample_rate_hz: float) -> Spectrum:
    """RMS amplitudes by Welch's method, in half-overlapping Hann frames; a few at a time, for memory."""
    length = min(len(samples), _SPECTRUM_FRAME_SAMPLES)
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    window /= window.sum()
    count = math.ceil(2 * (len(samples) - length) / length) + 1
    starts = np.linspace(0, len(samples) - length, count).astype(int)
    power = np.zeros(length // 2 + 1)
    for at in range(0, count, _FRAMES_AT_ONCE):
        frames = sliding_window_view(samples, length)[starts[at : at + _FRAMES_AT_ONCE]].astype(np.float64)
        frames -= frames.mean(axis=1, keepdims=True)
        frames *= window
        power += (np.abs(fft.rfft(frames)) ** 2).sum(axis=0) / count
    return Spectrum(sample_rate_hz / length, np.sqrt(2 * power).tolist())


def verdicts_along(diagnoser: Diagnoser, evidence: Evidence) -> Timeline:
    calibration, windows = diagnoser.manifest.calibration, len(evidence.logits)
    are_rows = isinstance(diagnoser.manifest.input, SnapshotInput)
    step = math.ceil(windows / (_MOST_ROWS if are_rows else _MOST_STRETCHES))
    runs = pool_runs(evidence[::step], calibration, 1) if are_rows else pool_runs(evidence, calibration, step)
    stretches = list(zip(runs.outcomes.tolist(), runs.probabilities, strict=True))
    if not are_rows and (left_over := windows % step):
        last = pool(evidence[-left_over:], calibration)
        stretches.append((last.outcome, last.probabilities))
    return Timeline(
        step,
        [diagnoser.outcomes[outcome] for outcome, _ in stretches],
        [float(of_class[outcome]) if outcome < len(of_class) else None for outcome, of_class in stretches],
    )
