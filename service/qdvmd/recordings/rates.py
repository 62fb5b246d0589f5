"""Sample rates as files state them: a number, a rounded time step, or a time for each sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.columns import words
from qdvmd.recordings.problems import ContentError, listing

# What LabVIEW stores for a waveform whose step was never set.
UNSET_LABVIEW_STEP_S = 1.0

# A plain "rate" is not among them: in the MFPT files it is the shaft's.
_RATE_NAMES = {"fs", "sr", "srate", "sfreq"} | {
    prefix + suffix for prefix in ("sample", "sampling") for suffix in ("rate", "freq", "frequency")
}
_FLOAT32_ROUNDING = 2e-7
_SAME_RATE_SHARE = 1e-3
_MAX_DRIFT_SHARE = 0.01
_MIN_ROUNDED_STEP_SHARE = 0.02


@dataclass(frozen=True)
class StatedRate:
    hz: float
    rounding_hz: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.hz < math.inf:
            raise ContentError(f"a sample rate must be above zero, not {self.hz:g} Hz")

    def allows(self, rate_hz: float) -> bool:
        return abs(rate_hz - self.hz) <= max(self.rounding_hz, _SAME_RATE_SHARE * self.hz)


def is_rate_name(name: str) -> bool:
    return "".join(words(name)).removesuffix("hz") in _RATE_NAMES


def rate_from_step(step_s: float, rounding_s: float = 0.0) -> StatedRate:
    """The roundest rate that the step, give or take its rounding, stands for: 0.000977 s is 1024 Hz."""
    if not 0 < step_s < math.inf:
        raise ContentError(f"the time step must be above zero, not {step_s:g} s")
    exact_hz = 1 / step_s
    rounding_hz = exact_hz * max(rounding_s / step_s, _FLOAT32_ROUNDING)
    candidates = (float(f"{exact_hz:.{digits}g}") for digits in range(1, 17))
    roundest_hz = next(hz for hz in candidates if abs(hz - exact_hz) <= rounding_hz)
    return StatedRate(roundest_hz, rounding_hz + abs(roundest_hz - exact_hz))


def rate_from_times(times_s: NDArray[np.float64]) -> StatedRate | None:
    """Checks that the samples are evenly spaced. None if the clock is too coarse to tell the rate."""
    if not np.isfinite(times_s).all():
        raise ContentError(f"sample {np.isfinite(times_s).argmin() + 1} has no time")
    steps_s = np.diff(times_s)
    if not steps_s.any():
        return None
    span_s = float(times_s[-1] - times_s[0])
    step_s = span_s / len(steps_s)
    offsets_s = np.linspace(times_s[0], times_s[-1], len(times_s))
    offsets_s -= times_s
    drift_s = max(offsets_s.max(), -offsets_s.min())

    odd_steps = (steps_s < 0.5 * step_s) | (steps_s > 1.5 * step_s)
    if odd_steps.any():
        if odd_steps.mean() < _MIN_ROUNDED_STEP_SHARE or not _is_coarse_clock(steps_s, drift_s):
            at = int(np.abs(steps_s - np.median(steps_s)).argmax())
            raise ContentError(
                f"time goes from {times_s[at]:.12g} to {times_s[at + 1]:.12g} at sample {at + 2}, where the "
                f"usual step is {np.median(steps_s):.6g}; split the file there, or put its rows in time order"
            )
        if drift_s > _MAX_DRIFT_SHARE * span_s:
            return None
    elif drift_s > max(step_s, _MAX_DRIFT_SHARE * span_s):
        raise ContentError(
            f"the time steps are uneven, most of all around sample {np.abs(offsets_s).argmax() + 1}; "
            "split the file there, or resample it to one rate"
        )
    return rate_from_step(step_s, float(np.ptp(offsets_s)) / len(steps_s))


def _is_coarse_clock(steps_s: NDArray[np.float64], drift_s: float) -> bool:
    """Whether the times are an even series rounded to a tick, such as 12 kHz stamped in milliseconds."""
    if steps_s.min() < 0:
        return False
    ticks_s = steps_s[steps_s > 0]
    # Times kept to so many significant digits are coarsest at the end.
    return bool(drift_s <= 1.01 * ticks_s[len(ticks_s) * 9 // 10 :].min())


def settle_rate(stated: Sequence[StatedRate], given_hz: float | None) -> float | None:
    choices = listing(list(dict.fromkeys(f"{rate.hz:.10g} Hz" for rate in stated)))
    if given_hz is not None:
        given = StatedRate(float(given_hz))
        if stated and not any(rate.allows(given.hz) for rate in stated):
            raise ContentError(
                f"--rate {given.hz:.10g} contradicts the file's {choices}; leave --rate out, or correct the "
                "file (times are taken as seconds unless their heading gives a unit, as in 'time (ms)')"
            )
        return given.hz
    if not stated:
        return None
    surest = min(stated, key=lambda rate: rate.rounding_hz)
    if not all(rate.allows(surest.hz) for rate in stated):
        raise ContentError(f"the file gives several sample rates ({choices}); choose one with --rate")
    return surest.hz
