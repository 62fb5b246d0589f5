"""From a few seconds of vibration to the envelope spectrum of every band of a filter bank."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from qdvmd.dsp.envelope.floor import running_median
from qdvmd.dsp.envelope.whitening import Complexes
from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s, Float64s

POINTS_PER_BIN = 2
_MOST_HALVINGS = 4
_FLOOR_BINS = 32
_FLOOR_ORDERS = 2
_TAPERED_SHARE = 0.1
_CACHED_WINDOWS = 16


@dataclass(frozen=True)
class Bands:
    """Stretches of a whitened spectrum, a row each and all as wide, with their first and last bins."""

    rows: Complexes
    edges: Sequence[tuple[int, int]]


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
    def resolution_hz(self) -> float:
        return self.step_hz * POINTS_PER_BIN

    @property
    def widths_hz(self) -> Float64s:
        return self.bands_hz[:, 1] - self.bands_hz[:, 0]


def tapered_spectrum(signal: Float32s) -> tuple[Complexes, int]:
    """The spectrum, and the length to which the signal was padded at both ends for it."""
    length = fft.next_fast_len(len(signal), real=True)
    margin = (length - len(signal)) // 2
    padded = np.zeros(length, np.float32)
    np.multiply(signal, _taper(len(signal)), out=padded[margin : margin + len(signal)])
    return fft.rfft(padded), length


def filter_bank(white: Complexes, narrowest_bins: float) -> Iterator[Bands]:
    """The whole spectrum, then its halves, quarters and so on, each overlapping the next by half."""
    for halvings in range(_MOST_HALVINGS + 1):
        width = len(white) >> halvings
        if halvings and width < narrowest_bins:
            return
        starts = range(0, len(white) - width + 1, width // 2)
        rows = np.array([white[start : start + width] for start in starts])
        yield Bands(rows, [(start, start + width - 1) for start in starts])


def envelope_spectra(bank: Sequence[Bands], bin_hz: float, shaft_hz: float, bins: int) -> Spectra:
    """The first `bins` of each band's squared-envelope spectrum."""
    edges = [edge for bands in bank for edge in bands.edges]
    depth = np.zeros((len(edges), POINTS_PER_BIN * bins), np.float32)
    done = 0
    for bands in bank:
        count, width = bands.rows.shape
        length = fft.next_fast_len(width + min(width, bins), real=True)  # long enough not to alias
        analytic = fft.ifft(bands.rows, length, norm="forward")
        # Whitened noise has a power of about one a bin; far below that, the band is empty.
        modulation = _modulation(analytic.view(np.float32), _sine_window(length), 0.5 * width)
        _amplitudes(modulation, depth[done : done + count])
        done += count
    return _over_floor(depth, np.array(edges) * bin_hz, bin_hz, shaft_hz)


def plain_spectrum(spectrum: Complexes, bin_hz: float, shaft_hz: float, bins: int) -> Spectra:
    """The low end of the signal's own spectrum, where unbalance and misalignment show the shaft."""
    length = fft.next_fast_len(2 * bins, real=True)
    amplitude = np.zeros((1, POINTS_PER_BIN * bins), np.float32)
    _amplitudes(fft.irfft(spectrum[np.newaxis, :bins], length) * _sine_window(length), amplitude)
    return _over_floor(amplitude, np.array([[0, min(bins, len(spectrum)) * bin_hz]]), bin_hz, shaft_hz)


def _amplitudes(rows: Float32s, out: Float32s) -> None:
    """Column 0 stays empty."""
    spectra = fft.rfft(rows, POINTS_PER_BIN * rows.shape[1])[:, 1 : out.shape[1]]
    np.abs(spectra, out=out[:, 1 : 1 + spectra.shape[1]])


def _over_floor(depth: Float32s, bands_hz: Float64s, bin_hz: float, shaft_hz: float) -> Spectra:
    """Each floor is taken over enough orders that lines do not lift it."""
    block = POINTS_PER_BIN * max(_FLOOR_BINS, round(_FLOOR_ORDERS * shaft_hz / bin_hz))
    floor = running_median(depth, block, stride=POINTS_PER_BIN)
    floor *= 1 / math.sqrt(math.log(2))  # the median of a noise's power is ln 2 times its mean
    spectra = Spectra(bin_hz / POINTS_PER_BIN, bands_hz, depth, floor)
    # Lines further apart than a band is wide cannot beat within it; near that limit the floor falls away.
    for row, width_hz in zip(floor, spectra.widths_hz.tolist(), strict=True):
        row[int(0.9 * width_hz / spectra.step_hz) :] = np.inf
    return spectra


@kernel
def _modulation(analytic: Float32s, window: Float32s, least_power: float) -> Float32s:
    """Each row's power about its mean, over that mean. Real and imaginary parts alternate along a row."""
    modulation = np.empty((len(analytic), len(window)), np.float32)
    for band in range(len(analytic)):
        parts, power = analytic[band], modulation[band]
        total = np.float32(0)
        for i in range(len(power)):
            power[i] = parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]
            total += power[i]
        mean = np.float32(total / len(power))
        gain = np.float32(1 / max(float(mean), least_power))
        for i in range(len(power)):
            power[i] = (power[i] - mean) * gain * window[i]
    return modulation


@lru_cache(_CACHED_WINDOWS)
def _sine_window(length: int) -> Float32s:
    """It parts close lines better than Hann's and loses less. Scaled so that a tone reads as its amplitude."""
    return np.sin(np.arange(length, dtype=np.float32) * (math.pi / length)) * (math.pi / length)


@lru_cache(_CACHED_WINDOWS)
def _taper(length: int) -> Float32s:
    """Fade the ends, or strong tones would leak into every band as two clicks."""
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]).astype(np.float32)
    return np.sin(np.minimum(from_end / (_TAPERED_SHARE * length), 1) * (math.pi / 2)) ** 2
