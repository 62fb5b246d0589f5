"""Commissioning in progress: an even, bounded sample of the healthy frames so far."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from qdvmd.monitoring.baseline import Regime, fit_regimes
from qdvmd.monitoring.features import Features

STANDSTILL_DB = 14.0
"""A fifth of the running level."""

_MOST_EXAMPLES = 2048
_MOST_WINDOWS = 4096
_RUNNING_QUANTILE = 0.9


@dataclass(frozen=True, eq=False)
class Example:
    """Some windows of one frame, which stand for `duration_s` of running."""

    duration_s: float
    rpm: float | None
    level_db: float
    vectors: NDArray[np.float16]


@dataclass(eq=False)
class Lesson:
    examples: list[Example] = field(default_factory=list)
    _passed_over_s: float = 0.0

    def __post_init__(self) -> None:
        self._keep(self.examples)

    @property
    def learned_s(self) -> float:
        return self._kept_s + self._passed_over_s

    def add(self, features: Features, rpm: float | None, frame_s: float, learn_s: float) -> Example | None:
        """The example, if this frame became one."""
        self._passed_over_s += frame_s
        if self._passed_over_s < learn_s / _MOST_EXAMPLES and self.learned_s < learn_s:
            return None
        steady = features.steady_vectors
        stride = math.ceil(steady.shape[1] * learn_s / self._passed_over_s / _MOST_WINDOWS)
        vectors = steady[:, len(self.examples) % min(stride, steady.shape[1]) :: stride]
        example = Example(self._passed_over_s, rpm, features.level_db, vectors.astype(np.float16))
        self.examples.append(example)
        self._kept_s, self._passed_over_s = self.learned_s, 0.0
        if len(self.examples).bit_count() == 1 or len(self.examples) % 64 == 0:
            self._measure_running_level()
        return example

    def drop_standstill(self) -> bool:
        """With no speed reported, a lesson begun at a standstill finds out only once the machine runs."""
        self._measure_running_level()
        least_db = (self.running_db or 0) - STANDSTILL_DB
        running = [example for example in self.examples if example.rpm or example.level_db > least_db]
        dropped = len(running) < len(self.examples)
        self._keep(running)
        return dropped

    def conclude(self) -> list[Regime]:
        """Empty while no speed has been seen for long enough."""
        return fit_regimes([(example.rpm, example.vectors.astype(np.float32)) for example in self.examples])

    def _keep(self, examples: list[Example]) -> None:
        self.examples = examples
        self._kept_s = sum(example.duration_s for example in examples)
        self._measure_running_level()

    def _measure_running_level(self) -> None:
        # Of a handful, the loudest may be a knock.
        levels_db = [example.level_db for example in self.examples]
        self.running_db = float(np.quantile(levels_db, _RUNNING_QUANTILE, method="lower")) if levels_db else None
