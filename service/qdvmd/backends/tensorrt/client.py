"""The service's end of `worker.py`: starting it, talking to it, and giving up on it in time."""

import itertools
import json
import logging
import os
import platform
import signal
import socket
import struct
import subprocess
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qdvmd.backends import BackendError
from qdvmd.backends.tensorrt.host import unavailable
from qdvmd.bundle.schema import Precision

logger = logging.getLogger(__name__)

RUN_TIMEOUT_S = 0.5
LOAD_TIMEOUT_S = 120.0
BUILD_TIMEOUT_S = 1800.0
_EXIT_TIMEOUT_S = 3.0

_SCRIPT = Path(__file__).with_name("worker.py")
_REQUEST = struct.Struct("<cIII")
_REPLY = struct.Struct("<?I")

_DEFAULT_VARIABLES = {"OPENBLAS_NUM_THREADS": "1", "CUDA_MODULE_LOADING": "LAZY"}
if platform.machine() == "aarch64":
    _DEFAULT_VARIABLES["OPENBLAS_CORETYPE"] = "ARMV8"  # numpy 1.19.5 crashes on a Nano without it


class EngineError(BackendError):
    """One call failed. Unlike a worker that cannot start, another engine or a later try may work."""


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: str
    multiprocessors: int
    precisions: list[Precision]
    """Those that it runs natively, narrowest first."""
    architecture: str
    tensorrt: str
    cuda: str
    python: str


class Worker:
    """Any thread may `run` or `close`. All else starts a process if need be, and belongs to one thread.

    While others may `run`, that thread needs `exclusive`. `is_patient` suits callers with no CPU to turn to.
    """

    def __init__(self, python: str, *, is_patient: bool = False) -> None:
        self.python = python
        self.is_busy = False
        self._lock = threading.RLock()
        self._patience_s = self._run_timeout_s = LOAD_TIMEOUT_S if is_patient else RUN_TIMEOUT_S
        self._child: _Child | None = None
        self._slot_numbers = itertools.count()
        self._closed = False

    @property
    def is_running(self) -> bool:
        child = self._child
        return child is not None and child.is_alive()

    def holds(self, slot: int) -> bool:
        child = self._child
        return child is not None and slot in child.slots

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """For slow work. Others see `is_busy`, and the holder's own runs get time."""
        self.is_busy = True
        try:
            with self._lock:
                self._run_timeout_s = LOAD_TIMEOUT_S
                try:
                    yield
                finally:
                    self._run_timeout_s = self._patience_s
        finally:
            self.is_busy = False

    def start(self) -> Gpu:
        """Raises `BackendError`, with the cure, where TensorRT or the GPU cannot be used."""
        return self._started().gpu

    def build(self, network: bytes, layout: dict[str, Any]) -> bytes:
        return self._slow_call(b"B", 0, [json.dumps(layout).encode(), b"\n", network], BUILD_TIMEOUT_S)

    def load(self, plan: bytes, layout: dict[str, Any]) -> int:
        """Returns the engine's slot, which dies with the process."""
        slot = next(self._slot_numbers)
        self._slow_call(b"L", slot, [json.dumps(layout).encode(), b"\n", plan], LOAD_TIMEOUT_S)
        assert self._child
        self._child.slots.add(slot)
        return slot

    def unload(self, slot: int) -> None:
        if self._child and self.holds(slot):
            self._child.slots.discard(slot)
            with suppress(EngineError):  # a dead process holds nothing either
                self._child.call(b"U", slot, 0, [], LOAD_TIMEOUT_S)

    def run(self, slot: int, rows: int, inputs: Sequence[bytes | memoryview]) -> bytes:
        if not self._lock.acquire(timeout=self._patience_s):
            raise EngineError("the worker is busy")
        try:
            if not (self._child and self.holds(slot)):
                raise EngineError("the engine is no longer loaded")
            return self._child.call(b"R", slot, rows, inputs, self._run_timeout_s)
        finally:
            self._lock.release()

    def stop(self) -> str | None:
        """Returns why the process ended, if it had."""
        child, self._child = self._child, None
        return child.finish() if child else None

    def close(self) -> None:
        """For good, from any thread. A build that is under way is cut short."""
        self._closed = True
        while not self._lock.acquire(timeout=0.05):
            if child := self._child:
                child.abandon("was stopped")
        try:
            self.stop()
        finally:
            self._lock.release()

    def _started(self) -> "_Child":
        if self._child and self._child.is_alive():
            return self._child
        self.stop()
        if self._closed:
            raise BackendError("the service is stopping")
        try:
            child = self._child = _Child(self.python)
            child.gpu = Gpu(**json.loads(child.receive(LOAD_TIMEOUT_S)))
        except OSError as error:
            raise BackendError(f"cannot run {self.python}: {error.strerror}") from None
        except EngineError:
            raise unavailable(f"the worker {self.stop()}") from None
        return child

    def _slow_call(self, command: bytes, slot: int, parts: Sequence[bytes], timeout_s: float) -> bytes:
        child = self._started()
        try:
            return child.call(command, slot, 0, parts, timeout_s)
        except EngineError:
            if child.is_alive():
                raise
            raise EngineError(f"the worker {self.stop()}") from None


