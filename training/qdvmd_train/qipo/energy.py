"""The paper's energy: how much of a signal its modes fail to hold in narrow bands."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from qdvmd.dsp.samples import Float32s, Float64s, Floats

# Bandwidth is priced at one alpha for every state, or the smallest alpha would always look cheapest.
REFERENCE_ALPHA = 4000.0
# In cycles a sample. The first is where the filter of a mode at the reference alpha falls to a half.
_LINE_HALF_WIDTH = REFERENCE_ALPHA**-0.5
_TWIN_DISTANCE = _LINE_HALF_WIDTH / 2


def prominence(spectra: Float32s, bins: int) -> Floats:
    """For each bin of each row, the share of the power around it that stands above the row's noise floor."""
    around = _power_around(np.square(spectra)).clip(min=0)  # a running sum can round to below zero
    floor = np.median(around[:, :bins], axis=1, keepdims=True)
    shares: Floats = 1 - np.divide(floor, around, out=np.ones_like(around), where=around > floor)
    return shares


def stray_energy(parts: Float32s, centers: Float64s, prominences: Floats) -> Float64s:
    """For each row from `split_spectra`, bandwidth energy plus residual energy, as a share of the signal's.

    Bins count by their prominence: every further mode soaks up some noise, and should earn nothing for it.
    """
    length = parts.shape[-1]
    powers = np.square(parts) * prominences[:, None] / length
    modes, residual = powers[:, :-1], powers[:, -1]
    offsets = np.arange(length, dtype=np.float32) / (2 * length) - centers[..., None].astype(np.float32)
    stray = residual + REFERENCE_ALPHA * (modes * np.square(offsets)).sum(axis=1)
    energy: Float64s = stray.sum(axis=1, dtype=np.float64) - _lost_to_bad_starts(stray, modes, centers)
    return np.maximum(energy, 0)


def _lost_to_bad_starts(stray: Floats, modes: Floats, centers: Float64s) -> Floats:
    """What the least useful modes would gain by moving to the strongest lines that were missed.

    From its evenly spread start, VMD often seats two modes on one tone and none on another. That is an
    accident of the start, and must not pass for evidence that the signal has more components.
    """
    held = modes.sum(axis=2)
    held[:, 1:][-np.diff(centers) < _TWIN_DISTANCE] = 0
    missed = _line_powers(stray)[:, : held.shape[1]]
    gains = missed - np.sort(held, axis=1)[:, : missed.shape[1]]
    lost: Floats = np.maximum(gains, 0).sum(axis=1)
    return lost


def _line_powers(powers: Floats) -> Floats:
    """The power around each local peak of each row, strongest first and padded with zeros."""
    is_peak = powers == maximum_filter1d(powers, _line_bins(powers))
    at_peaks: Floats = np.where(is_peak, _power_around(powers), 0)
    return np.sort(at_peaks, axis=1)[:, ::-1]


def _power_around(powers: Floats) -> Floats:
    width = _line_bins(powers)
    around: Floats = uniform_filter1d(powers, width, mode="constant") * width
    return around


def _line_bins(powers: Floats) -> int:
    bins_per_cycle = 2 * powers.shape[1]
    return 2 * int(_LINE_HALF_WIDTH * bins_per_cycle) + 1
