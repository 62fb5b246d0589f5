"""Sample rates as files state them: a number, a rounded time step, or a time for each sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.columns import words
from qdvmd.recordings.problems import ContentError, listing
from qdvmd.recordings.series import Values, blocks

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


def rate_from_times(times_s: Values) -> StatedRate | None:
    """Checks that the samples are evenly spaced. None if the clock is too coarse to tell the rate."""
    step_count = len(times_s) - 1
    if step_count < 1:
        return None
    clock = _Clock(times_s)
    if clock.late_tick_s is None and not clock.goes_back:
        return None
    drift_s, drift_at = max(clock.ahead, clock.behind)
    allowed_drift_s = _MAX_DRIFT_SHARE * clock.step_s * step_count
    if clock.odd_steps or clock.goes_back:
        # An even series rounded to a tick, such as 12 kHz stamped in milliseconds, has many odd steps.
        is_coarse = not clock.goes_back and drift_s <= 1.01 * (clock.late_tick_s or 0)
        if clock.odd_steps < _MIN_ROUNDED_STEP_SHARE * step_count or not is_coarse:
            _, at = clock.oddest_step
            before_s, after_s = times_s[at : at + 2]
            raise ContentError(
                f"time goes from {before_s:.12g} to {after_s:.12g} at sample {at + 2}, where the usual "
                f"step is {clock.usual_step_s:.6g}; split the file there, or put its rows in time order"
            )
        if drift_s > allowed_drift_s:
            return None
    elif drift_s > max(clock.step_s, allowed_drift_s):
        raise ContentError(
            f"the time steps are uneven, most of all around sample {drift_at + 1}; "
            "split the file there, or resample it to one rate"
        )
    return rate_from_step(clock.step_s, (clock.ahead[0] + clock.behind[0]) / step_count)


class _Clock:
    """How times stray from an even series from the first to the last. Each extreme has its sample."""

    def __init__(self, times_s: Values) -> None:
        first_s, last_s = float(times_s[:1][0]), float(times_s[-1:][0])
        self.step_s = (last_s - first_s) / (len(times_s) - 1)
        self.ahead = self.behind = self.oddest_step = (0.0, 0)
        self.odd_steps = 0
        self.goes_back = False
        self.late_tick_s: float | None = None
        for start, block_s in blocks(times_s, overlap=1):
            if not np.isfinite(block_s).all():
                raise ContentError(f"sample {start + np.isfinite(block_s).argmin() + 1} has no time")
            steps_s = np.diff(block_s)
            if start == 0:
                self.usual_step_s = float(np.median(steps_s))
            offsets_s = block_s - first_s - self.step_s * np.arange(start, start + len(block_s))
            self.ahead = max(self.ahead, _largest(offsets_s, start))
            self.behind = max(self.behind, _largest(-offsets_s, start))
            self.oddest_step = max(self.oddest_step, _largest(np.abs(steps_s - self.usual_step_s), start))
            self.odd_steps += int(((steps_s < 0.5 * self.step_s) | (steps_s > 1.5 * self.step_s)).sum())
            self.goes_back |= bool(steps_s.min() < 0)
            if len(ticks_s := steps_s[steps_s > 0]):  # Times kept to so many digits are coarsest at the end.
                self.late_tick_s = float(ticks_s[len(ticks_s) * 9 // 10 :].min())


def _largest(values: NDArray[np.float64], start: int) -> tuple[float, int]:
    return float(values.max()), start + int(values.argmax())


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
