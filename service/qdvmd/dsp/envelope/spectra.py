"""From a few seconds of vibration to the envelope spectrum of every band of a filter bank."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import fft

from qdvmd.dsp.envelope.floor import running_median
from qdvmd.dsp.envelope.whitening import Complexes
from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s, Float64s

POINTS_PER_BIN = 2
_BANDS_PER_LEVEL = (4, 8, 12, 24)
_FFT_LANES = 4  # rows that the FFT transforms at once; more would only spill from the cache
_FLOOR_BINS = 32
_FLOOR_ORDERS = 2
_TAPERED_SHARE = 0.1
# The Fourier series of a sine window, scaled so that a tone reads as its amplitude.
_WINDOW_TAPS = tuple(np.float32(2 / (1 - 4 * k**2)) for k in range(4))


@dataclass(frozen=True)
class Band:
    """A stretch of a whitened spectrum, from bin `start`."""

    start: int
    bins: Complexes


@dataclass(frozen=True)
class Spectra:
    """One spectrum a row, from 0 Hz in steps of `step_hz`.

    `depth` is a line's amplitude in the squared envelope over that envelope's mean: near 2 for clean
    impacts, near 0 for steady noise. `floor` is the RMS depth of the noise around each point.
    """

    step_hz: float
    bands_hz: Float64s
    depth: Float32s
    floor: Float32s

    @property
    def widths_hz(self) -> Float64s:
        return self.bands_hz[:, 1] - self.bands_hz[:, 0]


def tapered_spectrum(signal: Float32s) -> tuple[Complexes, int]:
    """The spectrum, and the length to which the signal was padded at both ends for it."""
    length = fft.next_fast_len(len(signal), real=True)
    padded = np.zeros(length, np.float32)
    middle = padded[(length - len(signal)) // 2 :][: len(signal)]
    middle[:] = signal
    # Without a fade, strong tones would leak into every band as two clicks.
    fade = np.sin(np.linspace(0, math.pi / 2, int(_TAPERED_SHARE * len(signal)), dtype=np.float32)) ** 2
    middle[: len(fade)] *= fade
    middle[-len(fade) :] *= fade[::-1]
    return fft.rfft(padded), length


def filter_bank(white: Complexes, narrowest_bins: float, wide_bins: float) -> list[Band]:
    """Halves of the spectrum, quarters and so on, each overlapping the next by a third or more.

    The whole spectrum is a band too, unless a half is already `wide_bins` wide.
    """
    bank = [Band(0, white)] if len(white) < 2 * wide_bins else []
    for halvings, count in enumerate(_BANDS_PER_LEVEL, 1):
        width = len(white) >> halvings
        if width >= narrowest_bins:
            starts = ((len(white) - width) * index // (count - 1) for index in range(count))
            bank.extend(Band(start, white[start : start + width]) for start in starts)
    return bank


def envelope_spectra(bank: Sequence[Band], bin_hz: float, shaft_hz: float, bins: int) -> Spectra:
    """The first `bins` of each band's squared-envelope spectrum."""
    spectra = _empty_spectra(bank, bin_hz, bins)
    for width, same_width in groupby(range(len(bank)), lambda index: len(bank[index].bins)):
        indices = list(same_width)
        length = fft.next_fast_len(width + min(width, bins), real=True)  # long enough not to alias
        for first in indices[::_FFT_LANES]:
            rows = slice(first, min(first + _FFT_LANES, indices[-1] + 1))
            padded = np.zeros((rows.stop - first, length), np.complex64)
            for row, band in zip(padded, bank[rows], strict=True):
                row[:width] = band.bins
            analytic = fft.ifft(padded, norm="forward", overwrite_x=True)
            # Whitened noise has a power of about one a bin; far below that, the band is empty.
            modulation = _modulation(analytic.view(np.float32), 0.5 * width)
            _amplitudes(fft.rfft(modulation).view(np.float32), spectra.depth[rows])
    return _with_floor(spectra, shaft_hz)


def plain_spectrum(spectrum: Complexes, bin_hz: float, shaft_hz: float, bins: int) -> Spectra:
    """The low end of the signal's own spectrum, where unbalance and misalignment show the shaft."""
    spectra = _empty_spectra([Band(0, spectrum)], bin_hz, bins)
    _amplitudes(spectrum[np.newaxis].view(np.float32), spectra.depth)
    return _with_floor(spectra, shaft_hz)


def _empty_spectra(bank: Sequence[Band], bin_hz: float, bins: int) -> Spectra:
    edges = np.array([(band.start, band.start + len(band.bins) - 1) for band in bank])
    depth, floor = np.zeros((2, len(bank), POINTS_PER_BIN * bins), np.float32)
    return Spectra(bin_hz / POINTS_PER_BIN, edges * bin_hz, depth, floor)


def _with_floor(spectra: Spectra, shaft_hz: float) -> Spectra:
    """Each floor is taken over enough orders that lines do not lift it."""
    bins = max(_FLOOR_BINS, round(_FLOOR_ORDERS * shaft_hz / (POINTS_PER_BIN * spectra.step_hz)))
    floor = running_median(spectra.depth, POINTS_PER_BIN * bins, stride=POINTS_PER_BIN, out=spectra.floor)
    floor *= 1 / math.sqrt(math.log(2))  # the median of a noise's power is ln 2 times its mean
    # Lines further apart than a band is wide cannot beat within it; near that limit the floor falls away.
    for row, width_hz in zip(floor, spectra.widths_hz.tolist(), strict=True):
        row[int(0.9 * width_hz / spectra.step_hz) :] = np.inf
    return spectra


@kernel
def _modulation(analytic: Float32s, least_power: float) -> Float32s:
    """Each row's power about its mean, over its sum. Real and imaginary parts alternate along a row."""
    length = analytic.shape[1] // 2
    modulation = np.empty((len(analytic), length), np.float32)
    for band in range(len(analytic)):
        parts, power = analytic[band], modulation[band]
        total = np.float32(0)
        for i in range(length):
            power[i] = parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]
            total += power[i]
        mean = np.float32(total / length)
        gain = np.float32(1 / max(float(total), least_power * length))
        for i in range(length):
            power[i] = (power[i] - mean) * gain
    return modulation


@kernel
def _amplitudes(spectra: Float32s, amplitudes: Float32s) -> None:
    """Fill in every bin past the third, and the points between, as under a sine window.

    That window parts close lines better than Hann's and loses less. Applied to the spectrum, it takes a few
    taps at a bin and one difference between bins, which spares an FFT of twice the length.
    """
    bins = amplitudes.shape[1] // POINTS_PER_BIN
    centre, near, further, far = _WINDOW_TAPS
    between = np.float32(math.pi / 2)
    for band in range(len(spectra)):
        parts, out = spectra[band], amplitudes[band, 6:]
        for k in range(min(bins, len(parts) // 2 - 3) - 3):
            i = 2 * k  # of the real part three bins below; an index that cannot be negative vectorises
            real = centre * parts[i + 6] + near * (parts[i + 4] + parts[i + 8])
            real += further * (parts[i + 2] + parts[i + 10]) + far * (parts[i] + parts[i + 12])
            imag = centre * parts[i + 7] + near * (parts[i + 5] + parts[i + 9])
            imag += further * (parts[i + 3] + parts[i + 11]) + far * (parts[i + 1] + parts[i + 13])
            out[i] = np.sqrt(real * real + imag * imag)
            real, imag = parts[i + 6] - parts[i + 8], parts[i + 7] - parts[i + 9]
            out[i + 1] = between * np.sqrt(real * real + imag * imag)
