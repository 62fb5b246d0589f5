"""Files in, a `Recording` or a `Table` out."""

from qdvmd.recordings.columns import Column
from qdvmd.recordings.formats import SUFFIXES
from qdvmd.recordings.recording import OpenRecording, Recording, open_recording, read_recording
from qdvmd.recordings.roles import is_index_column, is_label_column, is_signal_column, is_time_column
from qdvmd.recordings.table import Table, read_table

__all__ = [
    "SUFFIXES",
    "Column",
    "OpenRecording",
    "Recording",
    "Table",
    "is_index_column",
    "is_label_column",
    "is_signal_column",
    "is_time_column",
    "open_recording",
    "read_recording",
    "read_table",
]
