"""Finds the signals and their rate among named arrays, as NumPy and MATLAB files hold them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.channels import Channel, channels_among
from qdvmd.recordings.columns import Column, own_name
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.rates import StatedRate, is_rate_name, rate_from_step
from qdvmd.recordings.series import Values

_STEP_NAMES = {"dt", "delta_t", "time_step", "sample_period", "sample_interval"}

AsValues = Callable[[str, int, NDArray[Any]], Values]
"""From a variable's name, a channel's position in it, and the view of that channel."""


def channels_of_variables(
    variables: Mapping[str, NDArray[Any]], as_values: AsValues = lambda name, position, view: view
) -> list[Channel[Values]]:
    """A name is a path through structs, such as "bearing.gs"; it is "" for a file's only array."""
    _check_main_array(variables)
    real = {name: array.squeeze() for name, array in variables.items() if array.dtype.kind in "iuf"}
    scalars = {name: float(array) for name, array in real.items() if array.ndim == 0}
    rates = {name: rate for name, value in scalars.items() if (rate := _as_rate(own_name(name), value))}

    side_by_side: dict[tuple[str, int], list[Column[Values]]] = defaultdict(list)
    for name, array in real.items():
        for position, column in enumerate(_columns(name, array)):
            side_by_side[_parent(name), len(column.values)].append(
                Column(column.name, as_values(name, position, column.values))
            )
    return [
        channel
        for (parent, _), columns in side_by_side.items()
        for channel in channels_among(columns, _nearest_rates(parent, rates))
    ]


def _check_main_array(variables: Mapping[str, NDArray[Any]]) -> None:
    """If the bulk of the file is no signal, the small arrays beside it must not be taken for one."""
    numeric = {name: array for name, array in variables.items() if array.dtype.kind in "iufc" and array.size > 1}
    if not numeric:
        raise ContentError("holds no vector or matrix of numbers (tables and other objects are not read)")
    name, largest = max(numeric.items(), key=lambda item: item[1].size)
    if largest.dtype.kind == "c" or largest.squeeze().ndim > 2:
        raise ContentError(
            f"{name or 'the array'} is {largest.dtype} of shape {largest.shape}; "
            "save each recording as a real vector, or a matrix of samples and channels"
        )


def _columns(name: str, array: NDArray[Any]) -> Iterator[Column]:
    if array.size and array.ndim == 1:
        yield Column(name or "1", array)
    elif array.size and array.ndim == 2:
        # Time runs along the longer side.
        for number, values in enumerate(array.T if len(array) >= array.shape[1] else array, start=1):
            yield Column(f"{name}.{number}" if name else str(number), values)


def _as_rate(name: str, value: float) -> StatedRate | None:
    if not 0 < value < np.inf:
        return None
    if name.lower() in _STEP_NAMES:
        return rate_from_step(value)
    return StatedRate(value) if is_rate_name(name) else None


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


def _nearest_rates(struct: str, rates: dict[str, StatedRate]) -> list[StatedRate]:
    """Those in the signal's own struct, or else in the closest one around it that has any."""
    if not struct:
        return [rate for name, rate in rates.items() if not _parent(name)] or list(rates.values())
    inside = [rate for name, rate in rates.items() if name.startswith(f"{struct}.")]
    return inside or _nearest_rates(_parent(struct), rates)
