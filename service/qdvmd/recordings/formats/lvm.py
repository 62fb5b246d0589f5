"""LabVIEW's measurement text: a file header, then segments of tagged lines above delimited rows.

The rows go through the shared block parser, since the lvm_read package converts cell by cell and
takes a damaged number for a gap.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from qdvmd.recordings.channels import Channel, channels_among
from qdvmd.recordings.clock import seconds_of_stamps
from qdvmd.recordings.columns import Column
from qdvmd.recordings.delimited import blocks_of_lines, open_text
from qdvmd.recordings.delimited.body import read_body
from qdvmd.recordings.delimited.dialect import Dialect
from qdvmd.recordings.delimited.layout import Field, Layout
from qdvmd.recordings.formats import text as plain_text
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.rates import UNSET_LABVIEW_STEP_S, StatedRate, rate_from_step
from qdvmd.recordings.series import Spool, Values, blocks

_SIGNATURE = "LabVIEW Measurement"
_TIME_HEADING = "X_Value"
_HEADINGS_LINE = re.compile(rf"\n{_TIME_HEADING}(.)[^\n]*")
_SEGMENT_START = re.compile(r"^(?=Channels[\t,;])", re.MULTILINE)
_MAX_SEGMENT_SLIP_STEPS = 2


@dataclass(frozen=True)
class _Segment:
    channels: list[Channel[Values]]
    tags: dict[str, list[str]]
    """Each tag's cells, which stand above the columns that they describe."""


class _Run:
    """Segments that follow on from each other, as one recording."""

    def __init__(self, first: _Segment) -> None:
        self._described = [replace(channel, values=np.empty(0)) for channel in first.channels]
        self._spool = Spool(len(first.channels))

    def append(self, segment: _Segment) -> None:
        for parts in zip(*(blocks(channel.values) for channel in segment.channels), strict=True):
            self._spool.append([part for _, part in parts])

    def channels(self, prefix: str) -> list[Channel[Values]]:
        return [
            Channel(prefix + channel.name, self._spool.series(position), channel.unit, channel.rates)
            for position, channel in enumerate(self._described)
        ]


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    limit.check_text(path.stat().st_size)
    runs: list[_Run] = []
    samples, previous = 0, None
    with open_text(path) as file:
        if not file.readline().startswith(_SIGNATURE):  # Saved with the "no headers" option.
            return plain_text.read(path, limit)
        for segment in _segments(file, limit):
            samples += sum(len(channel.values) for channel in segment.channels)
            limit.check(samples)
            if not (previous and _follows_on(previous, segment)):
                runs.append(_Run(segment))
            runs[-1].append(segment)
            previous = segment
    if not runs:
        raise ContentError(f"is cut short: no {_TIME_HEADING} line starts the data")
    return [
        channel
        for number, run in enumerate(runs, start=1)
        for channel in run.channels(f"segment {number}/" if len(runs) > 1 else "")
    ]


def _segments(file: TextIO, limit: Limit) -> Iterator[_Segment]:
    for (number, first_line), pieces in groupby(_pieces(file), key=itemgetter(0)):
        texts = (text for _, text in pieces)
        head = "\n" + "".join(islice(texts, 2))  # The end of a block may cut through the header.
        headings = _HEADINGS_LINE.search(head)
        if headings is None:
            if number:
                raise ContentError(f"is cut short: the segment at line {first_line} has no {_TIME_HEADING} line")
            continue  # the file's own header
        separator, header, rows = headings[1], head[: headings.end()], head[headings.end() + 1 :]
        lines = ([cell.strip() for cell in line.split(separator)] for line in header.split("\n"))
        tags = {cells[0]: cells for cells in lines}
        dialect = Dialect(separator, decimal_comma=separator != "," and bool(re.search(r"\d,\d", rows[:200])))
        fields = [Field(name or None, None, not name.startswith("Comment")) for name in tags[_TIME_HEADING]]
        layout = Layout(dialect, first_line - 1 + header.count("\n"), fields, required_cells=2)
        yield _Segment(list(_channels(read_body(chain([rows], texts), layout, limit), tags)), tags)


def _pieces(file: TextIO) -> Iterator[tuple[tuple[int, int], str]]:
    """Blocks of lines, cut where a segment starts, each with its segment's number and first line."""
    line = 2  # after the signature
    segment = (0, line)
    for block in blocks_of_lines(file):
        for position, text in enumerate(_SEGMENT_START.split(block) if "Channels" in block else [block]):
            if position:
                segment = (segment[0] + 1, line)
            yield segment, text
            line += text.count("\n")


def _channels(columns: list[Column[Values]], tags: dict[str, list[str]]) -> Iterator[Channel[Values]]:
    times: list[Column[Values]] = []
    for position, column in enumerate(columns):
        if column.name.startswith(_TIME_HEADING):
            is_empty = all(np.isnan(part).all() for _, part in blocks(column.values))
            times = [] if is_empty else [Column("time", column.values, "s")]
        elif _tag(tags, "X_Dimension", position) != "Frequency":
            signal = replace(column, unit=_tag(tags, "Y_Unit_Label", position) or None)
            step = _tag(tags, "Delta_X", position)
            # With no step, the times merely count the rows.
            is_timed = not step or float(step) != UNSET_LABVIEW_STEP_S
            yield from (channels_among([*times, signal], _rates(step)) if is_timed else channels_among([signal]))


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
