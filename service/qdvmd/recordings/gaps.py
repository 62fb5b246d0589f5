"""Bridges short runs of missing samples and refuses long ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.series import BLOCK_SAMPLES, Values, blocks

MAX_GAP_SAMPLES = 5


def fill_gaps(samples: NDArray[np.floating[Any]], names: Sequence[str]) -> tuple[NDArray[Any], int]:
    """Fills (channels, n) in place; returns it and the number of samples filled."""
    length, filled = survey_gaps(list(samples), names)
    for channel in samples:
        read_filled(channel, 0, out=channel)
    return np.ascontiguousarray(samples[:, :length]), filled


def survey_gaps(channels: Sequence[Values], names: Sequence[str]) -> tuple[int, int]:
    """The length that all channels have, and how many samples are missing within it.

    A gap at the very end is cut off, not filled: it is what a truncated last row looks like.
    """
    missing = sum(_count_missing(values, name) for values, name in zip(channels, names, strict=True))
    if not missing:
        return len(channels[0]), 0
    ends = np.isnan([values[-MAX_GAP_SAMPLES - 1 :][::-1] for values in channels])
    cut = int(ends.argmin(axis=1).max())
    return len(channels[0]) - cut, missing - int(ends[:, :cut].sum())


def read_filled(values: Values, start: int, out: NDArray[np.floating[Any]]) -> None:
    """Copies from `start` on. A missing sample takes the one before it, or at the start the one after."""
    for at in range(0, len(out), BLOCK_SAMPLES):
        part = out[at : at + BLOCK_SAMPLES]
        lead = min(start + at, MAX_GAP_SAMPLES)
        block = values[start + at - lead : start + at + len(part) + MAX_GAP_SAMPLES]
        missing = np.isnan(block)
        if missing.any():
            block = block[np.maximum.accumulate(np.where(missing, missing.argmin(), np.arange(len(block))))]
        part[:] = block[lead : lead + len(part)]


def _count_missing(values: Values, name: str) -> int:
    count = 0
    for start, block in blocks(values) if values.dtype.kind == "f" else ():
        if not np.isfinite(block).all():
            count += int(np.isnan(block).sum())
            _check_gaps(values[start : start + len(block) + MAX_GAP_SAMPLES], start, values, name)
    if count == len(values):
        raise ContentError(f"channel {name!r} has no samples")
    return count


def _check_gaps(block: NDArray[Any], start: int, values: Values, name: str) -> None:
    if np.isinf(block).any():
        raise ContentError(f"channel {name!r} is infinite at sample {start + np.isinf(block).argmax() + 1}")
    edges = np.flatnonzero(np.diff(np.isnan(block), prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    too_long = np.flatnonzero(stops - starts > MAX_GAP_SAMPLES)
    if len(too_long):
        if all(np.isnan(part).all() for _, part in blocks(values)):
            raise ContentError(f"channel {name!r} has no samples")
        raise ContentError(
            f"channel {name!r} lacks more than {MAX_GAP_SAMPLES} samples in a row from sample "
            f"{start + starts[too_long[0]] + 1}; longer gaps are not filled, so split the file there"
        )
