"""From a file in any format to evenly spaced, finite samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.columns import distinct
from qdvmd.recordings.formats import read_channels
from qdvmd.recordings.gaps import fill_gaps
from qdvmd.recordings.problems import ContentError, listing, reported_for
from qdvmd.recordings.rates import settle_rate
from qdvmd.recordings.selection import select_channels


@dataclass(frozen=True, eq=False)
class Recording:
    samples: NDArray[np.floating[Any]]
    """Shaped (channels, n); float32 where that loses nothing of the stored type, else float64."""
    sample_rate_hz: float | None
    """None when neither the file nor the caller gives it."""
    channel_names: tuple[str, ...]
    units: tuple[str | None, ...]
    filled_samples: int = 0
    """How many missing samples were filled from their neighbours, over all channels."""


def read_recording(
    path: Path,
    *,
    channels: Sequence[str] = (),
    channel_count: int | None = None,
    sample_rate_hz: float | None = None,
) -> Recording:
    """Reads the named `channels` in that order, or else all signals; there must be `channel_count` of them.

    `sample_rate_hz` serves when the file states no rate, and must agree with the file when it does.
    """
    with reported_for(path):
        found = read_channels(path)
        unique_names = distinct([channel.name for channel in found])
        available = [replace(channel, name=name) for channel, name in zip(found, unique_names, strict=True)]
        chosen = select_channels(available, channels, channel_count)
        rate_hz = _common_rate(chosen, sample_rate_hz)
        names = tuple(channel.name for channel in chosen)
        samples, filled = fill_gaps(_stack(chosen), names)
    return Recording(samples, rate_hz, names, tuple(channel.unit for channel in chosen), filled)


def _common_rate(channels: list[Channel], given_hz: float | None) -> float | None:
    timings = [(len(channel.values), settle_rate(channel.rates, given_hz)) for channel in channels]
    if len(set(timings)) > 1:
        described = [
            f"{channel.name!r} ({length} samples{f' at {rate_hz:g} Hz' if rate_hz else ''})"
            for channel, (length, rate_hz) in zip(channels, timings, strict=True)
        ]
        raise ContentError(f"these are not one recording: {listing(described)}; choose with --channel")
    return timings[0][1]


def _stack(channels: list[Channel]) -> NDArray[np.floating[Any]]:
    lossless = all(np.can_cast(channel.values.dtype, np.float32) for channel in channels)
    dtype = np.float32 if lossless else np.float64
    if len(channels) == 1:  # Spares a long recording a copy.
        return np.require(channels[0].values, dtype, ["C", "W", "A"])[np.newaxis]
    return np.stack([channel.values for channel in channels], dtype=dtype)
