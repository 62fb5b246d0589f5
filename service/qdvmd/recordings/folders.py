"""Finds the recordings in folders, among the notes, lists and sidecar files that lie beside them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from qdvmd.recordings.formats import SUFFIXES, TEXT_SUFFIXES, main_file

_GLANCE_BYTES = 1 << 14
_LIST_OF_FILES = re.compile(r'\s*"?file"?\s*[,;\t]', re.IGNORECASE)
_COMTRADE_COUNTS = re.compile(r"\d\s*A\s*,\s*\d+\s*D", re.IGNORECASE)


def find_recordings(paths: Iterable[Path]) -> Iterator[Path]:
    """Each file as it is given, and for each folder the recordings under it, by name.

    A folder that is empty of recordings, or cannot be listed, stands for itself, so that reading it says so.
    """
    seen = set()
    for path in paths:
        found = list(_walk(path, set())) if os.path.isdir(path) else []  # noqa: PTH112 (never raises)
        for file in found or [main_file(path)]:
            if file not in seen:
                seen.add(file)
                yield file


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # through a link
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir(), key=_natural_order)
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name == "__MACOSX":
            continue
        if os.path.isdir(entry):  # noqa: PTH112
            yield from _walk(entry, visited)
        elif _may_be_recording(entry):
            yield entry


def _natural_order(path: Path) -> list[str | int]:
    """run2 comes before run10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [*(int(part) if position % 2 else part for position, part in enumerate(parts)), -1, path.name]


def _may_be_recording(path: Path) -> bool:
    """In doubt it is one: a damaged recording must be reported, not passed over."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES or path.name.lower() == "manifest.csv":
        return False
    try:
        if not path.is_file():
            return path.is_symlink()
        if suffix not in (*TEXT_SUFFIXES, ".cfg"):
            return True
        with path.open("rb") as file:
            text = file.read(_GLANCE_BYTES).decode("utf-8-sig", errors="replace")
    except OSError:
        return True
    if suffix == ".cfg":
        return bool(_COMTRADE_COUNTS.search(text)) or any(path.with_suffix(s).exists() for s in (".dat", ".DAT"))
    return not (_LIST_OF_FILES.match(text) or (suffix == ".txt" and _is_prose(text)))


def _is_prose(text: str) -> bool:
    return "\0" not in text and sum(map(str.isalpha, text)) > 5 * sum(map(str.isdigit, text))
