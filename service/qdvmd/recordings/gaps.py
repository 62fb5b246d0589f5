"""Bridges short runs of missing samples and refuses long ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.problems import ContentError

MAX_GAP_SAMPLES = 5


def fill_gaps(samples: NDArray[np.floating[Any]], names: Sequence[str]) -> tuple[NDArray[Any], int]:
    """Fills (channels, n) in place; returns it and the number of samples filled.

    A gap at the very end is cut off, not filled: it is what a truncated last row looks like.
    """
    gaps = [_gaps(channel, name) for channel, name in zip(samples, names, strict=True)]
    length = min(
        (starts[-1] for starts, stops in gaps if len(stops) and stops[-1] == samples.shape[1]),
        default=samples.shape[1],
    )
    filled = 0
    for channel, (starts, stops) in zip(samples, gaps, strict=True):
        for offset in range(MAX_GAP_SAMPLES):
            within = starts + offset < np.minimum(stops, length)
            # A gap at the very start has no earlier sample, and takes the first one after it.
            sources = np.where(starts > 0, starts - 1, stops)[within]
            channel[starts[within] + offset] = channel[sources]
            filled += len(sources)
    return np.ascontiguousarray(samples[:, :length]), filled


def _gaps(values: NDArray[Any], name: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each run of missing samples starts and stops."""
    missing = np.flatnonzero(~np.isfinite(values))
    infinite = missing[np.isinf(values[missing])]
    if len(infinite):
        raise ContentError(f"channel {name!r} is infinite at sample {infinite[0] + 1}")
    if len(missing) == len(values):
        raise ContentError(f"channel {name!r} has no samples")
    starts = missing[np.diff(missing, prepend=-2) > 1]
    stops = missing[np.diff(missing, append=len(values) + 1) > 1] + 1
    too_long = stops - starts > MAX_GAP_SAMPLES
    if too_long.any():
        raise ContentError(
            f"channel {name!r} lacks samples {starts[too_long][0] + 1} to {stops[too_long][0]}; gaps of more "
            f"than {MAX_GAP_SAMPLES} samples are not filled, so split the file there"
        )
    return starts, stops
