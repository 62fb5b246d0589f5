"""MATLAB's .mat: versions 4 to 7 through SciPy, and 7.3, which is HDF5, through h5py."""

import io
import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io.matlab import loadmat, matfile_version

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.formats.mat5 import inflate_checked
from qdvmd.recordings.formats.variables import channels_of_variables
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.series import Series, Values

_VERSION_5, _VERSION_HDF5 = 1, 2
_NUMERIC_CLASSES = (b"double", b"single", b"int", b"uint")
_MAX_STREAMED_CHANNELS = 16
_MAX_STREAMED_CHUNK = 1 << 20


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    with path.open("rb") as file:
        version = matfile_version(file)[0]
    if version == _VERSION_HDF5:
        return _read_hdf5(path, limit)
    limit.check_stored(path.stat().st_size)
    content = inflate_checked(path.read_bytes(), limit) if version == _VERSION_5 else path.read_bytes()
    contents = loadmat(io.BytesIO(content), simplify_cells=True)
    variables = {name: value for name, value in contents.items() if not name.startswith("__")}
    for name, value in variables.items():
        # SciPy only warns of a variable that it cannot read, and then another might be taken for the signal.
        if isinstance(value, str) and value.startswith("Read error"):
            raise ContentError(f"variable {name!r} is damaged")
    return channels_of_variables(dict(_leaves("", variables)))


def _leaves(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    if hasattr(value, "_fieldnames"):  # SciPy leaves the structs in a cell matrix unsimplified.
        value = {field: getattr(value, field) for field in value._fieldnames}
    if isinstance(value, Mapping):
        for field, inner in value.items():
            yield from _leaves(f"{name}.{field}" if name else field, inner)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, inner in enumerate(value if isinstance(value, list) else value.ravel("F"), start=1):
            yield from _leaves(f"{name}({number})", inner)
    else:
        yield name, np.asarray(value)


def _read_hdf5(path: Path, limit: Limit) -> list[Channel[Values]]:
    import h5py  # type: ignore[import-untyped]

    datasets = {}

    def collect(name: str, node: Any) -> None:
        # Text is stored as integers too, and an empty array as its shape; "#refs#" holds cells' contents.
        is_numeric = bytes(node.attrs.get("MATLAB_class", b"")).startswith(_NUMERIC_CLASSES)
        if isinstance(node, h5py.Dataset) and is_numeric and "MATLAB_empty" not in node.attrs and name[0] != "#":
            if node.external or node.is_virtual:
                raise ContentError(f"variable {name!r} is stored in another file, which is never opened")
            datasets[name.replace("/", ".")] = node

    def as_values(name: str, position: int, view: NDArray[Any]) -> Values:
        node = datasets[name]
        return Series(node.dtype, len(view), partial(_read_part, node, position)) if _streams(node) else view

    h5py.File(path, "r").visititems(collect)  # It closes with the last of its datasets.
    # A chunk is inflated whole, and may be larger than its array.
    sizes = (max(node.size, math.prod(node.chunks or ())) * node.dtype.itemsize for node in datasets.values())
    limit.check_stored(sum(sizes))
    # Of a variable that stays on disk, only the shape and the type are needed here.
    variables = {
        name: (np.broadcast_to(node.dtype.type(), node.shape) if _streams(node) else np.asarray(node)).T
        for name, node in datasets.items()
    }
    return channels_of_variables(variables, as_values)


def _streams(node: Any) -> bool:
    """A wide matrix, or a huge chunk, would be read again and again."""
    is_long = node.ndim == 2 and min(node.shape) <= _MAX_STREAMED_CHANNELS < max(node.shape)
    return bool(is_long and node.dtype.kind in "iuf" and math.prod(node.chunks or ()) <= _MAX_STREAMED_CHUNK)


def _read_part(node: Any, position: int, start: int, stop: int) -> NDArray[Any]:
    return np.asarray(node[start:stop, position] if len(node) > node.shape[1] else node[position, start:stop])
