"""NumPy's .npy and .npz. Pickled objects are never loaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.formats.variables import channels_of_variables
from qdvmd.recordings.problems import ContentError


def read(path: Path) -> list[Channel]:
    with path.open("rb") as file:
        try:
            loaded = np.load(file, allow_pickle=False)
        except ValueError as error:
            if _is_about_pickle(error):
                raise ContentError(
                    "is not a plain NumPy array, and pickled objects are never loaded"
                ) from error
            raise
        arrays = dict(_members(loaded)) if isinstance(loaded, NpzFile) else {"": loaded}
    return channels_of_variables(
        dict(item for name, array in arrays.items() for item in _fields(name, array))
    )


def _is_about_pickle(error: ValueError) -> bool:
    return "allow_pickle" in str(error)


def _members(archive: NpzFile) -> Iterator[tuple[str, NDArray[Any]]]:
    for name in archive.files:
        try:
            yield name, np.asarray(archive[name])
        except ValueError as error:
            if not _is_about_pickle(error):
                raise
            yield name, np.empty(0, dtype=object)


def _fields(name: str, array: NDArray[Any]) -> list[tuple[str, NDArray[Any]]]:
    if array.dtype.names is None:
        return [(name, array)]
    return [(f"{name}.{field}" if name else field, array[field]) for field in array.dtype.names]
