"""The front end's settings, chosen from training data alone."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from qdvmd.bundle.schema import (
    FeatureScaling,
    QuantileMap,
    SnapshotInput,
    VmdSettings,
    WaveformInput,
)
from qdvmd.diagnosis.front_end import extract, feature_names, map_quantiles
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd.dsp.resample import USABLE_BAND_PER_RATE
from qdvmd.dsp.samples import Float32s
from qdvmd.errors import TrainingError
from qdvmd_train.datasets import Dataset, Record, known
from qdvmd_train.qipo import Search, find_vmd_settings
from qdvmd_train.recipe import Recipe
from qdvmd_train.sampling import Sampler

DEFAULT_WINDOW = 512
_MIN_WINDOWS_A_CLASS = 8
_SEARCH_ROWS = 400
_RANGE_WINDOWS = 4096
_RANGE_MARGIN = 0.5  # of the range seen in training, on each side
_QUANTILES = 201
_WAVEFORM_FEATURE_RESOLUTION = 0.02  # these features have no units; less than this is rounding


def choose_window(dataset: Dataset, recipe: Recipe) -> int:
    """The recipe's, or 512 samples, halved until every class has a few windows and most recordings have one."""
    if dataset.sample_rate_hz is None:
        return 1
    if recipe.input.window:
        return recipe.input.window
    lengths = [
        [record.samples.shape[1] for record in dataset.records if record.label == name] for name in dataset.classes
    ]
    longest = min(min(sum(of_class) / _MIN_WINDOWS_A_CLASS, np.median(of_class)) for of_class in lengths)
    window = DEFAULT_WINDOW
    while window > max(longest, 16):
        window //= 2
    return window


def choose_input(
    dataset: Dataset, train: Sequence[Record], sampler: Sampler, window: int, recipe: Recipe
) -> tuple[WaveformInput | SnapshotInput, Search | None]:
    """Also returns QIPO's search, if there was one."""
    channels, rate_hz, spec = list(dataset.channel_names), dataset.sample_rate_hz, recipe.input
    if rate_hz is None:
        return SnapshotInput(channels=channels), None

    assert dataset.lowpass_hz is not None
    if spec.lowpass_hz and spec.lowpass_hz > dataset.lowpass_hz:
        raise TrainingError(f"input.lowpass_hz: the recordings carry {dataset.lowpass_hz:g} Hz at most")
    # By default no higher than resampling keeps, so that the same signal at another rate gives the same verdict.
    lowpass_hz = spec.lowpass_hz or min(dataset.lowpass_hz, USABLE_BAND_PER_RATE * rate_hz)
    bins = round(window * 2 * lowpass_hz / rate_hz)

    windows, labels = sampler.plain(max(_SEARCH_ROWS // len(channels), 6 * len(dataset.classes)))
    quantile_map = _fit_quantile_map(train) if spec.quantile_normalise else None
    if quantile_map:
        windows = map_quantiles(windows, quantile_map).astype(np.float32)
    vmd, search = recipe.vmd, None
    k, alpha = vmd.k, vmd.alpha
    if k is None or alpha is None:
        search = find_vmd_settings(
            windows, labels, bins=bins, tol=vmd.tol, max_iterations=vmd.max_iterations, seed=recipe.seed
        )
        k, alpha = k or search.k, alpha or search.alpha

    most_bands = min(spec.spectrum_bands // len(channels), bins // 2)
    model_input = WaveformInput(
        channels=channels,
        sample_rate_hz=rate_hz,
        lowpass_hz=lowpass_hz,
        window_samples=window,
        keep_level=spec.keep_level,
        channel_scales=_channel_scales(windows),
        vmd=VmdSettings(k=k, alpha=alpha, tol=vmd.tol, max_iterations=vmd.max_iterations),
        spectrum_bands=most_bands and bins // -(-bins // most_bands),  # a whole number of bins to a band
        level_segments=spec.level_segments,
        quantile_map=quantile_map,
    )
    return model_input, search


def fit_feature_scaling(model_input: WaveformInput | SnapshotInput, sampler: Sampler) -> FeatureScaling:
    batches = (sampler.batch(64, with_unfamiliar=False)[0] for _ in range(_RANGE_WINDOWS // 64))
    features = np.vstack([extract(windows, model_input, Stopwatch())[1] for windows in batches], dtype=np.float64)
    mean, low, high = features.mean(axis=0), features.min(axis=0), features.max(axis=0)
    resolution = np.full_like(mean, _WAVEFORM_FEATURE_RESOLUTION)
    if isinstance(model_input, SnapshotInput):
        resolution = np.where(high > low, 0, np.where(mean == 0, 1, np.abs(mean) / 100))
    margin = np.maximum(_RANGE_MARGIN * (high - low), 5 * resolution)

    def stored(values: np.ndarray) -> list[float]:
        return [float(str(value)) for value in values.astype(np.float32)]  # float32's digits, and no more

    return FeatureScaling(
        names=feature_names(model_input),
        mean=stored(mean),
        scale=stored(np.maximum(features.std(axis=0), resolution)),
        low=stored(low - margin),
        high=stored(high + margin),
    )


def _channel_scales(windows: Float32s) -> list[float]:
    scales = np.sqrt(windows.var(axis=2, dtype=np.float64).mean(axis=0))
    return [float(scale) or 1.0 for scale in scales]


def _fit_quantile_map(train: Sequence[Record]) -> QuantileMap:
    """Robust scaling is monotone, so the quantile normalisation that follows it absorbs it."""
    samples = np.hstack([record.samples for record in known(train)])
    scores = np.linspace(ndtri(1e-5), ndtri(1 - 1e-5), _QUANTILES)
    values = np.quantile(samples, ndtr(scores), axis=1).T
    return QuantileMap(values=values.tolist(), scores=scores.tolist())
