"""Keeping models on the GPU from one background thread, while the CPU answers whenever the GPU cannot."""

import logging
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qdvmd.backends import Backend, BackendError, NetworkInputs
from qdvmd.backends.selection import fastest
from qdvmd.backends.tensorrt.client import EngineError, Worker
from qdvmd.backends.tensorrt.engines import Engine, Engines
from qdvmd.bundle import Bundle
from qdvmd.bundle.schema import Precision

logger = logging.getLogger(__name__)

FIRST_PAUSE_S = 1.0
MAX_PAUSE_S = 60.0
_POLL_S = 0.1


class GpuOrCpu:
    """A model's back end: its engine while that is ready, and its checked CPU network at all other times."""

    def __init__(self, cpu: Backend, engines: Engines, check_inputs: NetworkInputs) -> None:
        self.cpu = cpu
        self.engines = engines
        self.check_inputs = check_inputs
        self.engine: Engine | None = None
        self.is_released = False
        self.settled: Future[None] = Future()
        """Done when the first search for an engine is, with its error if none passed."""

    @property
    def name(self) -> str:
        return self._current().name

    @property
    def precision(self) -> Precision:
        return self._current().precision

    @property
    def has_lost_engine(self) -> bool:
        engine = self.engine
        return not (self.is_released or engine is None or engine.is_loaded)

    def run(self, inputs: NetworkInputs) -> NDArray[np.float32]:
        if (backend := self._current()) is not self.cpu:
            with suppress(EngineError):
                logits = backend.run(inputs)
                if np.isfinite(logits).all():  # float16 can overflow on an input unlike the checks
                    return logits
        return self.cpu.run(inputs)

    def _current(self) -> Backend:
        engine = self.engine
        return engine if engine and engine.is_ready else self.cpu


class Supervisor:
    """With `only_if_faster`, a model whose engine does not beat the CPU stays on the CPU."""

    def __init__(self, python: str, precision: Precision | None, state: Path | None, *, only_if_faster: bool) -> None:
        self.restarts = 0
        self._worker = Worker(python)
        self._precision = precision
        self._state = state
        self._only_if_faster = only_if_faster
        self._models: list[GpuOrCpu] = []
        self._closing = threading.Event()
        self._pause_s = self._next_recovery_s = 0.0
        self._thread = threading.Thread(target=self._supervise, name="tensorrt", daemon=True)
        self._thread.start()

    @property
    def is_falling_back(self) -> bool:
        return any(model.has_lost_engine for model in self._models.copy())

    def add(self, bundle: Bundle, check_inputs: NetworkInputs, cpu: Backend) -> GpuOrCpu:
        model = GpuOrCpu(cpu, Engines(self._worker, bundle, self._precision), check_inputs)
        self._models.append(model)
        return model

    def close(self) -> None:
        self._closing.set()
        self._worker.close()
        self._thread.join()
        for model in self._models:
            model.settled.cancel()

    def _supervise(self) -> None:
        while not self._closing.wait(_POLL_S):
            for model in self._models.copy():
                if model.is_released:
                    self._drop(model)
            if self.is_falling_back and time.monotonic() >= self._next_recovery_s:
                self._recover()
            for model in self._models.copy():
                if not (model.settled.done() or model.is_released or self._closing.is_set()):
                    self._settle(model)
            if not self._models and self._worker.is_running:
                with self._worker.exclusive():
                    self._worker.stop()
                logger.info("No model uses TensorRT, so its worker has stopped")

    def _settle(self, model: GpuOrCpu) -> None:
        bundle = model.engines.bundle
        try:
            with self._worker.exclusive():
                engine = model.engines.open(model.check_inputs, self._state)
                if self._only_if_faster and fastest([model.cpu, engine], model.check_inputs) is model.cpu:
                    engine.unload()
                    logger.info("%s (%s): the CPU is as fast as TensorRT", bundle.name, bundle.hash)
                    self._models.remove(model)
                else:
                    model.engine = engine
                    logger.info("%s (%s): tensorrt, %s", bundle.name, bundle.hash, engine.precision)
        except Exception as error:  # for whoever waits; the other models still need this thread
            if not self._closing.is_set():
                self._models.remove(model)
                model.settled.set_exception(error)
        else:
            model.settled.set_result(None)

    def _drop(self, model: GpuOrCpu) -> None:
        self._models.remove(model)
        model.settled.cancel()
        if model.engine:
            with self._worker.exclusive():
                model.engine.unload()

    def _recover(self) -> None:
        """The same engines in a new process, checked again. Repeated failures space the tries out."""
        if time.monotonic() > self._next_recovery_s + MAX_PAUSE_S:
            self._pause_s = 0.0
        with self._worker.exclusive():
            if ending := self._worker.stop():
                logger.error("The TensorRT worker %s. The CPU answers until it is back.", ending)
            self.restarts += 1
            try:
                for model in self._models.copy():
                    if lost := model.engine:
                        model.engine = model.engines.load(lost.plan, lost.precision, model.check_inputs)
                logger.info("The TensorRT worker is back")
            except BackendError as error:
                if not self._closing.is_set():
                    logger.error("The TensorRT worker is still down: %s", error)
        self._pause_s = min(max(2 * self._pause_s, FIRST_PAUSE_S), MAX_PAUSE_S)
        self._next_recovery_s = time.monotonic() + self._pause_s
