"""From a file in any format to evenly spaced, finite samples."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.columns import distinct
from qdvmd.recordings.formats import read_channels
from qdvmd.recordings.gaps import read_filled, survey_gaps
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError, listing, reported_for
from qdvmd.recordings.rates import settle_rate
from qdvmd.recordings.selection import select_channels
from qdvmd.recordings.series import Values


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


@dataclass(frozen=True, eq=False)
class OpenRecording:
    """A checked recording whose samples stay on disk, where its format allows. Threads may share it."""

    path: Path
    channels: Sequence[Channel[Values]]
    length: int
    sample_rate_hz: float | None
    filled_samples: int

    def read(self, start: int, stop: int) -> NDArray[np.floating[Any]]:
        """Those samples of every channel, the same as in `load().samples[:, start:stop]`."""
        stop = min(stop, self.length)
        lossless = all(np.can_cast(channel.values.dtype, np.float32) for channel in self.channels)
        samples = np.empty((len(self.channels), stop - start), np.float32 if lossless else np.float64)
        with reported_for(self.path):
            for row, channel in zip(samples, self.channels, strict=True):
                read_filled(channel.values, start, out=row)
        return samples

    def load(self) -> Recording:
        names = tuple(channel.name for channel in self.channels)
        units = tuple(channel.unit for channel in self.channels)
        return Recording(self.read(0, self.length), self.sample_rate_hz, names, units, self.filled_samples)


def read_recording(
    path: str | os.PathLike[str],
    *,
    channels: Sequence[str] = (),
    channel_count: int | None = None,
    sample_rate_hz: float | None = None,
    max_samples: int | None = None,
) -> Recording:
    """Reads the named `channels` in that order, or else all signals; there must be `channel_count` of them.

    `sample_rate_hz` serves when the file states no rate, and must agree with the file when it does.
    `max_samples` is for a stranger's file: one that holds or claims more numbers is refused unread.
    """
    return open_recording(
        path,
        channels=channels,
        channel_count=channel_count,
        sample_rate_hz=sample_rate_hz,
        max_samples=max_samples,
    ).load()


def open_recording(
    path: str | os.PathLike[str],
    *,
    channels: Sequence[str] = (),
    channel_count: int | None = None,
    usual_names: Sequence[str] = (),
    sample_rate_hz: float | None = None,
    max_samples: int | None = None,
) -> OpenRecording:
    """As `read_recording`. With no `channels`, the `usual_names` are taken where the file has them all."""
    path, limit = Path(path), Limit(max_samples)
    with reported_for(path):
        found = read_channels(path, limit)
        unique_names = distinct([channel.name for channel in found])
        available = [replace(channel, name=name) for channel, name in zip(found, unique_names, strict=True)]
        chosen = select_channels(available, channels, channel_count, usual_names)
        limit.check(sum(len(channel.values) for channel in chosen))
        rate_hz = _common_rate(chosen, sample_rate_hz)
        length, filled = survey_gaps([channel.values for channel in chosen], [channel.name for channel in chosen])
    return OpenRecording(path, chosen, length, rate_hz, filled)


def _common_rate(channels: list[Channel[Values]], given_hz: float | None) -> float | None:
    timings = [(len(channel.values), settle_rate(channel.rates, given_hz)) for channel in channels]
    if len(set(timings)) > 1:
        described = [
            f"{channel.name!r} ({length} samples{f' at {rate_hz:g} Hz' if rate_hz else ''})"
            for channel, (length, rate_hz) in zip(channels, timings, strict=True)
        ]
        raise ContentError(f"these are not one recording: {listing(described)}; choose with --channel")
    return timings[0][1]
