"""From raw windows to what the network reads. The trainer runs this same code, so the two cannot drift."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdvmd.backends import NetworkInputs
from qdvmd.bundle.schema import FeatureScaling, QuantileMap, SnapshotInput, WaveformInput
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd.dsp.features import FEATURE_NAMES, mode_features, network_features
from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s, Float64s, Floats, standardise
from qdvmd.dsp.vmd import low_pass, split_spectra, to_spectra, to_waveforms

MAX_SCALED_FEATURE = 8.0
_CORRELATED_NEIGHBOURS = 6  # all pairs of a three-phase system with neutral, yet linear in the channel count
_LEVEL_FLOOR = 1e-4


@dataclass(frozen=True, eq=False)
class Modes:
    """One row for each channel of each window. Waveforms and spectra are scaled to unit variance."""

    waveforms: Float32s
    """(rows, K + 1, samples): the modes, then the residual."""
    spectra: Float32s
    whole_spectra: Float32s
    center_frequencies: Float64s
    means: Float64s
    levels: Float64s
    """The RMS under the low-pass, which takes a row back to the signal's units."""


class FrontEnd:
    def __init__(self, model_input: WaveformInput | SnapshotInput, scaling: FeatureScaling, reads_modes: bool) -> None:
        self._input = model_input
        self._scaling = np.array([scaling.mean, scaling.scale, scaling.low, scaling.high], np.float32)
        self._reads_modes = reads_modes

    def __call__(self, windows: Floats, stopwatch: Stopwatch | None = None) -> tuple[NetworkInputs, NDArray[np.bool_]]:
        """The network's inputs, and which windows have a feature outside the range seen in training."""
        stopwatch = stopwatch or Stopwatch()
        waveforms, features = extract(windows, self._input, stopwatch)
        out_of_range = _scale_in_place(features, self._scaling)
        stopwatch.lap("features")
        if self._reads_modes:
            return {"waveforms": waveforms, "features": features}, out_of_range
        return {"features": features}, out_of_range


def extract(
    windows: Floats, model_input: WaveformInput | SnapshotInput, stopwatch: Stopwatch
) -> tuple[Float32s, Float32s]:
    """Waveforms, (count, rows, 1, samples), and unscaled features, (count, features)."""
    count = len(windows)
    if isinstance(model_input, SnapshotInput):
        return np.empty((count, 0, 1, 1), np.float32), _to_float32(windows[:, :, 0])
    modes = decompose(windows, model_input)
    stopwatch.lap("vmd")
    waveforms = modes.waveforms
    matrices = mode_features(waveforms, modes.spectra, model_input.vmd.k, np.ones(len(waveforms)))
    features = network_features(matrices, modes.whole_spectra, model_input.bins, model_input.spectrum_bands)
    if model_input.level_segments:
        features = np.hstack([features, _segment_levels(waveforms.sum(axis=1), model_input.level_segments)])
    if len(model_input.channels) > 1 or model_input.keep_level:
        shares, across_channels = _compare_channels(modes, model_input)
        waveforms = waveforms * shares.reshape(-1, 1, 1)
        features = np.hstack([features.reshape(count, -1), across_channels])
    return waveforms.reshape(count, -1, 1, model_input.window_samples), features


def decompose(windows: Floats, model_input: WaveformInput) -> Modes:
    if model_input.quantile_map:
        windows = map_quantiles(windows, model_input.quantile_map)
    standard, means, levels = standardise(np.ascontiguousarray(windows.reshape(-1, windows.shape[2])))
    whole_spectra, bins, vmd = to_spectra(standard), model_input.bins, model_input.vmd
    low_pass(whole_spectra, bins, levels)
    spectra, centers = split_spectra(whole_spectra, bins, vmd.k, vmd.alpha, vmd.tol, vmd.max_iterations)
    return Modes(to_waveforms(spectra), spectra, whole_spectra, centers, means, levels)


