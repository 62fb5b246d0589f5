"""What every request passes first: the access check, the limits on its body, and a bounded queue."""

import asyncio
import zlib
from collections.abc import Mapping
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qdvmd.api.access import Access
from qdvmd.api.metrics import Metrics
from qdvmd.api.problems import problem_response
from qdvmd.errors import InputError

MIB = 2**20
MAX_SIGNAL_BYTES = 64 * MIB
MAX_UPLOAD_BYTES = 160 * MIB
MAX_SETTINGS_BYTES = MIB
MAX_QUEUED_REQUESTS = 256
MAX_QUEUED_BYTES = 192 * MIB

UPLOAD_PATH = "/v1/recordings"
_SIGNAL_PATH_ENDS = ("/diagnose", "/explain", "/infer", "/samples")
_WINDOW_BYTES = 64 * 1024  # bodies this small get in even while long ones fill the queue
_ZLIB_FORMAT = {b"gzip": 16 + zlib.MAX_WBITS, b"deflate": zlib.MAX_WBITS}
_INFLATE_STEP_BYTES = 256 * 1024


class Gate:
    """Leaves the whole, inflated body in `scope["body"]`, and the headers by name in `scope["header_of"]`.

    A POST to one of the `shortcuts` goes straight to its endpoint, past the framework's layers and its router.
    """

    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics, shortcuts: Mapping[str, ASGIApp]) -> None:
        self._app = app
        self._shortcuts = shortcuts
        self._access = access
        self._metrics = metrics
        self._queued_requests = 0
        self._queued_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["arrived_s"] = perf_counter()
        headers = scope["header_of"] = dict(scope["headers"])
        body = scope["body"] = bytearray()
        try:
            self._access.check(scope["method"], scope["path"], headers)
            if scope["method"] in ("GET", "HEAD"):  # probes and scrapes never queue
                return await self._app(scope, receive, send)
            await self._read(body, receive, headers, _limit_bytes(scope["path"]))
            await self._admit(scope, receive, send)
        except InputError as error:
            self._metrics.count_error(error.cause)
            await problem_response(error, scope["path"])(scope, receive, send)
        finally:
            self._queued_bytes -= len(body)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._queued_requests >= MAX_QUEUED_REQUESTS:
            raise _overloaded()
        unread = True

        async def replay() -> Message:
            nonlocal unread
            if not unread:
                return await receive()
            unread = False
            return {"type": "http.request", "body": bytes(scope["body"])}

        app = self._shortcuts.get(scope["path"], self._app) if scope["method"] == "POST" else self._app
        self._queued_requests += 1
        try:
            await app(scope, replay, send)
        finally:
            self._queued_requests -= 1

    async def _read(self, body: bytearray, receive: Receive, headers: Mapping[bytes, bytes], limit_bytes: int) -> None:
        """An oversized body is refused from its header where there is one, and in any case as it grows."""
        self._make_room(int(headers.get(b"content-length", 0)), 0, limit_bytes)
        inflater = _inflater(headers.get(b"content-encoding"))
        received_bytes, more = 0, True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise InputError("body", "the connection closed before its end", cause="torn_body")
            chunk, more = message.get("body", b""), message.get("more_body", False)
            received_bytes += len(chunk)
            if inflater is None:
                self._keep(body, chunk, limit_bytes)
                continue
            self._make_room(0, received_bytes, limit_bytes)
            while piece := _inflate(inflater, chunk):
                self._keep(body, piece, limit_bytes)
                chunk = inflater.unconsumed_tail
                await asyncio.sleep(0)  # a few kilobytes can inflate for longer than a probe should wait
        if inflater and (not inflater.eof or inflater.unused_data):
            raise InputError("body", "expected one whole compressed stream", cause="torn_body")

    def _keep(self, body: bytearray, piece: bytes, limit_bytes: int) -> None:
        self._make_room(len(piece), len(body), limit_bytes)
        body += piece
        self._queued_bytes += len(piece)

    def _make_room(self, more_bytes: int, held_bytes: int, limit_bytes: int) -> None:
        size_bytes = held_bytes + more_bytes
        if size_bytes > limit_bytes:
            problem = f"expected at most {limit_bytes // MIB} MiB, inflated; send a long signal in parts"
            raise InputError("body", problem, cause="too_large")
        if size_bytes > _WINDOW_BYTES and self._queued_bytes + more_bytes > MAX_QUEUED_BYTES:
            raise _overloaded()


def _limit_bytes(path: str) -> int:
    if path.endswith(_SIGNAL_PATH_ENDS):
        return MAX_SIGNAL_BYTES
    return MAX_UPLOAD_BYTES if path == UPLOAD_PATH else MAX_SETTINGS_BYTES


def _inflater(encoding: bytes | None) -> "zlib._Decompress | None":
    if encoding is None or encoding.lower() == b"identity":
        return None
    if encoding.lower() not in _ZLIB_FORMAT:
        raise InputError("Content-Encoding", "expected gzip, deflate or none", cause="unsupported_encoding")
    return zlib.decompressobj(_ZLIB_FORMAT[encoding.lower()])


def _inflate(inflater: "zlib._Decompress", chunk: bytes) -> bytes:
    try:
        return inflater.decompress(chunk, _INFLATE_STEP_BYTES)
    except zlib.error as error:
        raise InputError("body", f"does not match its Content-Encoding: {error}", cause="torn_body") from None


def _overloaded() -> InputError:
    return InputError("service", "its queue is full; try again shortly", cause="overloaded")
