"""Text with a channel on each line, as MATLAB saves a row vector."""

import re
from itertools import islice
from pathlib import Path

from qdvmd.recordings.columns import Column
from qdvmd.recordings.delimited import open_text
from qdvmd.recordings.delimited.body import parse_numbers
from qdvmd.recordings.delimited.dialect import find_dialect, is_remark, looks_numeric
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError

_MAX_CHANNELS = 64
_GLANCE_CHARACTERS = 4096


def read_across(path: Path, limit: Limit) -> tuple[list[Column], list[str]] | None:
    """The channels and the lines above them, or None unless the file is a few long lines of numbers."""
    limit.check_text(path.stat().st_size)
    with open_text(path) as file:
        lines = list(islice((line for line in file if line.strip()), _MAX_CHANNELS + 1))
    rows = [line for line in lines if _is_long_row(line)]
    above = lines[: len(lines) - len(rows)]
    if not rows or len(lines) > _MAX_CHANNELS or any(map(_is_long_row, above)):
        return None
    if any(len(line) > 2 * _MAX_CHANNELS and not is_remark(line) for line in above):  # the columns' names
        return None
    dialect = find_dialect([re.sub(r"[\s,;|]+[^\s;|,]*$", "", row[:_GLANCE_CHARACTERS]) for row in rows])
    columns = []
    for number, row in enumerate(rows, start=1):
        limit.check(len(rows) * row.count(dialect.separator or "."))
        try:
            columns.append(Column(str(number), parse_numbers(row, dialect)))
        except ValueError as error:
            raise ContentError(f"row {number} of the data has a cell that is not a number ({error})") from error
    if len({len(column.values) for column in columns}) > 1:
        raise ContentError("its rows differ in length; each long row is taken for a channel")
    return columns, above


def _is_long_row(line: str) -> bool:
    start = line[:_GLANCE_CHARACTERS].strip()
    cells = re.split(r"[\s;|]+" if re.search(r"\d[\s;|]+[-+\d]", start) else r"\s*,\s*", start)
    return len(cells) > _MAX_CHANNELS and all(map(looks_numeric, cells[:_MAX_CHANNELS]))
