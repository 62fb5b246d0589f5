"""How a file separates its cells and writes its numbers."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median_low
from typing import NamedTuple

from qdvmd.recordings.problems import ContentError

TYPICAL_ROWS = 20

_SEPARATORS = ("\t", ";", "|", ",", None)
_MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"}
_NUMBER = re.compile(r"[-+\u2212]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE)
_GROUPED_NUMBER = re.compile(r"[-+]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_BADLY_SPLIT = re.compile(r"[\t;|]|,(?!\d)|(?<!\d),|^[-+\d.eE]+\s+[-+\d.eE\s]+$")
_RULE_OR_REMARK = re.compile(r"\s*([-=_*]{3}[-=_*+|,;\s]*$|#\s|```)")
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+(?: [(\[][^)\]]*[)\]])?)')


class Row(NamedTuple):
    line_index: int
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    """None stands for any run of white space."""
    decimal_comma: bool = False

    def rows(self, lines: Sequence[str]) -> Iterator[Row]:
        """The rows that hold something, with their cells unquoted and stripped."""
        for row in self._split(lines):
            # A lone "" is how an empty cell is told from a blank line in a file of one column.
            if any(row.cells) or lines[row.line_index].strip() == '""':
                yield row

    def _split(self, lines: Sequence[str]) -> Iterator[Row]:
        if self.separator is None:
            for index, line in enumerate(lines):
                yield Row(index, [quoted or bare for quoted, bare in _SPACED_CELL.findall(line)])
            return
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        index = 0
        for cells in reader:
            yield Row(index, [cell.strip() for cell in cells])
            index = reader.line_num


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def may_have_thousands(cell: str) -> bool:
    return bool(_MAYBE_THOUSANDS.fullmatch(cell.replace(".", ",")))


def looks_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _GROUPED_NUMBER.fullmatch(cell))


def is_remark(line: str) -> bool:
    """A comment, a rule drawn under a header, or the fence round pasted text."""
    return bool(_RULE_OR_REMARK.match(line))


def find_dialect(head: list[str]) -> Dialect:
    lines = [line for line in head if line.strip(' \t\n;|,"') and not is_remark(line)]
    if not lines:
        raise ContentError("holds no rows of data")
    if _is_one_column_with_decimal_commas(lines):
        return Dialect(";", decimal_comma=True)
    separator = _find_separator(lines[-TYPICAL_ROWS:])
    rows = [row.cells for row in Dialect(separator).rows(lines)]
    return Dialect(separator, _has_decimal_commas(rows[len(rows) // 4 :], separator))


def _find_separator(lines: list[str]) -> str | None:
    """Of those that split the rows, the one that leaves the fewest cells looking badly split."""
    badness = {}
    for separator in _SEPARATORS:
        try:
            rows = [row.cells for row in Dialect(separator).rows(lines)]
        except csv.Error:  # A long row, taken as one cell.
            continue
        if rows and median_low(map(len, rows)) > 1:
            badness[separator] = fmean(bool(_BADLY_SPLIT.search(cell)) for row in rows for cell in row)
    return min(badness, key=lambda separator: round(badness[separator], 1), default=";")


def _is_one_column_with_decimal_commas(lines: list[str]) -> bool:
    """Rows such as 12,5 may as well be two columns of whole numbers."""
    cells = [line.strip() for line in lines]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    with_comma = [cell for cell in numbers if "," in cell]
    if 2 * len(with_comma) <= len(numbers) or 2 * len(numbers) <= len(cells[-TYPICAL_ROWS:]):
        return False
    first = cells.index(numbers[0])
    if any(re.fullmatch(r"[-+\d]+,[-+]\d+", cell) for cell in cells[first:]):
        return False
    if first:
        return len(next(csv.reader([cells[first - 1]]))) == 1
    if any(re.search(r"^-0,|,0\d", cell) for cell in with_comma):
        return True
    if len(with_comma) == len(numbers) and _counts_up([cell.split(",")[0] for cell in with_comma]):
        return False
    raise ContentError(
        f"{with_comma[0]!r} may be one number with a decimal comma or two whole numbers; "
        "add a header row that names the columns"
    )


def _counts_up(cells: list[str]) -> bool:
    return len(cells) > 2 and cells[1:] == [str(int(cell or 0) + 1) for cell in cells[:-1]]


def _has_decimal_commas(rows: list[list[str]], separator: str | None) -> bool:
    numbers = [cell for row in rows for cell in row if _NUMBER.fullmatch(cell)]
    with_comma = [cell for cell in numbers if "," in cell]
    if len(with_comma) <= sum("." in cell for cell in numbers):
        return False
    may_be_grouped = separator == "," or (separator != ";" and len(with_comma) < len(numbers))
    if may_be_grouped and all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)):
        raise ContentError(
            f"the comma in {with_comma[0]!r} may mark decimals or thousands; "
            "save the file with decimal points and no thousands separators"
        )
    return True
