"""Tells time, index and label columns from signals, by name and by values together.

A name alone is not enough: "X105_DE_time" is a signal, and "T" may be a temperature.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.clock import CLOCK_TIME, seconds_per_unit
from qdvmd.recordings.columns import Column, own_name, words

_TIME_NAMES = {"time", "timestamp", "datetime", "date", "zeit", "temps", "tiempo"}
_INDEX_NAMES = {"index", "idx", "id", "row", "unnamed0"}
_COUNTER_WORDS = _INDEX_NAMES | {"sample", "samples", "n", "no", "nr", "number", "counter", "seq"}
_LABEL_WORDS = {"label", "labels", "class", "category", "fault", "target", "condition", "state", "status"}
_GLANCE_SAMPLES = 2048


def is_signal_column(column: Column) -> bool:
    return column.is_numeric and not (
        is_time_column(column) or is_index_column(column) or is_label_column(column)
    )


def is_time_column(column: Column) -> bool:
    if _key(column) in _TIME_NAMES:
        return True
    if not column.is_numeric:
        return any(CLOCK_TIME.search(text) for text in column.values[:1])
    named_for_time = seconds_per_unit(column) or (_TIME_NAMES | {"t", "elapsed"}) & set(_words(column))
    first_and_unnamed = _key(column) in ("1", "index") and not (np.diff(_head(column)) == 1).all()
    return bool(named_for_time or first_and_unnamed) and _rises(column)


def is_index_column(column: Column) -> bool:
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


def is_label_column(column: Column) -> bool:
    """Text or whole numbers under a label's name, or a flag of zeros and ones under any name."""
    if not column.is_numeric:
        return is_label_name(column.name)
    if not is_whole(_head(column)):
        return False
    if is_label_name(column.name) and column.unit is None:
        return True
    return bool(np.nanmin(column.values, initial=1) == 0 and np.nanmax(column.values, initial=0) == 1) and (
        is_whole(column.values)
    )


def is_label_name(name: str) -> bool:
    return bool(_LABEL_WORDS & set(words(own_name(name))))


def is_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or np.array_equal(values, np.rint(values), equal_nan=True)


def _words(column: Column) -> list[str]:
    return words(own_name(column.name))


def _key(column: Column) -> str:
    return "".join(_words(column))


def _head(column: Column) -> NDArray[np.float64]:
    return _finite(column.values[:_GLANCE_SAMPLES])


def _finite(values: NDArray[Any]) -> NDArray[np.float64]:
    return values[np.isfinite(values)].astype(np.float64)


def _rises(column: Column) -> bool:
    """Both close up and over the whole length; a few steps back are a clock's faults, not a signal."""
    overview = np.diff(_finite(column.values[:: 1 + len(column.values) // _GLANCE_SAMPLES]))
    steps = np.concatenate([overview, np.diff(_head(column))])
    return bool((overview > 0).sum() >= 2 and (steps < 0).sum() <= 0.05 * (steps > 0).sum())
