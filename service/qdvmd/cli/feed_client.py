"""How `qdvmd feed` sends: in numbered chunks, which it keeps and repeats while the service is away."""

import http.client
import json
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

import click
import numpy as np

from qdvmd.cli.feed_sources import Piece, Point
from qdvmd.errors import InputError, QdvmdError

MAX_HELD_BYTES = 64 * 2**20

_PIECE_BYTES = 256  # what a piece costs beside its samples
_CHUNK_BYTES = 2**19
_CHUNK_S = 30.0  # over which the stream's clock slews by less than the service takes for a gap
_GATHER_S = 0.1
_TIMEOUT_S = 60
_RETRY_S = 1.0
_PATIENCE_AFTER_THE_END_S = 30.0


class _AwayError(QdvmdError):
    """The service may well answer the next time."""


class PointClient:
    def __init__(self, url: str, token: str | None, asset: str, point: str) -> None:
        try:
            parts = urlsplit(url)
            kind = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}[parts.scheme]
            self._connection = kind(parts.hostname or "", parts.port, timeout=_TIMEOUT_S)
        except (KeyError, ValueError, http.client.InvalidURL):
            raise InputError("--url", f"expected http://HOST:PORT or https://HOST, got {url!r}") from None
        self._url = url
        self._headers = {"Content-Type": "application/octet-stream"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._asset_path = f"{parts.path.rstrip('/')}/v1/assets/{quote(asset, safe='')}"
        self._point_name = point

    def __enter__(self) -> Self:
        points = self._ask("GET", self._asset_path)["declaration"]["points"]
        if (declared := points.get(self._point_name)) is None:
            raise InputError("POINT", f"expected one of {', '.join(points)}, got {self._point_name!r}")
        self.point = Point(declared["sample_rate_hz"], declared["axes"], declared["unit"])
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def send(self, samples: bytes, **options: float | None) -> str:
        """Returns the point's state."""
        query = urlencode({name: value for name, value in options.items() if value is not None})
        path = f"{self._asset_path}/points/{self._point_name}/samples?{query}"
        return str(self._ask("POST", path, samples)["state"])

    def summary(self) -> str:
        points = self._ask("GET", self._asset_path)["points"]
        return next((f"{p['state']}: {p['summary']}" for p in points if p["name"] == self._point_name), "")

    def _ask(self, method: str, path: str, body: bytes | None = None) -> Any:
        try:
            self._connection.request(method, path, body, self._headers)
            response = self._connection.getresponse()
            text = response.read()
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            raise _AwayError(f"{self._url} does not answer: {error}") from None
        if response.status in (408, 502, 503, 504):
            raise _AwayError(f"{self._url} answers {response.status} {response.reason}")
        try:
            reply = json.loads(text)
            if response.status == 200:
                return reply
            field, cause, detail = reply["field"], reply["cause"], reply["detail"]
        except (KeyError, TypeError, ValueError):
            raise InputError("--url", f"{self._url} is no qdvmd: it answers {response.status}") from None
        raise InputError(field, detail.removeprefix(f"{field}: "), cause=cause)


class _Backlog:
    """Reads ahead in a thread, so that a converter's pipe never fills while the service restarts."""

    def __init__(self, pieces: Iterator[Piece], is_live: bool) -> None:
        self._is_live = is_live
        self.is_stuck = False
        """While set, a full backlog of a live input drops new pieces; otherwise the reader waits."""
        self.ended_s: float | None = None
        self._pieces: deque[Piece] = deque()
        self._held_bytes = 0
        self._error: Exception | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._read, args=(pieces,), daemon=True).start()

    def take(self, sample_rate_hz: float) -> list[Piece]:
        """Pieces that follow one another; none at the end of the input."""
        taken: list[Piece] = []
        with self._changed:
            self._changed.wait_for(lambda: self._pieces or self.ended_s)
            self._changed.wait_for(lambda: self._held_bytes >= _CHUNK_BYTES or self.ended_s, _GATHER_S)
            size_bytes = samples = 0
            while self._pieces and size_bytes < _CHUNK_BYTES and samples < _CHUNK_S * sample_rate_hz:
                if taken and self._pieces[0].after_gap:
                    break
                taken.append(self._pieces.popleft())
                size_bytes += taken[-1].samples.nbytes + _PIECE_BYTES
                samples += taken[-1].samples.shape[1]
            self._held_bytes -= size_bytes
            self._changed.notify_all()
        if not taken and self._error:
            raise self._error
        return taken

    def _read(self, pieces: Iterator[Piece]) -> None:
        dropped = False
        try:
            for piece in pieces:
                with self._changed:
                    while self._held_bytes >= MAX_HELD_BYTES and not (self.is_stuck and self._is_live):
                        self._changed.wait(_RETRY_S)
                    if self._held_bytes >= MAX_HELD_BYTES:
                        dropped = True
                        continue
                    self._pieces.append(replace(piece, after_gap=True) if dropped else piece)
                    self._held_bytes += piece.samples.nbytes + _PIECE_BYTES
                    dropped = False
                    self._changed.notify_all()
        except Exception as error:
            self._error = error
        with self._changed:
            self.ended_s = time.monotonic()
            self._changed.notify_all()


def forward(pieces: Iterator[Piece], client: PointClient, sensitivity: float, rpm: float | None, is_live: bool) -> None:
    backlog, rate_hz = _Backlog(pieces, is_live), client.point.sample_rate_hz
    sequence = sent_samples = 0
    state = None
    while taken := backlog.take(rate_hz):
        sequence += 1 + taken[0].after_gap  # a missing number is a gap
        with np.errstate(over="ignore", invalid="ignore"):  # the service names what is not finite
            samples = (np.hstack([piece.samples for piece in taken]) / sensitivity).astype("<f4")
        now = _send_patiently(client, backlog, samples.tobytes(), time_s=taken[0].time_s, sequence=sequence, rpm=rpm)
        sent_samples += samples.shape[1]
        if now != state:
            state = now
            click.echo(f"{sent_samples / rate_hz:.1f} s: {state}")
    if not sent_samples:
        raise InputError("standard input", "held no samples")
    click.echo(f"Sent {sent_samples / rate_hz:.1f} s. It is now {client.summary()}")


def _send_patiently(client: PointClient, backlog: _Backlog, samples: bytes, **options: float | None) -> str:
    """Sending again is safe: the service drops a repeat."""
    began_s, failures = time.monotonic(), 0
    while True:
        try:
            state = client.send(samples, **options)
        except _AwayError as error:
            if backlog.ended_s and time.monotonic() - max(backlog.ended_s, began_s) > _PATIENCE_AFTER_THE_END_S:
                raise
            failures += 1
            if failures == 2:  # once is only a connection that was closed for being idle
                click.echo(f"{error}; trying again", err=True)
            backlog.is_stuck = failures > 1
            time.sleep(_RETRY_S if backlog.is_stuck else 0)
        else:
            backlog.is_stuck = False
            return state
