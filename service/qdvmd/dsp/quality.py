"""Faults of the sensor rather than the machine: windows that are stuck, and windows that are clipped."""

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Floats

STUCK = 1
CLIPPED = 2

_STUCK_SHARE = 0.25
_MIN_STUCK_RUN = 16
_MIN_SAMPLES_AT_RAIL = 4


@kernel
def window_quality(channels: Floats, count: int, window_samples: float) -> NDArray[np.uint8]:
    """STUCK and CLIPPED flags for `count` back-to-back windows, whose length need not be whole.

    Run it on the samples as recorded: resampling smears both signs. A window is stuck when all its channels
    are (an open phase is a fault, not a dead sensor), and clipped when any live one is.
    """
    flags = np.empty(count, np.uint8)
    for window in range(count):
        start, stop = round(window * window_samples), round((window + 1) * window_samples)
        flags[window] = STUCK
        for channel in range(channels.shape[0]):
            values = channels[channel, start:stop]
            low, high, longest_run = _range_and_longest_run(values)
            # A constant that went through arithmetic may still differ in its last bits.
            flat = high - low <= 4 * np.finfo(channels.dtype).eps * max(abs(low), abs(high))
            if not flat and longest_run < max(_STUCK_SHARE * values.size, _MIN_STUCK_RUN):
                flags[window] &= CLIPPED
                if _piles_up(values, low) or _piles_up(values, high):
                    flags[window] = CLIPPED
    return flags


@kernel
def _range_and_longest_run(values: Floats) -> tuple[float, float, int]:
    low = high = values[0]
    run = longest = 1
    for i in range(1, values.size):
        low, high = min(low, values[i]), max(high, values[i])
        run = run + 1 if values[i] == values[i - 1] else 1
        longest = max(longest, run)
    return float(low), float(high), longest


@kernel
def _piles_up(values: Floats, rail: float) -> bool:
    """Whether far more samples sit on the extreme value than on the next one.

    A coarse converter and an exactly periodic signal repeat their extremes too, but no more than other values.
    """
    at_rail = 0
    for i in range(values.size):
        at_rail += values[i] == rail
    if at_rail < _MIN_SAMPLES_AT_RAIL:
        return False
    distances = np.abs(values - rail)
    rounding = 1e-6 * distances.max()
    nearest = distances[distances > rounding].min()
    return bool(at_rail > 2 * np.sum(np.abs(distances - nearest) <= rounding) + 1)
