"""One module a format, each with `read(path) -> list[Channel]`, imported when a file needs it."""

from importlib import import_module
from pathlib import Path

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.problems import ContentError

_MODULE_BY_SUFFIX = {
    ".csv": "text",
    ".tsv": "text",
    ".txt": "text",
    ".npy": "npy",
    ".npz": "npy",
    ".mat": "matlab",
    ".wav": "wav",
    ".tdms": "tdms",
    ".uff": "uff",
    ".unv": "uff",
    ".lvm": "lvm",
    ".cfg": "comtrade",
    ".cff": "comtrade",
}
SUFFIXES = tuple(_MODULE_BY_SUFFIX)
"""In lower case; a file's own suffix may be in either."""


def read_channels(path: Path) -> list[Channel]:
    suffix = path.suffix.lower()
    if suffix == ".dat":
        raise ContentError("give the .cfg file of a COMTRADE record, or rename delimited text to .txt")
    if suffix not in _MODULE_BY_SUFFIX:
        raise ContentError(f"not a kind of file that can be read; the kinds are {', '.join(SUFFIXES)}")
    channels: list[Channel] = import_module(f"{__name__}.{_MODULE_BY_SUFFIX[suffix]}").read(path)
    return channels
