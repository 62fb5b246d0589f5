"""Tables whose rows are independent readings, and no series in time."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qdvmd.errors import RecordingError
from qdvmd.recordings.delimited import read_delimited
from qdvmd.recordings.formats import TEXT_SUFFIXES
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError, reported_for
from qdvmd.recordings.recording import Recording, open_recording
from qdvmd.recordings.roles import is_signal_column
from qdvmd.recordings.selection import find_all, select_channels

_NO_FILLING = "a reading cannot be filled in from another row, so mend or remove the row"


def read_readings(
    path: str | os.PathLike[str],
    *,
    channels: Sequence[str],
    channel_count: int,
    usual_names: Sequence[str],
    max_samples: int | None = None,
) -> Recording:
    """Times may be uneven, and a column that is asked for by name may be a flag or a ramp."""
    path = Path(path)
    if path.suffix.lower() not in TEXT_SUFFIXES:
        recording = open_recording(
            path,
            channels=channels,
            channel_count=channel_count,
            usual_names=usual_names,
            max_samples=max_samples,
        )
        if recording.filled_samples or recording.length < len(recording.channels[0].values):
            raise RecordingError(path, f"lacks readings; {_NO_FILLING}")
        return recording.load()
    with reported_for(path):
        columns = [column for column in read_delimited(path, Limit(max_samples))[0] if column.is_numeric]
        if not (channels or find_all(columns, usual_names)):
            columns = list(filter(is_signal_column, columns))
        chosen = select_channels(columns, channels, channel_count, usual_names)
        samples = np.stack([column.values[:] for column in chosen])
        if not np.isfinite(samples).all():
            row, column = np.argwhere(~np.isfinite(samples.T))[0]
            raise ContentError(f"row {row + 1} of the data has no number for {chosen[column].name!r}; {_NO_FILLING}")
    return Recording(samples, None, tuple(c.name for c in chosen), tuple(c.unit for c in chosen))
