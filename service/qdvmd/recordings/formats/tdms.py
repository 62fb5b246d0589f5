"""National Instruments' TDMS, scaled to the channels' units."""

import io
import logging
import re
import threading
import weakref
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile  # type: ignore[import-untyped]
from nptdms.log import log_manager  # type: ignore[import-untyped]
from numpy.typing import NDArray

from qdvmd.recordings.channels import Channel, channels_among
from qdvmd.recordings.columns import Column
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.rates import UNSET_LABVIEW_STEP_S, rate_from_step
from qdvmd.recordings.series import Series, Values, converted

_LARGE_CHUNK_BYTES = 16 << 20
_MAX_SCALES = 1000

# It prints to stderr by itself, about a last segment that a recorder left unfinished, and names no file.
log_manager.set_level(logging.ERROR)


class _WatchedFile(io.BufferedReader):
    """npTDMS reads a whole chunk for any part of it, and tells a chunk's size only by asking for it."""

    largest_read_bytes = 0

    def readinto(self, buffer: Any, /) -> int:
        self.largest_read_bytes = max(self.largest_read_bytes, len(buffer))
        return super().readinto(buffer)


class _OpenFile:
    """Open for as long as any of its channels is in use."""

    def __init__(self, path: Path) -> None:
        self._file = _WatchedFile(io.FileIO(path))
        weakref.finalize(self, self._file.close)
        self.tdms = TdmsFile.open(self._file)
        self._lock = threading.Lock()
        self._whole: dict[str, NDArray[Any]] = {}

    def read(self, stored: Any, start: int, stop: int) -> NDArray[Any]:
        with self._lock:
            # Reading so large a chunk again for every block would take quadratic time.
            if start and self._file.largest_read_bytes > _LARGE_CHUNK_BYTES and stored.path not in self._whole:
                self._whole[stored.path] = stored.read_data()
            if stored.path in self._whole:
                return self._whole[stored.path][start:stop]
            return np.asarray(stored.read_data(start, stop - start))


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    limit.check_stored(path.stat().st_size)
    file = _OpenFile(path)
    groups = [group for group in file.tdms.groups() if group.channels()]
    limit.check(sum(len(stored) for group in groups for stored in group.channels()))
    side_by_side: dict[tuple[str, int, float], list[Column[Values]]] = defaultdict(list)
    for group in groups:
        for stored in group.channels():
            _check_scales({**file.tdms.properties, **group.properties, **stored.properties})
            if len(stored) and stored.dtype.kind in "biufM" and stored.properties.get("wf_xunit_string") != "Hz":
                name = f"{group.name}/{stored.name}" if len(groups) > 1 else stored.name
                step_s = stored.properties.get("wf_increment") or UNSET_LABVIEW_STEP_S
                side_by_side[group.name, len(stored), step_s].append(_column(name, stored, file))
    return [
        channel
        for (_, _, step_s), columns in side_by_side.items()
        for channel in channels_among(columns, [] if step_s == UNSET_LABVIEW_STEP_S else [rate_from_step(step_s)])
    ]


def _check_scales(properties: dict[str, Any]) -> None:
    """npTDMS makes an object for each scale that is claimed."""
    numbered = [int(number) for number in re.findall(r"NI_Scale\[(\d+)\]", " ".join(properties))]
    if max(int(properties.get("NI_Number_Of_Scales", 0)), *numbered, 0) > _MAX_SCALES:
        raise ContentError(f"is damaged: a channel claims more than {_MAX_SCALES} scales")


def _column(name: str, stored: Any, file: _OpenFile) -> Column[Values]:
    values = Series(stored.dtype, len(stored), partial(file.read, stored))
    if values.dtype.kind == "M":
        first = values[:1][0]
        return Column("time", converted(values, lambda times: (times - first) / np.timedelta64(1, "s")), "s")
    return Column(name, values, str(stored.properties.get("unit_string", "")) or None)
