"""Changing a signal's rate."""

import numpy as np
import soxr

from qdvmd.dsp.samples import Float64s, Floats, standardise

# soxr's high-quality filter is flat up to 0.91 of the lower rate's Nyquist frequency.
USABLE_BAND_PER_RATE = 0.45
# How far that filter reaches to either side, at the lower rate, with room to spare.
REACH_SAMPLES = 256


def resample(rows: Floats, from_hz: float, to_hz: float) -> Float64s:
    """Resample each row, at any ratio and in any units."""
    # soxr pads with zeros and works in float32: an offset would ring at both ends, and drown a small signal.
    standard, means, deviations = standardise(rows)
    resampled = soxr.resample(standard.T, from_hz, to_hz, quality="HQ").T.astype(np.float64, order="C")
    resampled *= deviations[:, None]
    resampled += means[:, None]
    return np.asarray(resampled)
