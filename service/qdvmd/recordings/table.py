"""Delimited text as named columns, for manifests, labelled tables and snapshot rows."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.errors import RecordingError
from qdvmd.recordings.columns import Column, split_unit
from qdvmd.recordings.delimited import read_delimited
from qdvmd.recordings.problems import ContentError, listing, reported_for


@dataclass(frozen=True)
class Table:
    """Columns in file order. Look-up ignores case, and takes "Voltage" or "Voltage (V)" alike."""

    path: Path
    columns: tuple[Column, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def row_count(self) -> int:
        return len(self.columns[0].values)

    def find(self, name: str) -> Column | None:
        spellings = (name.casefold(), split_unit(name)[0].casefold())
        exact = [column for column in self.columns if column.name == name]
        loose = [column for column in self.columns if column.name.casefold() in spellings]
        return next(iter(exact + loose), None)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self.find(name)
        if column is None:
            raise RecordingError(self.path, f"has no column {name!r}, only {listing(self.names)}")
        return column.values


def read_table(path: str | os.PathLike[str]) -> Table:
    path = Path(path)
    with reported_for(path):
        columns = [column.loaded() for column in read_delimited(path)[0]]
        for column in columns:
            # A spoilt unit does no harm, but a spoilt label or file name does.
            if not column.is_numeric and (np.strings.find(column.values, "\ufffd") >= 0).any():
                raise ContentError(f"column {column.name!r} is not UTF-8 text; save the file as UTF-8")
    return Table(path, tuple(columns))
