"""The K x M feature matrix of a decomposition, and the coarse spectrum that goes with it."""

import numpy as np

from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s, Float64s

FEATURE_NAMES = (
    "energy",
    "entropy",
    "rms",
    "peak",
    "kurtosis",
    "skewness",
    "spectral_amplitude",
    "peak_frequency",
)
ENERGY, ENTROPY, RMS, PEAK, KURTOSIS, SKEWNESS, SPECTRAL_AMPLITUDE, PEAK_FREQUENCY = range(len(FEATURE_NAMES))
FEATURE_COUNT = len(FEATURE_NAMES)

_SILENT_POWER = 1e-16  # a mode 160 dB below a unit signal is rounding noise, and has no shape
_POWER_FLOOR = 1e-3  # 30 dB below the mean: what lies under it tells of the recorder, not of the machine


@kernel
def mode_features(waveforms: Float32s, spectra: Float32s, k: int, scales: Float64s) -> Float64s:
    """The features of the first `k` parts of each row, (rows, k, M), as if the row were multiplied by its scale.

    Entropy is Shannon's, of the power spectrum, from 0 (one line) to 1 (white). Kurtosis is 3 for Gaussian
    noise. Spectral amplitude is that of the strongest line; its frequency is in cycles a sample.
    """
    rows, _, length = waveforms.shape
    features = np.zeros((rows, k, FEATURE_COUNT))
    for row in range(rows):
        scale = scales[row]
        for mode in range(k):
            spectrum, out = spectra[row, mode], features[row, mode]
            mean = np.float32(spectrum[0] / np.sqrt(length))
            peak, variance, third, fourth = _peak_and_moments(waveforms[row, mode], mean)
            power = variance + mean * mean
            out[ENERGY] = power * length * scale * scale
            out[RMS] = np.sqrt(power) * scale
            out[PEAK] = peak * scale
            if variance > _SILENT_POWER:
                out[KURTOSIS] = fourth / (variance * variance)
                out[SKEWNESS] = third / (variance * np.sqrt(variance))
            if power > _SILENT_POWER:
                out[ENTROPY] = _entropy_bits(spectrum, power * length) / np.log2(length)
                line_energy, line_bin = _strongest_line(spectrum)
                out[SPECTRAL_AMPLITUDE] = np.sqrt(2 * line_energy / length) * scale
                out[PEAK_FREQUENCY] = line_bin / (2 * length)
    return features


@kernel
def network_features(matrices: Float64s, spectra: Float32s, bins: int, bands: int) -> Float32s:
    """For each row, its feature matrix with the long-tailed columns as logarithms, then a log power spectrum.

    `spectra` are of signals with unit variance; their lowest `bins` bins are averaged into `bands`.
    """
    rows, k, _ = matrices.shape
    length = spectra.shape[1]
    vectors = np.empty((rows, k * FEATURE_COUNT + bands), np.float32)
    for row in range(rows):
        for mode in range(k):
            features, out = matrices[row, mode], vectors[row, mode * FEATURE_COUNT :]
            for column in (RMS, PEAK, KURTOSIS, SPECTRAL_AMPLITUDE):
                out[column] = _log2(np.float32(features[column] + _POWER_FLOOR))
            out[ENERGY] = features[ENERGY] / length
            out[ENTROPY] = features[ENTROPY]
            out[SKEWNESS] = features[SKEWNESS]
            out[PEAK_FREQUENCY] = features[PEAK_FREQUENCY]
        powers = vectors[row, k * FEATURE_COUNT :]
        width = bins // bands
        for band in range(bands):
            # One bin past the band: a line's energy falls on either of two neighbours, by its phase.
            power = np.float32(0)
            for i in range(band * width, min((band + 1) * width + 1, bins)):
                power += spectra[row, i] * spectra[row, i]
            powers[band] = power
        for band in range(bands):
            powers[band] = _log2(np.float32(powers[band] / (width + 1) + _POWER_FLOOR))
    return vectors


@kernel
def _peak_and_moments(waveform: Float32s, mean: np.float32) -> tuple[float, float, float, float]:
    second = third = fourth = np.float32(0)
    peak_bits = np.int32(0)
    for i in range(waveform.size):
        deviation = waveform[i] - mean
        square = deviation * deviation
        second += square
        third += square * deviation
        fourth += square * square
        peak_bits = max(peak_bits, _order_bits(abs(waveform[i])))
    length = waveform.size
    peak = np.int32(peak_bits).view(np.float32)
    return float(peak), float(second) / length, float(third) / length, float(fourth) / length


@kernel
def _entropy_bits(spectrum: Float32s, energy: float) -> float:
    to_share = np.float32(1 / energy)
    entropy = np.float32(0)
    for i in range(spectrum.size):
        share = spectrum[i] * spectrum[i] * to_share
        entropy -= share * _log2(share)
    return max(float(entropy), 0.0)


@kernel
def _strongest_line(spectrum: Float32s) -> tuple[float, float]:
    """The energy and the centre of the strongest bin with its two neighbours on each side."""
    best = np.int64(0)
    for i in range(spectrum.size):
        best = max(best, np.int64(_order_bits(abs(spectrum[i]))) << 32 | i)
    strongest = int(best & 0xFFFFFFFF)
    energy = moment = 0.0
    for i in range(max(strongest - 2, 0), min(strongest + 3, spectrum.size)):
        energy += spectrum[i] ** 2
        moment += spectrum[i] ** 2 * i
    return energy, moment / energy


@kernel
def _order_bits(magnitude: np.float32) -> np.int32:
    """Non-negative floats sort as their bits do, and LLVM vectorises a maximum only over integers."""
    return np.float32(magnitude).view(np.int32)


@kernel
def _log2(value: np.float32) -> np.float32:
    """log2 to within 2e-6, in arithmetic that vectorises where libm's does not. Zero gives -127."""
    bits = _order_bits(value)
    exponent = np.float32(np.int32((bits >> 23) - 127))
    mantissa = np.int32(bits & 0x007FFFFF | 0x3F800000).view(np.float32)
    # The series of 2 artanh(t) / ln 2.
    t = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    u = t * t
    series = np.float32(2.88539) + u * (np.float32(0.961797) + u * (np.float32(0.577078) + u * np.float32(0.4485)))
    return np.float32(exponent + t * series)
