"""An endless supply of training windows: every class equally often, from random places, freshly disturbed."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qdvmd.bundle.schema import UNKNOWN
from qdvmd.dsp.samples import Float32s
from qdvmd.dsp.vmd import to_spectra, to_waveforms
from qdvmd.errors import TrainingError
from qdvmd_train.datasets import Record
from qdvmd_train.decoys import decoy
from qdvmd_train.recipe import AugmentSpec

Labels = NDArray[np.int64]

_SPEEDS_A_BATCH = 4
_WARPED_SHARE_OF_DECOYS = 0.3
_WARP_LOG_RANGE = (0.25, 0.9)  # far enough that no change of load or speed would move the resonances so
_DECOY_POOL_SAMPLES = 2**21
_MOST_DECOYS = 4096
_UNFAMILIAR_SNR_DB = (0.0, 30.0)
_TILT_TERMS = 4


class Sampler:
    """Labels are indices into `classes`; one more than the last means "unlike the training data"."""

    def __init__(
        self,
        records: Sequence[Record],
        classes: Sequence[str],
        window_samples: int,
        augment: AugmentSpec,
        seed: int,
    ) -> None:
        self._window_samples = window_samples
        self._augment = augment
        self._random = np.random.default_rng(seed)
        self._unfamiliar = len(classes)
        self._turns = _phase_turns(records[0].channel_names, augment.phases)
        by_label = [[record for record in records if record.label == name] for name in (*classes, UNKNOWN)]
        self._has_unknowns = bool(by_label[-1])
        self._samples = [record.samples for members in by_label for record in members]
        self._deviations = np.array([samples.std(axis=1, keepdims=True) for samples in self._samples])
        # All records end to end: a draw from a label's stretch of that picks a record by its length.
        self._lengths = np.array([samples.shape[1] for samples in self._samples])
        self._record_ends = np.cumsum(self._lengths)
        self._label_bounds = np.cumsum([0, *(sum(r.length for r in members) for members in by_label)])

    def plain(self, count: int) -> tuple[Float32s, Labels]:
        """Windows of the classes as they were recorded, (count, channels, samples)."""
        labels = np.arange(count) % self._unfamiliar
        return self._cut(labels)[0], labels

    def batch(self, count: int, *, with_unfamiliar: bool = True) -> tuple[Float32s, Labels]:
        augment, random = self._augment, self._random
        decoys = round(count * augment.decoy_share) * with_unfamiliar
        unknowns = round(count * augment.unknown_share) * (with_unfamiliar and self._has_unknowns)
        labels = random.integers(self._unfamiliar, size=count)
        labels[count - decoys - unknowns :] = self._unfamiliar
        recorded = labels[: count - decoys]
        if self._window_samples == 1:
            rows = self._cut(recorded)[0]
            for channel in range(rows.shape[1] if augment.swap_share else 0):
                swapped = random.random(len(rows)) < augment.swap_share
                rows[swapped, channel] = self._cut(recorded)[0][swapped, channel]
            return np.concatenate([rows, self._stray_rows(rows, decoys)]), labels

        drawn = [
            self._cut(part, 1 + random.uniform(-1, 1) * augment.stretch)
            for part in np.array_split(recorded, _SPEEDS_A_BATCH)
        ]
        warped = round(decoys * _WARPED_SHARE_OF_DECOYS)
        drawn += [make(n) for make, n in ((self._warped, warped), (self._synthetic, decoys - warped)) if n]
        windows, deviations = map(np.concatenate, zip(*drawn, strict=True))
        if augment.phases:
            turned = np.arange(count)[:, None], random.choice(self._turns, count)
            windows, deviations = windows[turned], deviations[turned]
        return self._disturb(windows, deviations, labels == self._unfamiliar), labels

    def _cut(self, labels: Labels, speed: float = 1.0) -> tuple[Float32s, Float32s]:
        """Windows played at `speed` where their records allow, and each channel's deviation over its record."""
        places = self._random.integers(self._label_bounds[labels], self._label_bounds[labels + 1])
        records = self._record_ends.searchsorted(places, side="right")
        length = min(round(self._window_samples * speed), self._lengths[records].min())
        starts = self._random.integers(self._lengths[records] - length + 1)
        pairs = zip(records.tolist(), starts.tolist(), strict=True)
        windows = np.array([self._samples[record][:, start : start + length] for record, start in pairs])
        return _resize(windows, self._window_samples), self._deviations[records]

    def _warped(self, count: int) -> tuple[Float32s, Float32s]:
        """Real signals at a speed that makes them another machine's."""
        random = self._random
        direction = random.choice([-1, 1]) if self._lengths.min() > 3 * self._window_samples else -1
        speed = np.exp(direction * random.uniform(*_WARP_LOG_RANGE))
        return self._cut(random.integers(self._unfamiliar, size=count), speed)

    def _synthetic(self, count: int) -> tuple[Float32s, Float32s]:
        """At real records' levels, which must not give them away."""
        windows, deviations = self._cut(self._random.integers(self._unfamiliar, size=count))
        shapes = self._decoys[self._random.integers(len(self._decoys), size=windows.shape[:2])]
        return shapes * deviations + windows.mean(axis=2, keepdims=True), deviations

    @cached_property
    def _decoys(self) -> Float32s:
        count = min(max(_DECOY_POOL_SAMPLES // self._window_samples, 64), _MOST_DECOYS)
        return np.array([decoy(self._window_samples, self._random) for _ in range(count)], np.float32)

    def _stray_rows(self, rows: Float32s, count: int) -> Float32s:
        """Readings from anywhere in and around the training range, so that gaps between classes are refused."""
        low, high = rows.min(axis=0), rows.max(axis=0)
        spread = self._random.uniform(-0.5, 1.5, (count, *low.shape))
        return np.asarray(low + spread * (high - low), np.float32)

    def _disturb(self, windows: Float32s, deviations: Float32s, unfamiliar: NDArray[np.bool_]) -> Float32s:
        augment, random, count = self._augment, self._random, len(windows)
        means = windows.mean(axis=2, keepdims=True)
        swings = windows - means
        if augment.tilt_db:
            swings = to_waveforms(to_spectra(swings) * self._tilts(count, augment.tilt_db))

        snr_db = random.uniform(*augment.snr_db, count)
        snr_db[unfamiliar] = random.uniform(*_UNFAMILIAR_SNR_DB, unfamiliar.sum())
        noise_gains = (10 ** (-snr_db / 20) * (random.random(count) >= augment.clean_share)).astype(np.float32)
        swings += random.standard_normal(swings.shape, np.float32) * (noise_gains[:, None, None] * deviations)

        for index in np.flatnonzero(random.random(count) < augment.clipped_share):
            rails = np.abs(swings[index]).max(axis=1, keepdims=True) * random.uniform(0.3, 0.9)
            swings[index] = swings[index].clip(-rails, rails)
        disturbed: Float32s = swings + means
        disturbed *= 10 ** (random.standard_normal(means.shape, np.float32) * augment.gain_db / 20)
        if augment.flip:
            disturbed[random.random(count) < 0.5] *= -1
        return disturbed

    def _tilts(self, count: int, tilt_db: float) -> Float32s:
        """Smooth random gains over the spectrum, the same for all channels of a window."""
        terms = np.cos(np.outer(np.arange(1, _TILT_TERMS + 1), np.linspace(0, np.pi, self._window_samples)))
        deviation_db = tilt_db * np.sqrt(2 / _TILT_TERMS)
        gains_db = self._random.normal(0, deviation_db, (count, _TILT_TERMS)) @ terms
        gains: Float32s = np.exp((gains_db * np.log(10) / 20).astype(np.float32))
        return gains[:, None]


def _phase_turns(channels: Sequence[str], phases: Sequence[Sequence[str]]) -> Labels:
    """Each order of the channels that turning the phases gives, one a row."""
    if strangers := {name for names in phases for name in names} - set(channels):
        raise TrainingError(f"augment.phases: there is no channel {min(strangers)!r}")
    orders = np.tile(np.arange(len(channels)), (max(map(len, phases), default=1), 1))
    for names in phases:
        places = [channels.index(name) for name in names]
        orders[:, places] = [np.roll(places, turn) for turn in range(len(orders))]
    return orders


def _resize(windows: Float32s, length: int) -> Float32s:
    """Resample windows by cutting or padding their spectra."""
    source_length = windows.shape[2]
    if source_length == length:
        return windows
    spectra = np.zeros((*windows.shape[:2], length), np.float32)
    kept = min(source_length, length)
    spectra[..., :kept] = to_spectra(windows)[..., :kept] * float(length / source_length) ** 0.5
    return to_waveforms(spectra)
