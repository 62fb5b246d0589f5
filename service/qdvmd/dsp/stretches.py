"""One channel, read a stretch at a time, so that a long recording on disk is never copied whole."""

import numpy as np
from numpy.typing import ArrayLike

from qdvmd.dsp.samples import Floats, as_rows
from qdvmd.errors import InputError


class Stretches:
    def __init__(self, samples: ArrayLike) -> None:
        is_array = isinstance(samples, np.ndarray) and samples.ndim in (1, 2)
        rows = np.atleast_2d(samples) if is_array else as_rows(samples, "samples")
        if len(rows) != 1:
            raise InputError("samples", f"expected one channel, got {len(rows)}", cause="shape")
        self._samples = rows[0]

    def __len__(self) -> int:
        return len(self._samples)

    def read(self, start: int, stop: int) -> Floats:
        """The samples from `start` to `stop`, checked, as one row."""
        try:
            return as_rows(self._samples[start:stop], "samples")
        except InputError as error:
            problem = f"{error.problem}, counting from sample {start}" if start else error.problem
            raise InputError(error.field, problem, cause=error.cause) from None
