"""The application on a socket: uvicorn, with a limit on slow clients and a signal to reload."""

import asyncio
import gc
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 1024
MAX_SILENCE_S = 10.0
MIN_BYTES_PER_S = 8 * 1024
KEEP_ALIVE_S = 75
SHUTDOWN_S = 30

# By default a thread that wants the GIL waits 5 ms for it, which is as long as twenty windows take.
_GIL_SWITCH_S = 5e-5
_ACCEPT_EVERY_S = 0.1


def run_server(app: FastAPI, host: str, port: int) -> None:
    """Until SIGTERM or SIGINT, after which accepted requests are finished. SIGHUP reloads the models."""
    if hasattr(signal, "SIGHUP"):
        reload = app.state.service.models.reload
        signal.signal(signal.SIGHUP, lambda *_: threading.Thread(target=reload, daemon=True).start())
    # uvicorn raises the signal again once it has stopped, and the default action would skip our own clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    sys.setswitchinterval(_GIL_SWITCH_S)
    gc.freeze()  # a full collection would otherwise walk every import, in the middle of a request
    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        http=PatientProtocol,
        ws="none",
        log_config=None,
        access_log=False,  # a line for each request would cost more than its diagnosis; the metrics count them
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=SHUTDOWN_S,
    )
    with suppress(KeyboardInterrupt):
        EagerServer(config).run()


class EagerServer(uvicorn.Server):
    """uvloop accepts one connection a turn, so in overload a probe would queue for minutes. This takes them all."""

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._accepting = [
            asyncio.create_task(self._accept_from(socket.socket(fileno=socket.dup(listener.fileno()))))
            for server in self.servers
            for listener in server.sockets
        ]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for task in self._accepting:
            task.cancel()
        await asyncio.gather(*self._accepting, return_exceptions=True)
        await super().shutdown(sockets)

    async def _accept_from(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        make_protocol = partial(PatientProtocol, self.config, self.server_state, self.lifespan.state)
        with listener:
            listener.setblocking(False)
            while True:
                await asyncio.sleep(_ACCEPT_EVERY_S)
                waiting = []
                with suppress(OSError):  # none is left, or no file descriptor is
                    while True:
                        waiting.append(listener.accept()[0])
                adoptions = (loop.connect_accepted_socket(make_protocol, connection) for connection in waiting)
                await asyncio.gather(*adoptions, return_exceptions=True)


class PatientProtocol(HttpToolsProtocol):
    """uvicorn alone would wait for ever on a request that trickles or stops, and take headers of any size."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._in_head = True
        self._request_bytes = self._unsent_bytes = 0
        self._heard_s = self.loop.time()
        self._began_s: float | None = self._heard_s
        self._watchdog = self.loop.call_later(MAX_SILENCE_S, self._check_pace)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watchdog.cancel()
        super().connection_lost(exc)

    def data_received(self, data: Any) -> None:  # bytes, or from later uvicorns a memoryview
        self._heard_s = self.loop.time()
        self._began_s = self._began_s or self._heard_s
        self._request_bytes += len(data)
        super().data_received(data)
        if self._in_head and self._request_bytes > MAX_HEAD_BYTES:
            self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)

    def on_headers_complete(self) -> None:
        self._in_head = False
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_head, self._request_bytes, self._began_s = True, 0, None
        super().on_message_complete()

    def _check_pace(self) -> None:
        now_s, unsent_bytes = self.loop.time(), self.transport.get_write_buffer_size()
        if unsent_bytes and unsent_bytes == self._unsent_bytes:
            self.transport.abort()
            return
        self._unsent_bytes = unsent_bytes
        if self._began_s is not None and not self.flow.read_paused:
            allowed_s = MAX_SILENCE_S + self._request_bytes / MIN_BYTES_PER_S
            if now_s - self._heard_s >= MAX_SILENCE_S or now_s - self._began_s >= allowed_s:
                self._refuse(HTTPStatus.REQUEST_TIMEOUT)
        self._watchdog = self.loop.call_later(MAX_SILENCE_S / 4, self._check_pace)

    def _refuse(self, status: HTTPStatus) -> None:
        if not self.transport.is_closing():
            head = f"HTTP/1.1 {status.value} {status.phrase}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
            self.transport.write(head.encode())
            self.transport.close()
