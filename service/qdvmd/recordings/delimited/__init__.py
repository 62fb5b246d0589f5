"""Delimited text, as instruments, spreadsheets and people save it.

The first lines settle the dialect and the layout; the rest is then parsed in blocks.
"""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

from qdvmd.recordings.columns import Column
from qdvmd.recordings.delimited.body import read_body
from qdvmd.recordings.delimited.dialect import find_dialect
from qdvmd.recordings.delimited.layout import find_layout
from qdvmd.recordings.limits import NO_LIMIT, Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.series import Values

BLOCK_CHARACTERS = 1 << 18
_HEAD_LINES = 400
_MAX_LINE_CHARACTERS = BLOCK_CHARACTERS


def open_text(path: Path) -> TextIO:
    """Numbers are ASCII, so a unit in a legacy code page need not stop them being read."""
    return path.open(encoding="utf-8-sig", errors="replace")


def blocks_of_lines(file: TextIO) -> Iterator[str]:
    while text := file.read(BLOCK_CHARACTERS):
        text += file.readline(_MAX_LINE_CHARACTERS)
        if len(text) - text.rfind("\n", 0, -1) > _MAX_LINE_CHARACTERS:
            raise ContentError(f"has a line of over {_MAX_LINE_CHARACTERS:,} characters; save a sample to a line")
        yield text


def read_delimited(path: Path, limit: Limit = NO_LIMIT) -> tuple[list[Column[Values]], list[str]]:
    """The columns, and the lines above the first row of data."""
    limit.check_text(path.stat().st_size)
    with open_text(path) as file:
        blocks = blocks_of_lines(file)
        first_lines = io.StringIO(next(blocks, "")).readlines()
        head = first_lines[:_HEAD_LINES]
        if any("\0" in line for line in head):
            raise ContentError("is binary or UTF-16, not UTF-8 text; save it as UTF-8")
        layout = find_layout(head, find_dialect(head))
        columns = read_body(chain(["".join(first_lines[layout.lines_above :])], blocks), layout, limit)
    return columns, head[: layout.lines_above]
