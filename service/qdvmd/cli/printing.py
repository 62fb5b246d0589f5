"""Verdicts for a person, or for a program."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import orjson

from qdvmd.diagnosis import Verdict

_NOTE_COLUMNS = 100


class JsonLines:
    def print(self, file: Path, verdict: Verdict) -> None:
        click.echo(orjson.dumps({"file": click.format_filename(file)} | vars(verdict)))


class ReadableTable:
    """A row a file, printed as it is done, with any remarks indented under it."""

    def __init__(self, files: Sequence[Path], outcomes: Sequence[str]) -> None:
        self._file_width = max(len("file"), *(len(str(file)) for file in files))
        self._fault_width = max(len("outer_race (envelope)"), *map(len, outcomes))
        self._has_header = False

    def print(self, file: Path, verdict: Verdict) -> None:
        if not self._has_header:
            self._row("file", "fault", "confidence", "windows")
            self._has_header = True
        fault = verdict.fault
        if verdict.confidence is None and verdict.envelope and verdict.envelope.fault:
            fault = f"{verdict.envelope.fault} (envelope)"
        confidence = "-" if verdict.confidence is None else f"{min(verdict.confidence, 0.999):.1%}"
        counts = sorted(verdict.window_counts.items(), key=lambda item: -item[1])
        windows = ", ".join(f"{count} {outcome}" for outcome, count in counts) or "-"
        self._row(click.format_filename(file), fault, confidence, windows)
        for remark in _remarks(verdict):
            click.echo(textwrap.fill(remark, _NOTE_COLUMNS, initial_indent="  ", subsequent_indent="    "))

    def _row(self, file: str, fault: str, confidence: str, windows: str) -> None:
        click.echo(f"{file:{self._file_width}}  {fault:{self._fault_width}}  {confidence:>10}  {windows}")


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
