"""A point's frozen normal: one Gaussian for each band of speed, and a threshold that held-out windows set."""

import io
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.samples import Float32s, Float64s
from qdvmd.monitoring.declaration import PointDeclaration
from qdvmd.monitoring.features import LEAST_DEVIATIONS, LEVEL_DB, SHAPE, describe_change, in_absolute_terms
from qdvmd.monitoring.reports import Anomaly

MAX_REGIMES = 96
LEAST_WINDOWS = 20

_SPEED_STEP = 1.05
_SPEED_REACH = 1.03
_FOLDS = 4
_QUANTILE = 0.995
_HEADROOM = 1.2
_LEAST_THRESHOLD = 1.2
_LEAST_LEVEL_MARGIN_DB = 6.0
_LEVEL_HEADROOM_DB = 3.0
_CHANGES_TOLD = 3


@dataclass(frozen=True, eq=False)
class Regime:
    """One way of running. Every array but `rpm_range` has a row for each axis."""

    rpm_range: Float64s
    """From 0 to infinity where no speed was reported."""
    means: Float32s
    deviations: Float32s
    whitening: Float32s
    """Takes a change of shape to a vector whose length is 1 on the threshold."""
    level_margins_db: Float32s

    @classmethod
    def fit(cls, vectors: Float32s, rpm_range: tuple[float, float]) -> Self:
        """`vectors` is (axes, windows, columns), in order of time."""
        shapes, levels_db = vectors[:, :, SHAPE].astype(np.float64), vectors[:, :, LEVEL_DB]
        # Whole stretches are held out, since neighbouring windows share whatever drifts.
        held_out = []
        for fold in np.array_split(np.arange(shapes.shape[1]), min(_FOLDS, shapes.shape[1])):
            others = np.delete(shapes, fold, axis=1)
            held_out.append(_lengths(shapes[:, fold] - others.mean(axis=1, keepdims=True), _whitening(others)))
        thresholds = np.maximum(_HEADROOM * np.quantile(np.hstack(held_out), _QUANTILE, axis=1), _LEAST_THRESHOLD)
        loudest_db = np.quantile(levels_db, _QUANTILE, axis=1) - levels_db.mean(axis=1)
        return cls(
            rpm_range=np.array(rpm_range),
            means=vectors.mean(axis=1),
            deviations=np.hypot(shapes.std(axis=1), LEAST_DEVIATIONS).astype(np.float32),
            whitening=(_whitening(shapes) / thresholds[:, None, None]).astype(np.float32),
            level_margins_db=np.maximum(loudest_db + _LEVEL_HEADROOM_DB, _LEAST_LEVEL_MARGIN_DB).astype(np.float32),
        )

    def covers(self, rpm: float | None) -> bool:
        return rpm is None or bool(self.rpm_range[0] <= rpm <= self.rpm_range[1])

    def ratios(self, vectors: Float32s) -> NDArray[np.floating]:
        """Of each window of each axis: its change of shape, or its RMS, over the most that is normal."""
        changes = vectors - self.means[:, None]
        louder = 10 ** ((changes[:, :, LEVEL_DB].astype(np.float64) - self.level_margins_db[:, None]) / 20)
        return np.asarray(np.maximum(_lengths(changes[:, :, SHAPE], self.whitening), louder))


@dataclass(frozen=True, eq=False)
class Baseline:
    regimes: list[Regime] = field(default_factory=list)

    def plus(self, regimes: list[Regime]) -> "Baseline":
        """Past the limit, the oldest go."""
        return Baseline([*self.regimes, *regimes][-MAX_REGIMES:])

    @property
    def quietest_db(self) -> float | None:
        return min((float(regime.means[:, LEVEL_DB].max()) for regime in self.regimes), default=None)

    @property
    def speeds_rpm(self) -> list[tuple[float, float]]:
        merged: list[tuple[float, float]] = []
        for low, high in sorted(regime.rpm_range.round().tolist() for regime in self.regimes):
            if merged and low <= merged[-1][1] and high < np.inf:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            elif high < np.inf:
                merged.append((low, high))
        return merged

    def compare(
        self, vectors: Float32s, rpm: float | None, live_axes: list[int], point: PointDeclaration
    ) -> Anomaly | None:
        """None at a speed that was not learned. An axis is judged by its median window, so a knock is not."""
        regimes = [regime for regime in self.regimes if regime.covers(rpm)]
        if not regimes:
            return None
        ratios = np.array([regime.ratios(vectors) for regime in regimes])
        nearest_ratios = ratios.min(axis=0)
        medians = np.median(nearest_ratios, axis=1)
        axis = max(live_axes, key=lambda axis: medians[axis])
        regime = regimes[ratios[:, axis].mean(axis=1).argmin()]
        change = vectors[axis].mean(axis=0) - regime.means[axis]
        changes = []
        if medians[axis] >= 1:
            if change[LEVEL_DB] >= _LEVEL_HEADROOM_DB:
                changes.append(f"the level is {change[LEVEL_DB]:+.0f} dB")
            change_of_shape = in_absolute_terms(change)
            surprises = np.abs(change_of_shape) / regime.deviations[axis]
            changes += [
                describe_change(column, change_of_shape[column], regime.means[axis], point.sample_rate_hz)
                for column in np.argsort(-surprises)[: _CHANGES_TOLD - len(changes)].tolist()
                if surprises[column] > 1
            ]
        return Anomaly(
            ratio=round(float(medians[axis]), 3),
            axis=point.axes[axis],
            windows=ratios.shape[2],
            windows_over_threshold=int((nearest_ratios[axis] >= 1).sum()),
            level_change_db=round(float(change[LEVEL_DB]), 1),
            changes=changes,
        )

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        for part in fields(Regime):
            np.save(file, np.array([getattr(regime, part.name) for regime in self.regimes]))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Self:
        file = io.BytesIO(saved)
        return cls([Regime(*parts) for parts in zip(*(np.load(file) for _ in fields(Regime)), strict=True)])


def fit_regimes(frames: list[tuple[float | None, Float32s]], least_windows: int = LEAST_WINDOWS) -> list[Regime]:
    """From each frame's speed and vectors. A band also learns from its neighbours, but covers only itself."""

    def band_of(rpm: float | None) -> float:
        return -np.inf if rpm is None else np.floor(np.log(rpm) / np.log(_SPEED_STEP))

    bands = np.array([band_of(rpm) for rpm, _ in frames])
    regimes = []
    for band in np.unique(bands):
        near = np.flatnonzero((bands >= band - 1) & (bands <= band + 1))
        vectors = np.concatenate([frames[index][1] for index in near], axis=1, dtype=np.float32)
        speeds = [rpm for index in np.flatnonzero(bands == band) if (rpm := frames[index][0])]
        rpm_range = (min(speeds) / _SPEED_REACH, max(speeds) * _SPEED_REACH) if speeds else (0, np.inf)
        if vectors.shape[1] >= least_windows:
            regimes.append(Regime.fit(vectors, rpm_range))
    return regimes


def _whitening(shapes: Float64s) -> Float64s:
    """With few windows for so many columns, their correlations are mostly chance, and are trusted less."""
    _, count, columns = shapes.shape
    centered = shapes - shapes.mean(axis=1, keepdims=True)
    covariance = centered.mT @ centered / count
    trust = count / (count + 2 * columns)
    covariance = covariance * (trust + (1 - trust) * np.eye(columns)) + np.diag(LEAST_DEVIATIONS**2)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)).mT / np.sqrt(columns))


def _lengths(changes: NDArray[np.floating], whitening: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray(np.linalg.norm(changes @ whitening, axis=2))
