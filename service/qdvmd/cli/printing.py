"""Verdicts for a person, for a program, or for a spreadsheet."""

import csv
import io
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import click
import orjson

from qdvmd.diagnosis import Verdict

_NOTE_COLUMNS = 100
_FORMULA_STARTS = ("=", "+", "-", "@")


class Printer(Protocol):
    def print(self, file: Path, verdict: Verdict, row: int | None) -> None:
        """`row` counts from 1, where the verdict is on one row of a table."""

    def print_problem(self, file: Path, problem: str) -> None:
        click.echo(printable(f"Error: {click.format_filename(file)}: {problem}"), err=True)


class JsonLines(Printer):
    def print(self, file: Path, verdict: Verdict, row: int | None) -> None:
        where = {"file": click.format_filename(file)} | ({"row": row} if row else {})
        click.echo(orjson.dumps(where | vars(verdict), option=orjson.OPT_SERIALIZE_NUMPY))


class Spreadsheet(Printer):
    """A file that fails has a row too, so that none goes missing unseen."""

    def __init__(self, outcomes: Sequence[str], has_rows: bool) -> None:
        self._columns = [
            *("file", *["row"] * has_rows, "fault", "confidence", "windows"),
            *(f"windows_{outcome}" for outcome in outcomes),
            *("envelope_fault", "velocity_rms_mm_s", "zone", "remarks", "error"),
            *("sample_rate_hz", "model", "model_hash"),
        ]
        self._no_windows = dict.fromkeys(outcomes, 0)
        self._write({name: name for name in self._columns})

    def print(self, file: Path, verdict: Verdict, row: int | None) -> None:
        counts = self._no_windows | verdict.window_counts
        self._write(
            vars(verdict)
            | {f"windows_{outcome}": count for outcome, count in counts.items()}
            | (vars(verdict.severity) if verdict.severity else {})
            | {"envelope_fault": verdict.envelope and verdict.envelope.fault}
            | {"file": click.format_filename(file), "row": row, "remarks": " ".join(_remarks(verdict))}
        )

    def print_problem(self, file: Path, problem: str) -> None:
        super().print_problem(file, problem)
        self._write({"file": click.format_filename(file), "error": problem})

    def _write(self, cells: dict[str, object]) -> None:
        line = io.StringIO()
        writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(_as_plain_text(cells.get(name)) for name in self._columns)
        click.echo(line.getvalue(), nl=False)


class ReadableTable(Printer):
    """A row a file, printed as it is done, with any remarks indented under it."""

    def __init__(self, files: Sequence[Path], outcomes: Sequence[str], *, counts_rows: bool, has_rows: bool) -> None:
        self._file_width = max(len("file"), *(len(_label(file, 999_999 * has_rows)) for file in files))
        self._fault_width = max(len("outer_race (envelope)"), *map(len, outcomes))
        self._counted = "rows" if counts_rows else "windows"
        self._has_header = False

    def print(self, file: Path, verdict: Verdict, row: int | None) -> None:
        if not self._has_header:
            self._row("file", "fault", "confidence", self._counted)
            self._has_header = True
        fault = verdict.fault
        confidence = "-" if verdict.confidence is None else f"{min(verdict.confidence, 0.999):.1%}"
        has_no_majority = "changes" in verdict.warnings and (verdict.confidence or 1) < 0.5
        if "rows" in verdict.warnings or has_no_majority:
            fault, confidence = "(several)", "-"
        elif verdict.confidence is None and verdict.envelope and verdict.envelope.fault:
            fault = f"{verdict.envelope.fault} (envelope)"
        counts = sorted(verdict.window_counts.items(), key=lambda item: -item[1])
        self._row(_label(file, row), fault, confidence, ", ".join(f"{n} {outcome}" for outcome, n in counts) or "-")
        for remark in _remarks(verdict):
            click.echo(textwrap.fill(printable(remark), _NOTE_COLUMNS, initial_indent="  ", subsequent_indent="    "))

    def _row(self, file: str, fault: str, confidence: str, windows: str) -> None:
        click.echo(printable(f"{file:{self._file_width}}  {fault:{self._fault_width}}  {confidence:>10}  {windows}"))


def printable(text: str) -> str:
    """A file's name or a class's may hold codes that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _label(file: Path, row: int | None) -> str:
    return printable(click.format_filename(file)) + (f" row {row}" if row else "")


def _as_plain_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _remarks(verdict: Verdict) -> Iterator[str]:
    """Physical evidence comes first: it is what remains when the model has no class."""
    if verdict.envelope:
        yield f"Envelope: {verdict.envelope.summary}"
    if verdict.severity:
        yield f"Severity: {verdict.severity.summary}"
    if verdict.reason:
        yield f"Model: {verdict.fault}. {verdict.reason}"
    for warning in verdict.warnings.values():
        yield f"Warning: {warning}"
