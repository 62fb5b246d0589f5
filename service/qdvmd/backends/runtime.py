"""The choice of back end that an operator made, for every model of one service."""

import logging
import os
import signal
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Literal

from qdvmd.backends import Backend, BackendError, NetworkInputs
from qdvmd.backends.selection import select_backend
from qdvmd.backends.tensorrt.host import find_python
from qdvmd.backends.tensorrt.supervisor import GpuOrCpu, Supervisor
from qdvmd.bundle import Bundle
from qdvmd.bundle.schema import Precision

logger = logging.getLogger(__name__)

BackendChoice = Literal["auto", "onnx", "tensorrt"]


class Runtime:
    """`onnx` starts no process. `tensorrt` raises `BackendError` at once where TensorRT is not installed."""

    def __init__(
        self, choice: BackendChoice = "onnx", precision: Precision | None = None, state: Path | None = None
    ) -> None:
        self._needs_gpu = choice == "tensorrt"
        self._precision = precision
        self._starting_thread = threading.current_thread()
        self._closed = threading.Event()
        self._failure: BaseException | None = None
        self._supervisor: Supervisor | None = None
        if choice != "onnx":
            try:
                self._supervisor = Supervisor(find_python(), precision, state, only_if_faster=choice == "auto")
            except BackendError as error:
                if self._needs_gpu:
                    raise
                logger.debug("%s", error)

    @property
    def worker_restarts(self) -> int:
        return self._supervisor.restarts if self._supervisor else 0

    @property
    def is_falling_back(self) -> bool:
        """Whether the CPU answers for a model that belongs on TensorRT, because the worker is down."""
        return self._supervisor is not None and self._supervisor.is_falling_back

    def open(self, bundle: Bundle, check_inputs: NetworkInputs) -> Backend:
        """A back end that has passed the bundle's checks. The CPU answers until an engine has too.

        Where `tensorrt` finds no such engine at the start, the service ends. A later model, opened from
        another thread, waits for its engine and raises instead, so a bad update leaves the old one serving.
        """
        cpu = select_backend(bundle, check_inputs, self._precision)
        if self._supervisor is None:
            return cpu
        model = self._supervisor.add(bundle, check_inputs, cpu)
        if self._needs_gpu and threading.current_thread() is not self._starting_thread:
            model.settled.result()
        else:
            model.settled.add_done_callback(self._heed)
        return model

    def release(self, backend: Backend) -> None:
        """Its model has been replaced. Calls already on their way are still answered."""
        if isinstance(backend, GpuOrCpu):
            backend.is_released = True

    def close(self) -> None:
        """The service is stopping. Raises the failure that made it stop, if one did."""
        self._closed.set()
        if self._supervisor:
            self._supervisor.close()
        if self._failure:
            raise self._failure

    def _heed(self, settled: Future[None]) -> None:
        error = None if settled.cancelled() else settled.exception()
        if error and not self._needs_gpu:
            logger.warning("The CPU goes on serving. %s", error)
        elif error and not self._failure:
            logger.error("%s", error)
            self._failure = error
            threading.Thread(target=self._end_service, daemon=True).start()

    def _end_service(self) -> None:
        # Without the server's handler, SIGTERM skips the clean-up, or in a container does nothing at all.
        while not self._closed.wait(0.05):
            if callable(signal.getsignal(signal.SIGTERM)):
                os.kill(os.getpid(), signal.SIGTERM)
                break