def map_quantiles(windows: Floats, quantile_map: QuantileMap) -> Float64s:
    channels = zip(windows.swapaxes(0, 1), quantile_map.values, strict=True)
    return np.stack([np.interp(samples, values, quantile_map.scores) for samples, values in channels], axis=1)


def feature_names(model_input: WaveformInput | SnapshotInput) -> list[str]:
    """In the order of `extract`'s features."""
    channels = model_input.channels
    if isinstance(model_input, SnapshotInput):
        return list(channels)
    of_a_channel = [f"mode{mode + 1}.{name}" for mode in range(model_input.vmd.k) for name in FEATURE_NAMES]
    of_a_channel += [f"band{band + 1}" for band in range(model_input.spectrum_bands)]
    of_a_channel += [f"segment{segment + 1}" for segment in range(model_input.level_segments)]
    names = [f"{channel}.{name}" for channel in channels for name in of_a_channel]
    if len(channels) > 1:
        names += [f"{channel}.share" for channel in channels]
        pairs = zip(*_channel_pairs(len(channels)), strict=True)
        names += [f"{channels[first]}.correlation.{channels[second]}" for first, second in pairs]
    if model_input.keep_level:
        names += [f"{channel}.{name}" for name in ("level", "offset") for channel in channels]
    return names


def _segment_levels(rows: Float32s, segments: int) -> Float32s:
    """The log power of each part against the first, compressed so that a step of 5% shows beside one of 50 times."""
    parts = rows[:, : rows.shape[1] // segments * segments].reshape(len(rows), segments, -1)
    log_powers = np.log(np.square(parts).mean(axis=2) + _LEVEL_FLOOR)
    levels: Float32s = np.arcsinh(10 * (log_powers - log_powers[:, :1]))
    return levels


def _compare_channels(modes: Modes, model_input: WaveformInput) -> tuple[Float32s, Float32s]:
    """Each channel's share of a window's one scale, and the features that scaling each alone would lose."""
    channels = len(model_input.channels)
    levels = modes.levels.reshape(-1, channels) / model_input.channel_scales
    shares = levels / np.maximum(levels.max(axis=1, keepdims=True), np.finfo(float).tiny)
    columns = []
    if channels > 1:
        spectra = modes.whole_spectra.reshape(len(levels), channels, -1)
        first, second = _channel_pairs(channels)
        correlations = (spectra @ spectra.swapaxes(1, 2))[:, first, second] / spectra.shape[2]
        columns += [np.log2(shares + _LEVEL_FLOOR), correlations]
    if model_input.keep_level:
        offsets = modes.means.reshape(-1, channels) / model_input.channel_scales
        columns += [np.log2(levels + _LEVEL_FLOOR), offsets]
    return shares.astype(np.float32), _to_float32(np.hstack(columns))


def _channel_pairs(channels: int) -> tuple[list[int], list[int]]:
    pairs = [(a, b) for a in range(channels) for b in range(a + 1, min(a + 1 + _CORRELATED_NEIGHBOURS, channels))]
    return [a for a, _ in pairs], [b for _, b in pairs]


def _to_float32(values: Floats) -> Float32s:
    limit = float(np.finfo(np.float32).max)
    return values.clip(-limit, limit).astype(np.float32, order="C")


@kernel
def _scale_in_place(features: Float32s, scaling: Float32s) -> NDArray[np.bool_]:
    mean, scale, low, high = scaling[0], scaling[1], scaling[2], scaling[3]
    limit = np.float32(MAX_SCALED_FEATURE)
    out_of_range = np.empty(len(features), np.bool_)
    for window in range(len(features)):
        values = features[window]
        inside = 0
        for i in range(values.size):
            inside += (values[i] >= low[i]) & (values[i] <= high[i])
            values[i] = min(max((values[i] - mean[i]) / scale[i], -limit), limit)
        out_of_range[window] = inside < values.size
    return out_of_range
