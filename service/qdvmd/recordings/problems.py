"""The one place where whatever goes wrong in a reader becomes a `RecordingError`."""

import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from qdvmd.errors import QdvmdError, RecordingError

MAX_LISTED = 30


class ContentError(Exception):
    """What is wrong with a file, said by code that need not know its path."""


@contextmanager
def reported_for(path: Path) -> Iterator[None]:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            next(path.iterdir(), None)  # raises where it cannot be listed
            raise ContentError("is a folder: expected a recording, or for qdvmd diagnose a folder that holds one")
        if not stat.S_ISREG(status.st_mode):
            raise ContentError("is a pipe or a device; save the recording as a file first")
        if status.st_size == 0:
            raise ContentError("the file is empty")
        with np.errstate(all="ignore"):  # Infinities and the like are reported in words.
            yield
    except QdvmdError:
        raise
    except MemoryError as error:
        raise RecordingError(path, "needs more memory than there is, or has a false header") from error
    except ContentError as error:
        raise RecordingError(path, str(error)) from error
    except ImportError as error:
        raise RecordingError(path, f"reading this format needs a package that is missing ({error})") from error
    except Exception as error:  # On damaged bytes the format libraries raise anything, bare Exception too.
        if isinstance(error, OSError) and error.filename:
            raise RecordingError(path, f"cannot open {Path(error.filename).name}: {error.strerror}") from error
        raise RecordingError(path, f"damaged, cut short or not a {path.suffix} file ({error})") from error


def listing(items: Sequence[str]) -> str:
    rest = f" and {len(items) - MAX_LISTED} more" if len(items) > MAX_LISTED else ""
    return ", ".join(items[:MAX_LISTED]) + rest
