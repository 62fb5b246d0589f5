"""Parses the rows of data, a block at a time."""

import io
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from qdvmd.recordings.columns import Column, distinct
from qdvmd.recordings.delimited.dialect import Dialect, is_missing, is_remark
from qdvmd.recordings.delimited.layout import Layout
from qdvmd.recordings.delimited.plain import parse_plain_rows
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.series import Spool, Values

# Swapped, not replaced, so that a point among decimal commas is refused and text can be restored.
_SWAP_MARKS = str.maketrans(",.", ".,")


def read_body(blocks: Iterable[str], layout: Layout, limit: Limit) -> list[Column[Values]]:
    """From blocks of whole lines. Columns with no name are numbered from 1, or dropped if empty too."""
    spool = Spool(len(layout.fields))
    is_kept = [bool(field.name) for field in layout.fields]
    first_line = layout.lines_above + 1
    for text in blocks:
        line_count = text.count("\n")
        limit.check((spool.row_count + line_count) * len(layout.fields))
        parsed = _parse_block(text, layout, first_line)
        spool.append(parsed)
        is_kept = [kept or not _is_empty(values) for kept, values in zip(is_kept, parsed, strict=True)]
        first_line += line_count

    names = distinct([field.name or str(number) for number, field in enumerate(layout.fields, start=1)])
    if not spool.row_count or not any(is_kept):
        raise ContentError("holds no rows of data")
    return [
        Column(names[position], spool.series(position), field.unit)
        for position, field in enumerate(layout.fields)
        if is_kept[position]
    ]


def parse_numbers(line: str, dialect: Dialect) -> NDArray[np.float64]:
    """One long line of them. Raises `ValueError`."""
    separator = dialect.separator
    if dialect.decimal_comma:
        line, separator = line.translate(_SWAP_MARKS), separator and separator.translate(_SWAP_MARKS)
    return np.loadtxt([line.rstrip().rstrip(separator)], delimiter=separator, comments=None, ndmin=1)


def _is_empty(values: NDArray[Any]) -> bool:
    return bool((np.isnan(values) if values.dtype.kind == "f" else values == "").all())


def _parse_block(text: str, layout: Layout, first_line: int) -> list[NDArray[Any]]:
    """By the fastest parser that takes it."""
    with suppress(ValueError):
        return _parse_plain_block(text, layout)
    lines = io.StringIO(text).readlines()
    with suppress(ValueError):
        return _parse_regular_block(lines, layout)
    return _parse_irregular_block(lines, layout, first_line)


def _parse_plain_block(text: str, layout: Layout) -> list[NDArray[Any]]:
    columns = parse_plain_rows(text, layout.dialect)
    present, absent = layout.fields[: len(columns)], layout.fields[len(columns) :]
    if not (layout.required_cells <= len(columns) == len(present) and all(f.is_numeric for f in present)):
        raise ValueError("not a full row of measurements")
    row_count = len(columns[0])
    blanks = [np.full(row_count, np.nan) if f.is_numeric else np.zeros(row_count, "U1") for f in absent]
    return [*columns, *blanks]


def _parse_regular_block(lines: list[str], layout: Layout) -> list[NDArray[Any]]:
    """NumPy's C parser, for rows of one width whose columns of numbers are either full or empty."""
    dialect = layout.dialect
    first_row = next(dialect.rows(lines), None)
    width = len(first_row.cells) if first_row else 0
    if first_row is None or not layout.required_cells <= width <= len(layout.fields):
        raise ValueError("not a full row of measurements")
    separator = dialect.separator
    if dialect.decimal_comma:
        lines = "".join(lines).translate(_SWAP_MARKS).split("\n")
        separator = separator and separator.translate(_SWAP_MARKS)
    holds_numbers = [
        field.is_numeric and cell != "" for field, cell in zip(layout.fields, first_row.cells, strict=False)
    ]
    if not any(holds_numbers):
        raise ValueError("with no number to miss, a row of empty cells would pass for data")
    row_type = np.dtype([("", np.float64 if numeric else object) for numeric in holds_numbers])
    rows = np.loadtxt(lines, dtype=row_type, delimiter=separator, quotechar='"', comments=None, ndmin=1)

    parsed = []
    for position, field in enumerate(layout.fields):
        values = rows[f"f{position}"] if position < width else np.full(len(rows), "", dtype=object)
        if values.dtype != object:
            parsed.append(values.copy())
        elif not field.is_numeric:
            parsed.append(_text(values, dialect.decimal_comma))
        elif (values == "").all():
            parsed.append(np.full(len(rows), np.nan))
        else:
            raise ValueError("a column is only partly empty")
    return parsed


def _text(cells: NDArray[Any], marks_are_swapped: bool) -> NDArray[Any]:
    text = np.strings.strip(cells.astype(StringDType()))
    if (np.strings.find(text, '"') >= 0).any():
        raise ValueError("quotes after a space")
    return np.array([cell.translate(_SWAP_MARKS) for cell in text], StringDType()) if marks_are_swapped else text


def _parse_irregular_block(lines: list[str], layout: Layout, first_line: int) -> list[NDArray[Any]]:
    """Slower, but takes gaps, remarks and ragged rows, and can say which line is at fault."""
    width = len(layout.fields)
    line_numbers, rows = [], []
    for index, cells in layout.dialect.rows(lines):
        if is_remark(lines[index]) or cells == ["\x1a"]:  # DOS tools end a file with Ctrl-Z.
            continue
        if len(cells) < layout.required_cells or any(cells[width:]):
            raise ContentError(
                f"line {first_line + index} has {len(cells)} cells where the others have {width}: "
                f"{lines[index].strip()[:60]!r}; mend or remove it"
            )
        line_numbers.append(first_line + index)
        rows.append(cells + [""] * (width - len(cells)))

    parsed: list[NDArray[Any]] = []
    for position, field in enumerate(layout.fields):
        cells = [row[position] for row in rows]
        if field.is_numeric:
            numbered = zip(cells, line_numbers, strict=True)
            parsed.append(np.array([_number(cell, line, layout.dialect.decimal_comma) for cell, line in numbered]))
        else:
            parsed.append(np.array(cells, dtype=StringDType()))
    return parsed


def _number(cell: str, line_number: int, decimal_comma: bool) -> float:
    try:
        return float((cell.translate(_SWAP_MARKS) if decimal_comma else cell).replace("\u2212", "-"))
    except ValueError:
        if is_missing(cell):
            return np.nan
        raise ContentError(
            f"line {line_number}: {cell[:60]!r} is not a number; write it with a decimal "
            f"{'comma' if decimal_comma else 'point'}, any minus sign in front, and no thousands separator "
            "or unit, or remove the line"
        ) from None
