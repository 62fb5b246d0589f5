"""Values that stay on disk until a stretch of them is needed."""

import pickle
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.problems import ContentError

BLOCK_SAMPLES = 1 << 18
_SPOOL_MEMORY_BYTES = 16 << 20


class Values(Protocol):
    """What an array and a `Series` have in common."""

    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Series:
    dtype: np.dtype[Any]
    length: int
    read: Callable[[int, int], NDArray[Any]]
    """From a start and a stop within bounds. Any thread may call it."""

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice, /) -> NDArray[Any]:
        start, stop, step = part.indices(self.length)
        if start >= stop:
            return np.empty(0, self.dtype)
        if step > 1:
            starts = range(start, stop, step * max(1, BLOCK_SAMPLES // step))
            return np.concatenate([self[at : min(at + starts.step, stop)][::step].copy() for at in starts])
        values = self.read(start, stop)
        if len(values) != stop - start:
            raise ContentError("is cut short, or was changed while it was being read")
        return values


def blocks(values: Values, overlap: int = 0) -> Iterator[tuple[int, NDArray[Any]]]:
    """Each block with its start. It runs `overlap` samples into the next."""
    for start in range(0, len(values) - overlap, BLOCK_SAMPLES):
        yield start, values[start : start + BLOCK_SAMPLES + overlap]


def converted(values: Values, convert: Callable[[NDArray[Any]], NDArray[Any]]) -> Series:
    return Series(convert(values[:0]).dtype, len(values), lambda start, stop: convert(values[start:stop]))


class Spool:
    """Columns that are parsed once and read many times: in memory, or once large in a nameless file."""

    def __init__(self, columns: int) -> None:
        self._file = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._row_bounds = [0]
        self._offsets: list[list[int]] = [[] for _ in range(columns)]

    @property
    def row_count(self) -> int:
        return self._row_bounds[-1]

    def append(self, columns: list[NDArray[Any]]) -> None:
        """All rows are appended before any is read."""
        try:
            for offsets, values in zip(self._offsets, columns, strict=True):
                offsets.append(self._file.tell())
                pickle.dump(values, self._file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise ContentError(
                f"its parsed copy cannot be kept in the temporary folder ({error.strerror}); set TMPDIR"
            ) from error
        self._row_bounds.append(self.row_count + len(columns[0]))

    def series(self, column: int) -> Series:
        def read(start: int, stop: int) -> NDArray[Any]:
            first, last = (bisect_right(self._row_bounds, row) - 1 for row in (start, stop - 1))
            values = np.concatenate([self._block(column, index) for index in range(first, last + 1)])
            return values[start - self._row_bounds[first] : stop - self._row_bounds[first]]

        return Series(self._block(column, 0).dtype, self.row_count, read)

    def _block(self, column: int, index: int) -> NDArray[Any]:
        with self._lock:
            self._file.seek(self._offsets[column][index])
            values: NDArray[Any] = pickle.load(self._file)
        return values
