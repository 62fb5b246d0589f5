"""What a baseline is made of. It owes nothing to a bundle, so it outlives every model update.

Saved baselines hold these very columns: a change here needs a new `tables.VERSION`.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.features import ENTROPY, KURTOSIS, RMS, mode_features, network_features
from qdvmd.dsp.quality import CLIPPED, STUCK, window_quality
from qdvmd.dsp.samples import Float32s, standardise
from qdvmd.dsp.vmd import low_pass, split_spectra, to_spectra, to_waveforms

_MODES = 4
_ALPHA = 2000.0
_TOLERANCE = 1e-3
_MAX_ITERATIONS = 32
_BANDS = 28
_BAND_WIDTH_PER_RATE = 1 / 64  # 28 of them stay under an anti-alias filter's edge
_WINDOW_S = 0.043
_WINDOW_SAMPLES_RANGE = (256, 4096)
_DB_PER_DOUBLING = 10 * math.log10(2)
_WHITE_SPREAD_DB = 4.0
_KNOCK_DISTANCES = 1.6

# The columns: for each mode its centre, level, kurtosis and entropy; the bands; the whole window's kurtosis;
# and last, the only one that depends on the signal's scale.
_MODE_MEANINGS = ("frequency", "level", "impulsiveness", "bandwidth")
_MODE_LEVEL_COLUMNS = slice(_MODES, 2 * _MODES)
_BAND_COLUMNS = slice(4 * _MODES, 4 * _MODES + _BANDS)
SHAPE = slice(0, -1)
LEVEL_DB = -1
COLUMNS = 4 * _MODES + _BANDS + 2

# The least spread that a column of SHAPE is taken to have: a change must matter, and not only be measurable.
LEAST_DEVIATIONS = np.array([*np.repeat([0.01, 1.5, 0.15, 0.03], _MODES), *[1.5] * _BANDS, 0.1])


@dataclass(frozen=True, eq=False)
class Features:
    """Of one frame."""

    vectors: Float32s
    """(axes, windows, COLUMNS)"""
    quality: NDArray[np.uint8]
    """(axes, windows)"""

    @property
    def stuck_shares(self) -> NDArray[np.float64]:
        return np.asarray((self.quality & STUCK > 0).mean(axis=1))

    @property
    def steady_vectors(self) -> Float32s:
        """Without the windows that are far from the rest, as a knock is. They would blunt a threshold."""
        shapes = self.vectors[:, :, SHAPE] / LEAST_DEVIATIONS
        distances = np.linalg.norm(shapes - np.median(shapes, axis=1, keepdims=True), axis=2).max(axis=0)
        return self.vectors[:, distances <= _KNOCK_DISTANCES * np.median(distances)]

    @property
    def is_clipped(self) -> bool:
        return bool((self.quality & CLIPPED > 0).mean(axis=1).max() > 0.25)

    @property
    def is_white(self) -> bool:
        """As a sensor's own noise is, and a running machine is not."""
        return bool(np.ptp(self.vectors[:, :, _BAND_COLUMNS].mean(axis=1), axis=1).max() < _WHITE_SPREAD_DB)

    @property
    def level_db(self) -> float:
        """Of the loudest axis."""
        return float(self.vectors[:, :, LEVEL_DB].mean(axis=1).max())


def window_samples(sample_rate_hz: float) -> int:
    shortest, longest = _WINDOW_SAMPLES_RANGE
    return min(max(1 << round(math.log2(_WINDOW_S * sample_rate_hz)), shortest), longest)


def extract(frame: Float32s, sample_rate_hz: float) -> Features:
    """The windows overlap just enough to cover the whole frame."""
    length = window_samples(sample_rate_hz)
    axes, samples = frame.shape
    starts = np.linspace(0, samples - length, -(-samples // length)).astype(int)
    windows = np.stack([axis[start : start + length] for axis in frame for start in starts])
    quality = window_quality(windows.reshape(1, -1), len(windows), float(length))

    standard, _, levels = standardise(windows)
    whole, bins, ones = (
        to_spectra(standard),
        round(2 * length * _BANDS * _BAND_WIDTH_PER_RATE),
        np.ones(len(windows)),
    )
    of_whole = mode_features(standard[:, None], whole[:, None], 1, ones)
    low_pass(whole, bins, levels)
    spectra, centers = split_spectra(whole, bins, _MODES, _ALPHA, _TOLERANCE, _MAX_ITERATIONS)
    of_modes = mode_features(to_waveforms(spectra), spectra, _MODES, ones)
    columns = [
        centers,
        _decibels(of_modes[:, :, RMS] + 0.01),
        np.log1p(of_modes[:, :, KURTOSIS]),
        of_modes[:, :, ENTROPY],
        _DB_PER_DOUBLING * network_features(of_whole, whole, bins, _BANDS)[:, -_BANDS:],
        np.log1p(of_whole[:, :, KURTOSIS]),
        _decibels(levels[:, None] + 1e-30),
    ]
    return Features(np.hstack(columns, dtype=np.float32).reshape(axes, -1, COLUMNS), quality.reshape(axes, -1))


def in_absolute_terms(change: Float32s) -> Float32s:
    """The columns of SHAPE, with levels no longer as shares, which fall when another band grows."""
    absolute = change[SHAPE].copy()
    for levels in (_MODE_LEVEL_COLUMNS, _BAND_COLUMNS):
        absolute[levels] += change[LEVEL_DB]
    return absolute


def describe_change(column: int, change: float, usual: Float32s, sample_rate_hz: float) -> str:
    """`usual` is the normal of every column of SHAPE."""
    if column < _BAND_COLUMNS.start:
        meaning, mode = divmod(column, _MODES)
        direction = "higher" if change > 0 else "lower"
        return f"the mode near {usual[mode] * sample_rate_hz:.0f} Hz has a {direction} {_MODE_MEANINGS[meaning]}"
    if column < _BAND_COLUMNS.stop:
        width_hz = _BAND_WIDTH_PER_RATE * sample_rate_hz
        low_hz = (column - _BAND_COLUMNS.start) * width_hz
        return f"the band from {low_hz:.0f} to {low_hz + width_hz:.0f} Hz is {change:+.0f} dB"
    return f"the signal is {'more' if change > 0 else 'less'} impulsive"


def _decibels(amplitudes: NDArray[np.float64]) -> NDArray[np.float64]:
    return 20 * np.log10(amplitudes)
