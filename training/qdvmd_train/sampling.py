"""An endless supply of training windows: every class equally often, from random places, freshly disturbed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qdvmd.bundle.schema import UNKNOWN
from qdvmd.dsp.samples import Float32s
from qdvmd.dsp.vmd import to_spectra, to_waveforms
from qdvmd_train.datasets import Record
from qdvmd_train.decoys import decoy
from qdvmd_train.recipe import AugmentSpec

Labels = NDArray[np.int64]

_WARPED_SHARE_OF_DECOYS = 0.3
_WARP_LOG_RANGE = (0.25, 0.9)  # far enough that no change of load or speed would move the resonances so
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
        self._records = [
            [record for record in records if record.label == name] for name in (*classes, UNKNOWN)
        ]
        self._ends = [np.cumsum([record.samples.shape[1] for record in group]) for group in self._records]
        self._deviations = [
            [record.samples.std(axis=1, keepdims=True) for record in group] for group in self._records
        ]

    def plain(self, count: int) -> tuple[Float32s, Labels]:
        """Windows of the classes as they were recorded, (count, channels, samples)."""
        labels = np.arange(count) % self._unfamiliar
        return np.stack([self._cut(label)[0] for label in labels]), labels

    def batch(self, count: int, *, with_unfamiliar: bool = True) -> tuple[Float32s, Labels]:
        augment, random = self._augment, self._random
        decoys = round(count * augment.decoy_share) * with_unfamiliar
        unknowns = round(count * augment.unknown_share) * (with_unfamiliar and bool(self._records[-1]))
        labels = random.integers(self._unfamiliar, size=count)
        labels[count - decoys - unknowns :] = self._unfamiliar
        if self._window_samples == 1:
            rows = [self._cut(label)[0] for label in labels[: count - decoys]]
            return np.stack(rows + self._stray_rows(rows, decoys)), labels

        speeds = 1 + random.uniform(-1, 1, count) * augment.stretch
        drawn = [
            self._cut(label, speed) for label, speed in zip(labels[: count - decoys], speeds, strict=False)
        ]
        drawn += [self._decoy() for _ in range(decoys)]
        windows, deviations = map(np.stack, zip(*drawn, strict=True))
        return self._disturb(windows, deviations, labels == self._unfamiliar), labels

    def _cut(self, label: int, speed: float = 1.0) -> tuple[Float32s, Float32s]:
        """A window played at `speed`, and the deviation of each channel over its whole record."""
        ends = self._ends[label]
        index = int(ends.searchsorted(self._random.integers(ends[-1]), side="right"))
        samples, length = self._records[label][index].samples, self._window_samples
        source_length = min(round(length * speed), samples.shape[1])
        start = self._random.integers(samples.shape[1] - source_length + 1)
        return _resize(samples[:, start : start + source_length], length), self._deviations[label][index]

    def _decoy(self) -> tuple[Float32s, Float32s]:
        """At a real record's level, which must not give it away."""
        random, length = self._random, self._window_samples
        label = int(random.integers(self._unfamiliar))
        if random.random() < _WARPED_SHARE_OF_DECOYS:
            can_speed_up = self._ends[label][-1] > 3 * length * len(self._ends[label])
            direction = random.choice([-1, 1]) if can_speed_up else -1
            return self._cut(label, float(np.exp(direction * random.uniform(*_WARP_LOG_RANGE))))
        window, deviations = self._cut(label)
        shapes = np.array([decoy(length, random) for _ in window], np.float32)
        return shapes * deviations + window.mean(axis=1, keepdims=True), deviations

    def _stray_rows(self, rows: list[Float32s], count: int) -> list[Float32s]:
        """Readings from anywhere in and around the training range, so that the gaps between classes are refused."""
        low, high = np.min(rows, axis=0), np.max(rows, axis=0)
        spread = self._random.uniform(-0.5, 1.5, (count, *low.shape))
        return list((low + spread * (high - low)).astype(np.float32))

    def _disturb(self, windows: Float32s, deviations: Float32s, unfamiliar: NDArray[np.bool_]) -> Float32s:
        augment, random, count = self._augment, self._random, len(windows)
        means = windows.mean(axis=2, keepdims=True)
        swings = windows - means
        if augment.tilt_db:
            swings = to_waveforms(to_spectra(swings) * self._tilts(count))

        snr_db = np.where(
            unfamiliar, random.uniform(*_UNFAMILIAR_SNR_DB, count), random.uniform(*augment.snr_db, count)
        )
        noise_gains = np.float32(10) ** (-snr_db.astype(np.float32) / 20) * (
            random.random(count) >= augment.clean_share
        )
        swings += random.standard_normal(swings.shape, np.float32) * (noise_gains[:, None, None] * deviations)

        for index in np.flatnonzero(random.random(count) < augment.clipped_share):
            rails = np.abs(swings[index]).max(axis=1, keepdims=True) * random.uniform(0.3, 0.9)
            swings[index] = swings[index].clip(-rails, rails)
        disturbed: Float32s = swings + means
        if augment.flip:
            disturbed[random.random(count) < 0.5] *= -1
        return disturbed

    def _tilts(self, count: int) -> Float32s:
        """Smooth random gains over the spectrum, the same for all channels of a window."""
        terms = np.cos(np.outer(np.arange(1, _TILT_TERMS + 1), np.linspace(0, np.pi, self._window_samples)))
        weights_db = self._random.normal(
            0, self._augment.tilt_db * np.sqrt(2 / _TILT_TERMS), (count, _TILT_TERMS)
        )
        gains: Float32s = np.exp((weights_db @ terms * np.log(10) / 20).astype(np.float32))
        return gains[:, None]


def _resize(window: Float32s, length: int) -> Float32s:
    """Resample a window by cutting or padding its spectrum."""
    if window.shape[1] == length:
        return window
    spectra = np.zeros((len(window), length), np.float32)
    kept = min(window.shape[1], length)
    spectra[:, :kept] = to_spectra(window)[:, :kept] * (length / window.shape[1]) ** 0.5
    return to_waveforms(spectra)
