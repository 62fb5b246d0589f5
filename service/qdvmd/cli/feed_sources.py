"""What `qdvmd feed` reads: a live stream of text or numbers, or a recording."""

import math
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from qdvmd.dsp.samples import Floats
from qdvmd.errors import InputError, RecordingError

_READ_BYTES = 256 * 1024
_LONGEST_LINE_BYTES = 4096
_MOST_BAD_LINES = 50
_PAUSE_S = 2.0
_CLOCK_SLEW = 1e-3  # ten times what a converter's crystal drifts by
_MOST_SLEW_S = 0.03  # in one piece, however long; the service takes a larger step for a gap
_FILE_PIECE_S = 0.25
_SEPARATOR = re.compile(rb"\s*[,;]\s*|\s+")


@dataclass(frozen=True)
class Point:
    sample_rate_hz: float
    axes: list[str]
    unit: str | None


@dataclass(frozen=True, eq=False)
class Piece:
    samples: Floats
    """(axes, n)"""
    time_s: float
    after_gap: bool = False


def pieces_of_stream(descriptor: int, encoding: str, point: Point, start_s: float | None) -> Iterator[Piece]:
    """Timed by counting samples. Without `start_s` that count follows the clock, and a pause is a gap."""
    blocks = iter(lambda: os.read(descriptor, _READ_BYTES), b"")
    axes = len(point.axes)
    next_s, after_gap = start_s, False
    for samples in _text(blocks, axes) if encoding == "text" else _binary(blocks, encoding, axes):
        if samples is None:
            after_gap = True
            continue
        duration_s = samples.shape[1] / point.sample_rate_hz
        by_clock_s = time.time() - duration_s
        if next_s is None or (start_s is None and by_clock_s - next_s > _PAUSE_S):
            next_s, after_gap = by_clock_s, True
        yield Piece(samples, next_s, after_gap)
        most_s = min(_CLOCK_SLEW * duration_s, _MOST_SLEW_S) if start_s is None else 0
        next_s, after_gap = next_s + duration_s + math.copysign(most_s, by_clock_s - next_s), False


def pieces_of_file(
    file: Path,
    channels: Sequence[str],
    point: Point,
    start_s: float | None,
    real_time: bool,
    is_rescaled: bool,
) -> Iterator[Piece]:
    from qdvmd.recordings import open_recording

    rate_hz = point.sample_rate_hz
    recording = open_recording(file, channels=channels, channel_count=len(point.axes), sample_rate_hz=rate_hz)
    for unit in () if is_rescaled else (channel.unit for channel in recording.channels):
        if unit and point.unit and not _is_same_unit(unit, point.unit):
            raise RecordingError(file, f"is in {unit}, but the point in {point.unit}; give --sensitivity")
    if recording.filled_samples:
        click.echo(f"{recording.filled_samples} missing sample(s) are filled from their neighbours", err=True)
    length, step, began_s = recording.length, math.ceil(_FILE_PIECE_S * rate_hz), time.time()
    if start_s is None:
        start_s = began_s if real_time else began_s - length / rate_hz
    for first in range(0, length, step):
        if real_time:
            time.sleep(max(began_s + min(first + step, length) / rate_hz - time.time(), 0))
        yield Piece(recording.read(first, first + step), start_s + first / rate_hz)


def _is_same_unit(first: str, second: str) -> bool:
    """However each is spelt, the same numbers in the same unit give the same velocity."""
    from qdvmd.dsp.severity import assess_severity, is_vibration_unit

    tone = np.sin(np.arange(100))
    velocities = {
        is_vibration_unit(unit) and assess_severity(tone, 1000, unit).velocity_rms_mm_s for unit in (first, second)
    }
    return len(velocities) == 1


def _binary(blocks: Iterator[bytes], encoding: str, axes: int) -> Iterator[Floats | None]:
    width, rest = int(encoding[-2:]) // 8, b""
    for block in blocks:
        held = rest + block
        whole = len(held) - len(held) % (width * axes)
        rest = held[whole:]
        if encoding == "int24":  # in the top of an int32, so that the sign comes along
            padded = np.pad(np.frombuffer(held, np.uint8, whole).reshape(-1, 3), ((0, 0), (1, 0)))
            values = padded.view("<i4") >> 8
        else:
            values = np.frombuffer(held[:whole], f"<{encoding[0]}{width}")
        if whole:
            yield values.reshape(-1, axes).T.astype(np.float64)
    if rest:
        problem = f"ends {len(rest)} byte(s) into a sample of {axes} x {encoding}; check --format and the axes"
        raise InputError("standard input", problem)


def _text(blocks: Iterator[bytes], axes: int) -> Iterator[Floats | None]:
    """A header is passed over. A bad line after it, as a serial link gives now and then, is a gap: None."""
    number = bad_lines = 0
    has_begun, problem = False, ""
    for lines in _lines(blocks):
        rows: list[list[float]] = []
        for line in lines:
            number += 1
            if not (line := line.removeprefix(b"\xef\xbb\xbf").strip()):
                continue
            if row := _numbers(line, axes):
                rows.append(row)
                has_begun, bad_lines = True, 0
                continue
            got = line[:60].decode(errors="replace")
            problem = f"line {number}: expected {axes} finite number(s), one for each axis, got {got!r}"
            bad_lines += 1
            if bad_lines >= _MOST_BAD_LINES:
                raise InputError("standard input", problem)
            if has_begun:
                click.echo(f"Skipped as a gap: {problem}", err=True)
                yield from (np.array(rows).T, None) if rows else (None,)
                rows = []
        if rows:
            yield np.array(rows).T
    if problem and not has_begun:
        raise InputError("standard input", problem)


def _lines(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    rest = b""
    for block in blocks:
        *lines, rest = (rest + block).split(b"\n")
        if len(rest) > _LONGEST_LINE_BYTES:
            raise InputError("standard input", "expected a line for each sample; for binary, give --format")
        yield lines
    yield [rest]


def _numbers(line: bytes, axes: int) -> list[float] | None:
    if b";" in line or (b"\t" in line and b",\t" not in line):  # only then is a comma surely a decimal one
        line = line.replace(b",", b".")
    try:
        numbers = [float(cell.strip(b'"')) for cell in _SEPARATOR.split(line.rstrip(b",;"))]
    except ValueError:
        return None
    return numbers if len(numbers) == axes and math.isfinite(sum(numbers)) else None
