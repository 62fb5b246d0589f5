"""NumPy's .npy and .npz. Pickled objects are never loaded."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.formats.variables import channels_of_variables
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.series import Series, Values

# Reading one column reads all those beside it, so a wider matrix is read just once, whole.
_MAX_STREAMED_ROW_BYTES = 512


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    with path.open("rb") as file:
        signature = file.read(len(np.lib.format.MAGIC_PREFIX))
    if signature.startswith(b"PK"):
        return channels_of_variables(dict(_members(path, limit)))
    if signature != np.lib.format.MAGIC_PREFIX:
        raise ContentError("is not a plain NumPy array, and pickled objects are never loaded")
    try:
        mapped = np.load(path, mmap_mode="r")
    except ValueError as error:
        if "Python objects" in str(error):
            raise ContentError("holds Python objects, which are never loaded; save plain numbers") from error
        raise
    limit.check(mapped.size * len(mapped.dtype.names or "1"))
    return channels_of_variables(dict(_fields("", mapped)), lambda name, position, view: _on_disk(path, mapped, view))


def _on_disk(path: Path, mapped: np.memmap[Any, Any], view: NDArray[Any]) -> Values:
    """Pages read through the map would stay in the process's memory, so it only tells where they lie."""
    offset, stride = mapped.offset + view.ctypes.data - mapped.ctypes.data, view.strides[0]
    dtype = view.dtype
    if stride > _MAX_STREAMED_ROW_BYTES:
        return np.array(view)

    def read(start: int, stop: int) -> NDArray[Any]:
        size = (stop - start - 1) * stride + dtype.itemsize
        stored = np.fromfile(path, np.uint8, size, offset=offset + start * stride)
        return np.ascontiguousarray(np.ndarray(stop - start, dtype, stored, strides=(stride,)))

    return Series(dtype, len(view), read)


def _members(path: Path, limit: Limit) -> Iterator[tuple[str, NDArray[Any]]]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        # zipfile stops at a member's declared size, but only with these two methods before inflating more.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ContentError("is not compressed as NumPy does it; save it with numpy.savez_compressed")
        limit.check_stored(sum(member.file_size for member in members))
        for member in members:
            with archive.open(member) as file:
                try:
                    array = np.lib.format.read_array(file, allow_pickle=False)
                except ValueError as error:
                    if "allow_pickle" in str(error):
                        continue
                    raise
            yield from _fields(member.filename.removesuffix(".npy"), array)


def _fields(name: str, array: NDArray[Any]) -> list[tuple[str, NDArray[Any]]]:
    if array.dtype.names is None:
        return [(name, array)]
    return [(f"{name}.{field}" if name else field, array[field]) for field in array.dtype.names]
