"""What a data set is made of."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qdvmd.bundle.schema import UNKNOWN
from qdvmd.dsp.samples import Floats


@dataclass(frozen=True, eq=False)
class Record:
    """An unbroken signal with one label, or snapshot rows with one label. `unknown` marks what to refuse."""

    samples: Floats
    """(channels, n)"""
    label: str
    group: str
    """Records of one group are too alike to stand on both sides of a split."""
    source: str
    sample_rate_hz: float | None
    channel_names: tuple[str, ...]
    filled_samples: int = 0
    rows: NDArray[np.intp] | None = None
    """Where rows are independent of their neighbours, each one's place in its table."""
    units: tuple[str | None, ...] = ()

    @property
    def length(self) -> int:
        return int(self.samples.shape[1])

    def part(self, columns: slice | NDArray[np.bool_]) -> Self:
        return replace(self, samples=self.samples[:, columns], rows=None)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Records with the same channels and rate."""

    records: list[Record]
    lowpass_hz: float | None
    """The band that every record carries. None for snapshots."""
    notes: list[str]

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.records[0].channel_names

    @property
    def sample_rate_hz(self) -> float | None:
        return self.records[0].sample_rate_hz

    @cached_property
    def classes(self) -> list[str]:
        return [label for label in dict.fromkeys(record.label for record in self.records) if label != UNKNOWN]


def known(records: Iterable[Record]) -> list[Record]:
    """Without the examples of what to refuse."""
    return [record for record in records if record.label != UNKNOWN]
