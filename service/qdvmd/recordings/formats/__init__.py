"""One module a format, each with `read(path, limit) -> list[Channel]`, imported when a file needs it."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.limits import NO_LIMIT, Limit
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
TEXT_SUFFIXES = tuple(suffix for suffix, module in _MODULE_BY_SUFFIX.items() if module == "text")


def main_file(path: Path) -> Path:
    """The .cfg of a COMTRADE record's .dat; any other file is its own."""
    configurations = map(path.with_suffix, (".cfg", ".CFG")) if path.suffix.lower() == ".dat" else ()
    return next(filter(os.path.exists, configurations), path)


def read_channels(path: Path, limit: Limit = NO_LIMIT) -> list[Channel[Any]]:
    """Each channel's values are an array, or a `Series` where the format can be streamed."""
    path = main_file(path)
    suffix = path.suffix.lower()
    if suffix == ".dat":
        raise ContentError("has no COMTRADE .cfg file beside it; if it is delimited text, rename it to .txt")
    if suffix not in _MODULE_BY_SUFFIX:
        raise ContentError(f"not a kind of file that can be read; the kinds are {', '.join(SUFFIXES)}")
    channels: list[Channel[Any]] = import_module(f"{__name__}.{_MODULE_BY_SUFFIX[suffix]}").read(path, limit)
    return channels
