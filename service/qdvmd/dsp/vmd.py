"""Variational mode decomposition (Dragomiretskiy and Zosso, IEEE Trans. Signal Processing 62(3), 2014).

VMD mirrors a signal before its FFT, and the spectrum of a mirrored signal is its DCT-II times a phase that
the updates never touch. So the iteration runs on N real numbers a mode, with bin i at i / 2N cycles a sample.
The centres start evenly spread and there is no dual ascent (tau = 0), which suits noisy signals.
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

# scipy.fft runs the same transforms behind a dispatch layer that costs as much as a 512-point DCT.
from scipy.fftpack import dct, idct

from qdvmd.dsp.features import mode_features
from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s, Float64s, Floats, as_rows, standardise
from qdvmd.errors import InputError

MAX_MODES = 64
MAX_ALPHA = 1e12
_FLOATS_PER_CACHE_LINE = 16


@dataclass(frozen=True, eq=False)
class Decomposition:
    """K modes in falling centre frequency, in the signal's units. A batch adds a leading axis to each field."""

    modes: Floats
    """(K, n)"""
    center_frequencies: Float64s
    """(K,), in cycles a sample: multiply by the sample rate for hertz."""
    residual: Floats
    """(n,), the signal less the sum of its modes."""

    @cached_property
    def reconstruction_error(self) -> Float64s:
        """The mean squared difference between the signal and the sum of its modes."""
        error: Float64s = np.mean(np.square(self.residual, dtype=np.float64), axis=-1)
        return error

    @cached_property
    def features(self) -> Float64s:
        """(K, M), with the columns of `FEATURE_NAMES`."""
        modes = self.modes.reshape(-1, 1, self.modes.shape[-1])
        peaks = np.abs(modes).max(axis=(1, 2), initial=np.finfo(modes.dtype).tiny).astype(np.float64)
        scaled = (modes / peaks[:, None, None]).astype(np.float32)
        matrix = mode_features(scaled, to_spectra(scaled), 1, peaks)
        return matrix.reshape(*self.modes.shape[:-1], -1)


def vmd(
    x: ArrayLike, k: int = 6, alpha: float = 4000.0, tol: float = 1e-7, *, max_iterations: int = 499
) -> Decomposition:
    """Split a signal `(n,)`, or each of a batch `(batch, n)`, into `k` narrow-band modes.

    A larger `alpha` makes the modes narrower. The iteration stops when one step changes the modes, summed
    over all their samples, by no more than `tol` times the signal's variance, so units do not matter.

    >>> time_s = np.arange(512) / 12000
    >>> two_tones = np.sin(2 * np.pi * 3000 * time_s) + np.sin(2 * np.pi * 600 * time_s)
    >>> (vmd(two_tones, k=2).center_frequencies * 12000).round(-2)
    array([3000.,  600.])
    """
    _check_settings(k, alpha, tol, max_iterations)
    rows = as_rows(x, "x")
    length = rows.shape[1]
    if length < 2 or not len(rows):
        raise InputError("x", f"expected at least 2 samples, got {rows.size and length}", cause="too_short")
    standard, means, deviations = standardise(rows)
    spectra = to_spectra(standard)
    scales = _restore_offsets(spectra, means, deviations)
    parts, centers = split_spectra(spectra, length, int(k), float(alpha), float(tol), int(max_iterations))
    modes, residual = _in_signal_units(to_waveforms(parts), scales, rows)
    if np.ndim(x) == 1:
        return Decomposition(modes[0], centers[0], residual[0])
    return Decomposition(modes, centers, residual)


def to_spectra(waveforms: Float32s) -> Float32s:
    """The orthonormal DCT-II along the last axis."""
    spectra: Float32s = dct(waveforms, norm="ortho")
    return spectra


def to_waveforms(spectra: Float32s) -> Float32s:
    """The inverse of `to_spectra`."""
    waveforms: Float32s = idct(spectra, norm="ortho")
    return waveforms


@kernel
def low_pass(spectra: Float32s, bins: int, levels: Float64s) -> None:
    """In place: keep each row's lowest `bins` bins at unit variance, and scale its level by what was kept."""
    for row in range(len(spectra)):
        spectrum = spectra[row]
        energy = np.float32(0)
        for i in range(bins):
            energy += spectrum[i] * spectrum[i]
        kept = np.float32(np.sqrt(energy / spectrum.size))
        gain = np.float32(1 / kept if kept > 0 else 0)
        for i in range(bins):
            spectrum[i] *= gain
        spectrum[bins:] = 0
        levels[row] *= kept


