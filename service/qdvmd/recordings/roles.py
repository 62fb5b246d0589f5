"""Tells time, index and label columns from signals, by name and by values together.

A name alone is not enough: "X105_DE_time" is a signal, and "T" may be a temperature.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.clock import CLOCK_TIME, seconds_per_unit
from qdvmd.recordings.columns import Column, own_name, words
from qdvmd.recordings.series import Values, blocks

_TIME_NAMES = {"time", "timestamp", "datetime", "date", "zeit", "temps", "tiempo"}
_INDEX_NAMES = {"index", "idx", "id", "row", "unnamed0"}
_COUNTER_WORDS = _INDEX_NAMES | {"sample", "samples", "n", "no", "nr", "number", "counter", "seq"}
_LABEL_WORDS = {"label", "labels", "class", "category", "fault", "target", "condition", "state", "status"}
_GLANCE_SAMPLES = 2048
_MAX_FALLS_PER_RISE = 0.05


def is_signal_column(column: Column[Values]) -> bool:
    return column.is_numeric and not (is_time_column(column) or is_index_column(column) or is_label_column(column))


def is_time_column(column: Column[Values]) -> bool:
    if _key(column) in _TIME_NAMES:
        return True
    if not column.is_numeric:
        return any(CLOCK_TIME.search(text) for text in column.values[:1])
    named_for_time = seconds_per_unit(column) or (_TIME_NAMES | {"t", "elapsed"}) & set(_words(column))
    first_and_unnamed = _key(column) in ("1", "index") and not (np.diff(_head(column)) == 1).all()
    return bool(named_for_time or first_and_unnamed) and _rises(column)


def is_index_column(column: Column[Values]) -> bool:
    """A row number under its usual names, or any other even ramp that is not time."""
    if not column.is_numeric or is_time_column(column):
        return False
    if _key(column) in _INDEX_NAMES and is_whole(_head(column)):
        return True
    if not _rises(column):
        return False
    steps = np.diff(_head(column))
    is_counter = _key(column) == "1" or bool(_COUNTER_WORDS & set(_words(column)))
    return is_counter or bool(np.ptp(steps) < 0.05 * steps.mean())


def is_label_column(column: Column[Values]) -> bool:
    """Text or whole numbers under a label's name, or a flag of zeros and ones under any name."""
    if not column.is_numeric:
        return is_label_name(column.name)
    if not is_whole(_head(column)):
        return False
    if is_label_name(column.name) and column.unit is None:
        return True
    seen: set[float] = set()
    for _, part in blocks(column.values):
        if not ((part == 0) | (part == 1) | np.isnan(part)).all():
            return False
        seen.update(value for value in (0, 1) if value in part)
    return len(seen) == 2


def is_label_name(name: str) -> bool:
    return bool(_LABEL_WORDS & set(words(own_name(name))))


def is_whole(values: Values) -> bool:
    parts = (part for _, part in blocks(values))
    return values.dtype.kind != "f" or all(np.array_equal(p, np.rint(p), equal_nan=True) for p in parts)


def _words(column: Column[Values]) -> list[str]:
    return words(own_name(column.name))


def _key(column: Column[Values]) -> str:
    return "".join(_words(column))


def _head(column: Column[Values]) -> NDArray[np.float64]:
    return _finite(column.values[:_GLANCE_SAMPLES])


def _finite(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(values[np.isfinite(values)], np.float64)


def _rises(column: Column[Values]) -> bool:
    """Both close up and over the whole length; a few steps back are a clock's faults, not a signal."""
    close_up = np.diff(_head(column))
    if (close_up < 0).sum() > _MAX_FALLS_PER_RISE * 2 * _GLANCE_SAMPLES:  # spares a signal the full read
        return False
    overview = np.diff(_finite(column.values[:: 1 + len(column.values) // _GLANCE_SAMPLES]))
    steps = np.concatenate([overview, close_up])
    return bool((overview > 0).sum() >= 2 and (steps < 0).sum() <= _MAX_FALLS_PER_RISE * (steps > 0).sum())
