"""From a few seconds of vibration to the envelope spectrum of every band of a filter bank."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from qdvmd.dsp.envelope.whitening import TINY, Complexes, running_median, whiten
from qdvmd.dsp.samples import Float32s, Float64s


POINTS_PER_BIN = 2
_MOST_HALVINGS = 4
_NARROWEST_BAND_IN_FAULT_FREQUENCIES = 3
_FLOOR_BINS = 32
_TAPERED_SHARE = 0.1


@dataclass(frozen=True)
class Spectra:
    """One spectrum a row, from 0 Hz in steps of `step_hz`.

    `depth` is a line's amplitude in the squared envelope over that envelope's mean: near 2 for clean
    impacts, near 0 for steady noise. `strength` is its power over that of the noise floor around it.
    """

    step_hz: float
    bands_hz: Float64s
    depth: Float32s
    strength: Float32s

    @property
    def resolution_hz(self) -> float:
        return self.step_hz * POINTS_PER_BIN

    @property
    def frequencies_hz(self) -> Float64s:
        return np.arange(self.depth.shape[1]) * self.step_hz

    def points(self, frequencies_hz: Float64s) -> NDArray[np.intp]:
        """The nearest columns; column 0, which is always empty, for a frequency out of range."""
        points = np.rint(frequencies_hz / self.step_hz).astype(np.intp)
        return np.where((points > 0) & (points < self.depth.shape[1]), points, 0)


def envelope_spectra(
    signal: Float32s, sample_rate_hz: float, *, shaft_hz: float, fault_hz: float, highest_hz: float
) -> Spectra:
    """Demodulate the whole spectrum, then its halves, quarters and so on, each overlapping the next by half.

    `fault_hz` is the highest fault frequency; the spectra reach `highest_hz`.
    """
    length = fft.next_fast_len(len(signal), real=True)
    bin_hz = sample_rate_hz / length
    fault_bins = fault_hz / bin_hz
    margin = (length - len(signal)) // 2
    spectrum = fft.rfft(np.pad(signal * _taper(len(signal)), (margin, length - len(signal) - margin)))
    white = whiten(spectrum, shaft_bins=shaft_hz / bin_hz, fault_bins=fault_bins)

    depths, bands_hz = [], []
    for halvings in range(_MOST_HALVINGS + 1):
        width = len(white) >> halvings
        if halvings and width < _NARROWEST_BAND_IN_FAULT_FREQUENCIES * fault_bins:
            break
        bands = sliding_window_view(white, width)[:: width // 2]
        depths.append(modulation_depth(bands, math.ceil(highest_hz / bin_hz)))
        lowest_hz = np.arange(len(bands)) * (width // 2) * bin_hz
        bands_hz.append(np.column_stack([lowest_hz, lowest_hz + (width - 1) * bin_hz]))
    return over_floor(np.concatenate(depths), np.concatenate(bands_hz), bin_hz, shaft_hz)


def plain_spectrum(signal: Float32s, sample_rate_hz: float, *, shaft_hz: float, highest_hz: float) -> Spectra:
    """The low end of the signal's own spectrum, where unbalance and misalignment show the shaft."""
    length = fft.next_fast_len(len(signal), real=True)
    bin_hz = sample_rate_hz / length
    amplitude = _low_spectrum(signal[np.newaxis], length, math.ceil(highest_hz / bin_hz))
    return over_floor(amplitude, np.array([[0, highest_hz]]), bin_hz, shaft_hz)


def modulation_depth(bands: Complexes, bins: int) -> Float32s:
    """The first `bins` of each band's squared-envelope spectrum, relative to the band's mean power."""
    length = fft.next_fast_len(max(bands.shape[1], bins) + bins, real=True)  # long enough not to alias
    analytic = fft.ifft(bands, length, norm="forward")
    power = analytic.real**2 + analytic.imag**2
    mean = power.mean(axis=1, keepdims=True)
    # Whitened noise has a power of about one a bin; far below that, the band is empty.
    return _low_spectrum((power - mean) / np.maximum(mean, 0.5 * bands.shape[1]), length, bins)


def over_floor(depth: Float32s, bands_hz: Float64s, bin_hz: float, shaft_hz: float) -> Spectra:
    """Set each spectrum against its own floor, taken over enough orders that lines do not lift it."""
    block = POINTS_PER_BIN * max(_FLOOR_BINS, round(2 * shaft_hz / bin_hz))
    # The median of a noise's power spectrum is ln 2 times its mean.
    strength = math.log(2) * (depth / (running_median(depth, block) + TINY)) ** 2
    step_hz = bin_hz / POINTS_PER_BIN
    # Lines further apart than a band is wide cannot beat within it; near that limit the floor falls away.
    reach_hz = 0.9 * np.diff(bands_hz, axis=1)
    strength[np.arange(depth.shape[1]) * step_hz > reach_hz] = 0
    strength[:, 0] = depth[:, 0] = 0
    return Spectra(step_hz, bands_hz, depth, strength)


def power_ratio(level_db: float) -> float:
    return math.pow(10, level_db / 10)


def decibels(ratio: float) -> float:
    return 10 * math.log10(ratio)


def _low_spectrum(rows: Float32s, length: int, bins: int) -> Float32s:
    """Amplitudes under a sine window, which parts close lines better than Hann's and loses less."""
    count = rows.shape[1]
    window = np.sin(np.arange(count, dtype=np.float32) * (math.pi / count)) * (math.pi / count)
    return np.asarray(np.abs(fft.rfft(rows * window, POINTS_PER_BIN * length)[:, : POINTS_PER_BIN * bins]))


def _taper(length: int) -> Float32s:
    """Fade the ends, or strong tones would leak into every band as two clicks."""
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]).astype(np.float32)
    return np.sin(np.minimum(from_end / (_TAPERED_SHARE * length), 1) * (math.pi / 2)) ** 2


