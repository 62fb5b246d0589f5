"""Where a file's data starts, what its columns are called, and which of them hold numbers."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from itertools import zip_longest
from statistics import median_low

from qdvmd.recordings.clock import CLOCK_TIME
from qdvmd.recordings.columns import split_unit
from qdvmd.recordings.delimited.dialect import (
    TYPICAL_ROWS,
    Dialect,
    Row,
    is_missing,
    is_remark,
    looks_numeric,
    may_have_thousands,
)
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.rates import is_rate_name
from qdvmd.recordings.roles import is_label_name

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")
_UNIT = re.compile(
    r"[(\[].*[)\]]|-|%|.?[°\ufffd].?|[numk\u00b5\u03bc]?(s|g|V|A|W|N|Nm|Pa|Hz|m)|\w{1,2}/s(ec)?\W?\w?|"
    r"(?i:sec|seconds?|volts?|amps?|amperes?|rpm|counts?|deg ?C?|bar|psi|ips|dB|pu|units?)"
)
# With its unit, or in the brackets that a spreadsheet may show for a minus sign.
_LABEL_NOT_NUMBER = re.compile(r"none|\d+\.\d*[1-9]0+", re.IGNORECASE)  # no fault; or code 1.10, which is not 1.1
_DRESSED_NUMBER = re.compile(r"[-+(]?\d*[.,]\d+(e[-+]?\d+)? ?[^\d\s.,_][^\s._]{0,6}", re.IGNORECASE)
_MAX_COLUMNS = 10_000
_COMMENT_MARK = re.compile(r"^\s*(#+ *(?=[^\s,;|])|% +|// *)")


class _Kind(Enum):
    MISSING = auto()
    NUMBER = auto()
    STAMP = auto()
    TEXT = auto()


@dataclass(frozen=True)
class Field:
    name: str | None
    unit: str | None
    is_numeric: bool


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    lines_above: int
    fields: list[Field]
    required_cells: int
    """A shorter row is damaged. Only trailing text, or anything in a typed list, may be left out."""


def find_layout(head: list[str], dialect: Dialect) -> Layout:
    rows = list(dialect.rows([_COMMENT_MARK.sub("", line) for line in head]))
    if max(len(row.cells) for row in rows) > _MAX_COLUMNS:
        raise ContentError(f"has more than {_MAX_COLUMNS:,} columns; save a sample to a line")
    plain_rows = [row for row in rows if not is_remark(head[row.line_index])]
    kinds = _column_kinds(plain_rows[-TYPICAL_ROWS:])
    first_data = _first_data(plain_rows, kinds)
    above = [row for row in rows if first_data is None or row.line_index < first_data.line_index]
    above = [_respaced(row, head, len(kinds)) for row in above] if dialect.separator is None else above
    header, units = _find_header([row for row in above if any(map(str.isalnum, "".join(row.cells)))], kinds)
    if first_data and above and not header:
        _check_split_decimals(above[-1], first_data)
    if first_data and not header and _is_numbered_header(first_data, plain_rows):
        header = first_data
    last_heading = units or header
    if header and (dashes := [row for row in above if set(row.cells) in ({"-"}, {"-", ""})]):  # units of none
        last_heading = max(units or header, dashes[0])
    lines_above = last_heading.line_index + 1 if last_heading else (first_data or rows[0]).line_index

    body = [row.cells for row in plain_rows if row.line_index >= lines_above]
    if not body:
        raise ContentError("holds no rows of data")
    # Rows that start with text are a list of things, such as a manifest, and may have been typed.
    is_list = kinds[0] is _Kind.TEXT
    width = max(median_low(map(len, body)), len(header.cells) if header else 0)
    fields = [
        _field(position, header, units, [cells[position] for cells in body if position < len(cells)], is_list)
        for position in range(width)
    ]
    return Layout(dialect, lines_above, fields, 1 if is_list else _measured_width(kinds))


def _kind(cell: str) -> _Kind:
    if is_missing(cell):
        return _Kind.MISSING
    if looks_numeric(cell):
        return _Kind.NUMBER
    return _Kind.STAMP if CLOCK_TIME.search(cell) or _DATE.fullmatch(cell) else _Kind.TEXT


def _column_kinds(rows: list[Row]) -> list[_Kind]:
    """What most cells of each column are. The later rows break ties, being the surer to be data."""
    latest_first = [row.cells for row in reversed(rows[len(rows) // 3 :])]
    width = max(median_low(map(len, latest_first)), 1)
    kinds = []
    for cells in list(zip_longest(*latest_first, fillvalue=""))[:width]:
        counts = Counter(kind for kind in map(_kind, cells) if kind is not _Kind.MISSING)
        kinds.append(counts.most_common(1)[0][0] if counts else _Kind.MISSING)
    return kinds


def _measured(kinds: list[_Kind]) -> list[int]:
    return [position for position, kind in enumerate(kinds) if kind in (_Kind.NUMBER, _Kind.STAMP)]


def _measured_width(kinds: list[_Kind]) -> int:
    return max(_measured(kinds), default=0) + 1


def _first_data(rows: list[Row], kinds: list[_Kind]) -> Row | None:
    """An empty cell above the heading of a lone column is a blank line under a title, not a gap."""
    gap = None
    for row in rows:
        if not _is_data(row.cells, kinds):
            gap = None
        elif all(map(is_missing, row.cells)):
            gap = gap or row
        else:
            return gap or row
    return gap


def _is_data(cells: list[str], kinds: list[_Kind]) -> bool:
    """Unlike data, a line of a preamble such as "Rate,12000" starts with a word."""
    if len(cells) < _measured_width(kinds):
        return False
    found = [(_kind(cells[position]), kinds[position]) for position in _measured(kinds)]
    if not found or found[0][0] not in (found[0][1], _Kind.MISSING):
        return False
    return any(actual is usual for actual, usual in found) or (len(kinds) == 1 and cells[0] != "-")


def _filled_width(cells: list[str]) -> int:
    return max((position + 1 for position, cell in enumerate(cells) if cell), default=0)


def _is_header(cells: list[str], kinds: list[_Kind]) -> bool:
    named = _measured(kinds) if kinds[0] is not _Kind.TEXT else [*_measured(kinds), min(1, len(kinds) - 1)]
    if not max(named, default=0) < _filled_width(cells) or (len(kinds) == 1 and _filled_width(cells) > 1):
        return False
    # Channels may be numbered, and the first column, an index, may have no name.
    return all(
        _kind(cells[position]) is _Kind.TEXT or re.fullmatch(r"\d\d?|" if position else "", cells[position])
        for position in named
    )


def _find_header(above: list[Row], kinds: list[_Kind]) -> tuple[Row | None, Row | None]:
    """The row of names and the row of units, among those above the first sure row of data."""
    candidates = [row for row in above if _is_header(row.cells, kinds)]
    if not candidates:
        return None, None
    if kinds[0] is _Kind.TEXT:  # The first rows of a list may be all words too.
        widest = max(min(_filled_width(row.cells), len(kinds)) for row in candidates)
        return next(row for row in candidates if _filled_width(row.cells) >= widest), None
    if len(above) > 1 and above[-2] in candidates and all(map(_UNIT.fullmatch, filter(None, above[-1].cells))):
        return above[-2], above[-1]
    fitting = [row for row in candidates if _filled_width(row.cells) <= len(kinds)]
    return (fitting or candidates)[-1], None


def _check_split_decimals(names: Row, data: Row) -> None:
    """Fewer names than cells are a title with a comma in it, unless the cells may be halves of numbers."""
    is_short = 1 < len(names.cells) < len(data.cells) and set(map(_kind, names.cells)) == {_Kind.TEXT}
    if is_short and not any("." in cell or "," in cell for cell in filter(looks_numeric, data.cells)):
        raise ContentError(
            f"line {names.line_index + 1} names {len(names.cells)} columns but the rows have "
            f"{len(data.cells)}; with decimal commas, separate the cells by semicolons"
        )


def _respaced(row: Row, head: list[str], width: int) -> Row:
    """Among columns aligned by spaces, a single space may be part of a name."""
    if len(row.cells) <= width:
        return row
    cells = re.split(r"\s{2,}", _COMMENT_MARK.sub("", head[row.line_index]).strip())
    return Row(row.line_index, cells if len(cells) == width else [])


def _is_numbered_header(row: Row, rows: list[Row]) -> bool:
    """The "0,1,2" or ",0" that pandas writes above columns with no names."""
    numbers = row.cells[1:] if row.cells[0] == "" else row.cells
    following = [cell for later in rows if later.line_index > row.line_index for cell in later.cells]
    is_numbered = len(row.cells) > 1 and numbers == [str(position) for position in range(len(numbers))]
    return is_numbered and not all(cell.lstrip("-").isdigit() for cell in following)


def _field(position: int, header: Row | None, units: Row | None, cells: list[str], is_list: bool) -> Field:
    def cell_of(row: Row | None) -> str:
        return row.cells[position] if row and position < len(row.cells) else ""

    name, unit = split_unit(cell_of(header))
    if header and position == 0 and not name and not all(map(is_missing, cells)):
        name = "index"
    present = [cell for cell in cells if not is_missing(cell)]
    is_rate = is_rate_name(name) or name.lower() == "rate"
    if is_rate and is_list and present and all(map(may_have_thousands, present)):
        raise ContentError(f"the rate {present[0]!r} may have decimals or thousands; write it plainly")
    numbers = sum(map(looks_numeric, present))
    if not (is_list or is_label_name(name)) and 4 * len(set(present)) > len(present):
        # Such a signal must be refused as it is parsed, not passed over as text.
        numbers += sum(bool(_DRESSED_NUMBER.fullmatch(cell)) for cell in present if not looks_numeric(cell))
    # A stray word among measurements is an error to report; among labels it makes them all text.
    needed_share = 1.0 if is_label_name(name) else 0.9 if is_list else 0.5
    is_numeric = numbers >= needed_share * len(present) and (bool(present) or not (is_list and name))
    if is_label_name(name) and any(map(_LABEL_NOT_NUMBER.fullmatch, cells)):
        is_numeric = False
    return Field(name or None, unit or cell_of(units).strip("()[]- ") or None, is_numeric)
