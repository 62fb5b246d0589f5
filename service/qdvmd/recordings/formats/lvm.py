"""LabVIEW's measurement text: a file header, then segments of tagged lines above delimited rows.

The rows go through the shared block parser, since the lvm_read package converts cell by cell and
takes a damaged number for a gap.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import numpy as np

from qdvmd.recordings.channels import Channel, channels_among
from qdvmd.recordings.clock import seconds_of_stamps
from qdvmd.recordings.columns import Column
from qdvmd.recordings.delimited import BLOCK_CHARACTERS, open_text
from qdvmd.recordings.delimited.body import read_body
from qdvmd.recordings.delimited.dialect import Dialect
from qdvmd.recordings.delimited.layout import Field, Layout
from qdvmd.recordings.formats import text as plain_text
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.rates import UNSET_LABVIEW_STEP_S, StatedRate, rate_from_step
from qdvmd.recordings.series import Values

_SIGNATURE = "LabVIEW Measurement"
_TIME_HEADING = "X_Value"
_HEADINGS_LINE = re.compile(rf"\n{_TIME_HEADING}(.)[^\n]*")
_MAX_SEGMENT_SLIP_STEPS = 2


@dataclass(frozen=True)
class _Segment:
    channels: list[Channel]
    tags: dict[str, list[str]]
    """Each tag's cells, which stand above the columns that they describe."""


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    limit.check_text(path.stat().st_size)
    with open_text(path) as file:
        if not file.readline().startswith(_SIGNATURE):  # Saved with the "no headers" option.
            return plain_text.read(path, limit)
        text = file.read()
    runs: list[list[_Segment]] = []
    samples = 0
    for segment in _segments(text, limit):
        samples += sum(len(channel.values) for channel in segment.channels)
        limit.check(samples)
        if runs and _follows_on(runs[-1][-1], segment):
            runs[-1].append(segment)
        else:
            runs.append([segment])
    return [
        replace(
            pieces[0],
            name=f"segment {number}/{pieces[0].name}" if len(runs) > 1 else pieces[0].name,
            values=np.concatenate([piece.values for piece in pieces]),
        )
        for number, run in enumerate(runs, start=1)
        for pieces in zip(*(segment.channels for segment in run), strict=True)
    ]


def _segments(text: str, limit: Limit) -> Iterator[_Segment]:
    first_headings = _HEADINGS_LINE.search(text)
    if first_headings is None:
        raise ContentError(f"is cut short: no {_TIME_HEADING} line starts the data")
    separator = first_headings[1]
    starts = [match.start() for match in re.finditer(f"\nChannels{re.escape(separator)}", text)] or [0]
    lines_above, counted_to = 2, 0  # The signature and the headings.
    for start, stop in pairwise([*starts, len(text)]):
        headings = _HEADINGS_LINE.search(text, start, stop)
        if headings is None:
            raise ContentError(f"is cut short: a segment has no {_TIME_HEADING} line")
        lines_above += text.count("\n", counted_to, headings.end())
        counted_to = headings.end()
        rows = (
            [cell.strip() for cell in line.split(separator)]
            for line in text[start : headings.end()].split("\n")
        )
        tags = {cells[0]: cells for cells in rows}
        first_rows = text[headings.end() : headings.end() + 200]
        dialect = Dialect(separator, decimal_comma=separator != "," and bool(re.search(r"\d,\d", first_rows)))
        fields = [Field(name or None, None, not name.startswith("Comment")) for name in tags[_TIME_HEADING]]
        layout = Layout(dialect, lines_above, fields, required_cells=2)
        columns = read_body(_blocks(text, headings.end() + 1, stop), layout, limit)
        yield _Segment(list(_channels([column.loaded() for column in columns], tags)), tags)


def _blocks(text: str, start: int, stop: int) -> Iterator[list[str]]:
    while start < stop:
        end = text.find("\n", start + BLOCK_CHARACTERS, stop) + 1 or stop
        yield text[start:end].splitlines(keepends=True)
        start = end


def _channels(columns: list[Column], tags: dict[str, list[str]]) -> Iterator[Channel]:
    times: list[Column] = []
    for position, column in enumerate(columns):
        if column.name.startswith(_TIME_HEADING):
            times = [] if np.isnan(column.values).all() else [Column("time", column.values, "s")]
        elif _tag(tags, "X_Dimension", position) != "Frequency":
            signal = replace(column, unit=_tag(tags, "Y_Unit_Label", position) or None)
            step = _tag(tags, "Delta_X", position)
            # With no step, the times merely count the rows.
            is_timed = not step or float(step) != UNSET_LABVIEW_STEP_S
            yield from (
                channels_among([*times, signal], _rates(step)) if is_timed else channels_among([signal])
            )


def _tag(tags: dict[str, list[str]], name: str, position: int) -> str:
    """Commas become points, as the tags that are read hold numbers or single words."""
    cells = tags.get(name, [])
    return cells[position].replace(",", ".") if position < len(cells) else ""


def _rates(step: str) -> list[StatedRate]:
    if not step or float(step) <= 0:
        return []
    last_place = 10.0 ** int(Decimal(step).as_tuple().exponent)
    return [rate_from_step(float(step), last_place / 2)]


def _follows_on(earlier: _Segment, later: _Segment) -> bool:
    """Whether the same channels go on where they stopped, by their offset or by the time of day."""
    names = [[channel.name for channel in segment.channels] for segment in (earlier, later)]
    steps, offsets, stamps = (
        [_tag(segment.tags, name, 1) for segment in (earlier, later)] for name in ("Delta_X", "X0", "Time")
    )
    if not (names[0] and names[0] == names[1] and steps[0] == steps[1] and earlier.channels[0].rates):
        return False
    rate, length = earlier.channels[0].rates[0], len(earlier.channels[0].values)
    elapsed_s = [float(offsets[1]) - float(offsets[0])] if all(offsets) else []
    elapsed_s += np.diff(seconds_of_stamps(np.array(stamps))[:]).tolist() if all(stamps) else []
    slip_steps = _MAX_SEGMENT_SLIP_STEPS + length * rate.rounding_hz / rate.hz
    return any(abs(seconds * rate.hz - length) <= slip_steps for seconds in elapsed_s)