@kernel
def split_spectra(
    spectra: Float32s, bins: int, k: int, alpha: float, tol: float, max_iterations: int
) -> tuple[Float32s, Float64s]:
    """Decompose the lowest `bins` bins of each row, which should come from a signal of unit variance.

    Returns the spectra of the modes and then of the residual, (rows, k + 1, n), and the centres, (rows, k).
    """
    rows, length = spectra.shape
    parts = np.zeros((rows, k + 1, length), np.float32)
    all_centers = np.empty((rows, k))
    work = _aligned_rows(k + 2, bins)
    residual, frequencies = work[k], work[k + 1]
    # With frequencies in units of 1 / sqrt(alpha), a mode's Wiener filter is 1 / (1 + distance^2).
    bin_width = np.sqrt(alpha) / (2 * length)
    for i in range(bins):
        frequencies[i] = i * bin_width
    centers = np.empty(k, np.float32)

    for row in range(rows):
        work[:k] = 0
        for i in range(bins):
            residual[i] = spectra[row, i]
        for mode in range(k):
            centers[mode] = mode / k * bins * bin_width

        for _ in range(max_iterations):
            change = np.float32(0)
            for mode in range(k):
                spectrum, center = work[mode], centers[mode]
                power = moment = np.float32(0)
                for i in range(bins):
                    distance = frequencies[i] - center
                    unexplained = residual[i] + spectrum[i]
                    value = unexplained / (np.float32(1) + distance * distance)
                    step = value - spectrum[i]
                    residual[i] = unexplained - value
                    spectrum[i] = value
                    change += step * step
                    square = value * value
                    power += square
                    moment += square * frequencies[i]
                if power > 0:
                    centers[mode] = moment / power
            if change <= tol:
                break

        for mode in range(k + 1):
            place = k
            if mode < k:
                place = _rank_from_highest(centers, mode)
                all_centers[row, place] = centers[mode] / np.sqrt(alpha)
            for i in range(bins):
                parts[row, place, i] = work[mode, i]
    return parts, all_centers


@kernel
def _aligned_rows(count: int, length: int) -> Float32s:
    """Zeroed rows that each start on a cache line, so that no vector load straddles two."""
    stride = length + -length % _FLOATS_PER_CACHE_LINE
    block = np.zeros(count * stride + _FLOATS_PER_CACHE_LINE, np.float32)
    start = -np.int64(block.ctypes.data // block.itemsize) % _FLOATS_PER_CACHE_LINE
    return block[start : start + count * stride].reshape(count, stride)


@kernel
def _rank_from_highest(values: Float32s, index: int) -> int:
    rank = 0
    for other in range(values.size):
        rank += values[other] > values[index] or (values[other] == values[index] and other > index)
    return rank


@kernel
def _restore_offsets(spectra: Float32s, means: Float64s, deviations: Float64s) -> Float64s:
    """Put each row's mean back into its first bin. Returns the factors from the spectra to signal units."""
    rows, length = spectra.shape
    scales = np.ones(rows)
    for row in range(rows):
        if deviations[row] > 0:
            scales[row] = deviations[row]
        elif means[row] != 0:
            scales[row] = abs(means[row])
        # An offset that dwarfs the signal is capped in the spectrum, where its square must fit a float32.
        shrink = max(1.0, abs(means[row]) / scales[row] * 1e-9)
        if shrink > 1:
            scales[row] *= shrink
            for i in range(length):
                spectra[row, i] /= shrink
        spectra[row, 0] = means[row] / scales[row] * np.sqrt(length)
    return scales


@kernel
def _in_signal_units(parts: Float32s, scales: Float64s, signals: Floats) -> tuple[Floats, Floats]:
    rows, length = signals.shape
    k = parts.shape[1] - 1
    modes = np.empty((rows, k, length), signals.dtype)
    residual = signals.copy()
    for row in range(rows):
        scale = scales[row]
        for mode in range(k):
            for i in range(length):
                modes[row, mode, i] = parts[row, mode, i] * scale
                residual[row, i] -= modes[row, mode, i]
    return modes, residual


def _check_settings(k: object, alpha: object, tol: object, max_iterations: object) -> None:
    if not (isinstance(k, int | Integral) and 1 <= int(k) <= MAX_MODES):
        raise InputError("k", f"expected a whole number from 1 to {MAX_MODES}, got {k!r}")
    if not (isinstance(alpha, float | int | Real) and 0 < float(alpha) <= MAX_ALPHA):
        raise InputError("alpha", f"expected a number above 0 and at most {MAX_ALPHA:g}, got {alpha!r}")
    if not (isinstance(tol, float | int | Real) and 0 <= float(tol) < inf):
        raise InputError("tol", f"expected a finite number, 0 or more, got {tol!r}")
    if not (isinstance(max_iterations, int | Integral) and int(max_iterations) >= 1):
        raise InputError("max_iterations", f"expected a whole number, 1 or more, got {max_iterations!r}")