class _Child:
    """One life of the worker. After a broken or late reply it is never spoken to again."""

    gpu: Gpu

    def __init__(self, python: str) -> None:
        self.slots: set[int] = set()
        self._fault: str | None = None
        self._hung_up = False
        self._last_lines: deque[str] = deque(maxlen=4)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._process = subprocess.Popen(
                [python, "-u", str(_SCRIPT)],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=_DEFAULT_VARIABLES | os.environ,
                start_new_session=True,  # Ctrl-C is for the service, which then stops the worker
                errors="replace",
            )
            self._channel = ours.dup()
        self._replies = self._channel.makefile("rb")
        self._listener = threading.Thread(target=self._relay_output, name="tensorrt-log", daemon=True)
        self._listener.start()

    def is_alive(self) -> bool:
        return not (self._fault or self._hung_up) and self._process.poll() is None

    def call(
        self, command: bytes, slot: int, rows: int, parts: Sequence[bytes | memoryview], timeout_s: float
    ) -> bytes:
        header = _REQUEST.pack(command, slot, rows, sum(map(len, parts)))
        return self.receive(timeout_s, b"".join([header, *parts]))

    def receive(self, timeout_s: float, request: bytes = b"") -> bytes:
        try:
            if timeout_s != self._channel.gettimeout():
                self._channel.settimeout(timeout_s)
            if request:
                self._channel.sendall(request)
            success, size = _REPLY.unpack(self._read(_REPLY.size))
            payload = self._read(size)
        except TimeoutError:
            self.abandon(f"gave no answer in {timeout_s:g} s")
            raise EngineError(f"the worker {self._fault}") from None
        except (OSError, EOFError):
            self._hung_up = True
            self.slots.clear()
            raise EngineError("the worker has ended") from None
        except BaseException:  # such as Ctrl-C: the reply would go to the next caller
            self.abandon("was interrupted")
            raise
        if not success:
            raise EngineError(payload.decode(errors="replace"))
        return payload

    def abandon(self, fault: str) -> None:
        """Waits for nothing, since the event loop may be the caller."""
        self._fault = self._fault or fault
        self.slots.clear()
        self._process.kill()
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)

    def finish(self) -> str | None:
        """Hang up, which lets it free the GPU in order. Returns why it ended, unless by that."""
        was_alive = self.is_alive()
        self.slots.clear()
        self._replies.close()
        self._channel.close()
        for _ in range(2):  # one that is stuck in the driver outlives even SIGKILL
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_TIMEOUT_S)
            self._process.kill()
        self._listener.join(_EXIT_TIMEOUT_S)
        if was_alive:
            return None
        status = self._process.returncode or 0
        ending = f"died of {signal.strsignal(-status)}" if status < 0 else f"exited with status {status}"
        return ": ".join([self._fault or ending, *self._last_lines])

    def _read(self, size: int) -> bytes:
        content = self._replies.read(size)
        if len(content) < size:
            raise EOFError
        return content

    def _relay_output(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.strip() and not line.startswith((" ", "Traceback")):
                    self._last_lines.append(line.strip())
                    logger.info("TensorRT worker: %s", line.strip())
        self.slots.clear()  # its output ends when it does
