"""How far a job is, on the last line of a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import click

_REDRAW_EVERY_S = 0.1
_BAR_COLUMNS = 30
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """Silent unless stderr is a terminal. Unlike click's bar, it makes way for rows of output."""

    def __init__(self, files: int) -> None:
        self._files = files
        self._done = 0.0
        self._is_shown = sys.stderr.isatty()
        self._started_s = self._drawn_s = time.monotonic()
        self._lock = threading.Lock()

    def advance(self, files: float) -> None:
        with self._lock:
            self._done += files
            if time.monotonic() - self._drawn_s > _REDRAW_EVERY_S:
                self._draw()

    @contextmanager
    def cleared(self) -> Iterator[None]:
        with self._lock:
            self._write(_CLEAR_LINE)
            yield
            self._draw()

    def close(self) -> None:
        with self._lock:
            self._write(_CLEAR_LINE)
            self._is_shown = False

    def _draw(self) -> None:
        self._drawn_s = time.monotonic()
        if share := min(self._done / self._files, 1.0):
            bar = ("#" * round(share * _BAR_COLUMNS)).ljust(_BAR_COLUMNS, "-")
            left = timedelta(seconds=round((self._drawn_s - self._started_s) * (1 - share) / share))
            self._write(f"{_CLEAR_LINE}[{bar}] {share:.0%} of {self._files} file(s), {left} left")

    def _write(self, text: str) -> None:
        if self._is_shown:
            click.echo(text, nl=False, err=True)
