"""The one check that what a caller passed is an array of finite numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdvmd.dsp.jit import kernel
from qdvmd.errors import InputError

Floats = NDArray[np.floating[Any]]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]

# Past this, the square of a sample, and so any energy, no longer fits a float64.
MAX_MAGNITUDE = 1e150


def as_rows(samples: ArrayLike, field: str) -> Floats:
    """Return `samples`, one signal or several, as a C-ordered (rows, length) array of float32 or float64."""
    try:
        array = np.asarray(samples)
    except ValueError:
        raise InputError(field, "expected lists of equal length, got a ragged list", cause="shape") from None
    if array.dtype.kind not in "fiu" or np.ma.is_masked(samples):
        raise InputError(field, "expected real numbers only, with none missing", cause="not_a_number")
    if array.ndim not in (1, 2):
        problem = f"expected a list of numbers, or a list of such lists, got {array.ndim} dimensions"
        raise InputError(field, problem, cause="shape")
    dtype = np.float32 if array.dtype == np.float32 else np.float64
    # A read-only array is another type to numba, which would compile every kernel again.
    rows: Floats = np.array(array, dtype, copy=None if array.flags.writeable else True, order="C", ndmin=2)
    index = _first_unusable(rows.reshape(-1))
    if index >= 0:
        position = "".join(f"[{i}]" for i in np.unravel_index(index, array.shape))
        problem = f"expected finite numbers below {MAX_MAGNITUDE:g}, got {rows.flat[index]} at {position}"
        raise InputError(field, problem, cause="not_finite")
    return rows


@kernel
def _first_unusable(values: Floats) -> int:
    usable = 0
    for i in range(values.size):  # counting vectorises; an early exit does not
        usable += abs(values[i]) < MAX_MAGNITUDE
    if usable < values.size:
        for i in range(values.size):
            if not abs(values[i]) < MAX_MAGNITUDE:
                return i
    return -1


@kernel
def standardise(rows: Floats) -> tuple[Float32s, Float64s, Float64s]:
    """Each row at zero mean and unit deviation, with the means and deviations. A constant row becomes zeros.

    The work is in float64, so that a small signal on a large offset survives the step to float32.
    """
    count, length = rows.shape
    standard = np.empty((count, length), np.float32)
    means = np.empty(count)
    deviations = np.empty(count)
    for row in range(count):
        values = rows[row]
        first = np.float64(values[0])
        total = 0.0
        for i in range(length):
            total += values[i] - first
        mean = first + total / length
        variance = 0.0
        for i in range(length):
            variance += (values[i] - mean) ** 2
        deviation = np.sqrt(variance / length)
        gain = 1 / deviation if deviation > 0 else 0.0
        for i in range(length):
            standard[row, i] = (values[i] - mean) * gain
        means[row] = mean
        deviations[row] = deviation
    return standard, means, deviations
