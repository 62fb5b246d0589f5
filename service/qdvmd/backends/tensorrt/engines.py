"""From a bundle to an engine that has passed its checks: a stored one if any does, or else a new one."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qdvmd.backends import BackendError, NetworkInputs
from qdvmd.backends.selection import open_onnx, verify
from qdvmd.backends.tensorrt.client import EngineError, Worker
from qdvmd.backends.tensorrt.plans import FOLDER, plan_name, read_plan, remove_outdated, write_plan
from qdvmd.bundle import Bundle
from qdvmd.bundle.schema import Precision
from qdvmd.errors import BundleError

logger = logging.getLogger(__name__)

# One call to the worker stays far below its timeout, and a model's pinned memory small.
_MAX_BATCH_VALUES = 256 * 1024
_MAX_BATCH_ROWS = 4096


class Engine:
    """A back end in the worker. `run` raises `EngineError` when the worker is gone or hangs."""

    name = "tensorrt"

    def __init__(self, worker: Worker, plan: bytes, layout: dict[str, Any], precision: Precision) -> None:
        self.plan = plan
        self.precision = precision
        self._worker = worker
        self._input_names: list[str] = [name for name, _ in layout["inputs"]]
        self._max_rows: int = layout["max_rows"]
        self._logit_count: int = layout["logits"]
        self._slot = worker.load(plan, layout)

    @property
    def is_loaded(self) -> bool:
        return self._worker.holds(self._slot)

    @property
    def is_ready(self) -> bool:
        return self.is_loaded and not self._worker.is_busy

    def run(self, inputs: NetworkInputs) -> NDArray[np.float32]:
        arrays = [np.ascontiguousarray(inputs[name], np.float32) for name in self._input_names]
        replies = bytearray()
        for start in range(0, len(arrays[0]), self._max_rows):
            batch = [array[start : start + self._max_rows] for array in arrays]
            replies += self._worker.run(self._slot, len(batch[0]), [part.data.cast("B") for part in batch])
        return np.frombuffer(replies, np.float32).reshape(-1, self._logit_count)

    def unload(self) -> None:
        self._worker.unload(self._slot)


class Engines:
    """One bundle's engines on one worker. For the thread that owns the worker."""

    def __init__(self, worker: Worker, bundle: Bundle, precision: Precision | None = None) -> None:
        self.bundle = bundle
        self._worker = worker
        self._precision = precision
        shapes = open_onnx(bundle, "float32").row_shapes
        max_rows = _MAX_BATCH_VALUES // sum(map(math.prod, shapes.values()))
        self._layout = {
            "inputs": list(shapes.items()),
            "logits": bundle.checks.logits.shape[1],
            "max_rows": min(max(max_rows, 1), _MAX_BATCH_ROWS),
        }

    def open(self, check_inputs: NetworkInputs, state: Path | None = None, *, rebuild: bool = False) -> Engine:
        """A new engine is cached under `state`. Raises `BackendError` with every reason if none passes."""
        problems = []
        for precisions in self.tiers():
            for path, plan, precision in () if rebuild else self._stored(precisions, state):
                try:
                    return self.load(plan, precision, check_inputs)
                except EngineError as error:
                    logger.warning("%s is not used: %s", path, error)
            for precision in precisions:
                try:
                    engine = self.load(self.build(precision), precision, check_inputs)
                except EngineError as error:
                    logger.warning("%s: no %s engine: %s", self.bundle.name, precision, error)
                    problems.append(f"{precision}: {error}")
                else:
                    if state:
                        self._cache(engine, state)
                    return engine
        raise BackendError(f"{self.bundle.name}: no TensorRT engine passes. {'; '.join(problems)}")

    def tiers(self) -> list[list[Precision]]:
        """Within a tier a stored engine beats a build, so a failed INT8 is not retried at each start."""
        gpu = self._worker.start()
        if self._precision is None:
            return [[precision for precision in gpu.precisions if precision != "float32"], ["float32"]]
        if self._precision not in gpu.precisions:
            raise BackendError(f"{gpu.name} has no {self._precision}, only {' and '.join(gpu.precisions)}")
        return [[self._precision]]

    def build(self, precision: Precision) -> bytes:
        logger.info("%s: building a TensorRT engine at %s, which may take minutes", self.bundle.name, precision)
        network = self.bundle.networks["int8" if precision == "int8" else "float32"]
        return self._worker.build(network, self._layout | {"precision": precision})

    def load(self, plan: bytes, precision: Precision, check_inputs: NetworkInputs) -> Engine:
        engine = Engine(self._worker, plan, self._layout, precision)
        try:
            verify(engine, self.bundle, check_inputs)
        except BundleError as error:
            engine.unload()
            raise EngineError(error.problem) from None
        return engine

    def save_in_bundle(self, plan: bytes, precision: Precision) -> Path:
        path = self._path(self.bundle.folder, precision)
        try:
            write_plan(path, plan)
            remove_outdated(self.bundle)
        except OSError as error:
            raise BundleError(path.parent, f"cannot be written: {error.strerror}") from None
        return path

    def _stored(self, precisions: list[Precision], state: Path | None) -> Iterator[tuple[Path, bytes, Precision]]:
        for precision in precisions:
            for folder in filter(None, (self.bundle.folder, state)):
                if plan := read_plan(path := self._path(folder, precision)):
                    yield path, plan, precision

    def _cache(self, engine: Engine, state: Path) -> None:
        path = self._path(state, engine.precision)
        try:
            write_plan(path, engine.plan)
        except OSError as error:
            logger.warning("%s cannot be written, so each start will build: %s", path.parent, error.strerror)

    def _path(self, folder: Path, precision: Precision) -> Path:
        return folder / FOLDER / plan_name(self.bundle, self._worker.start(), precision)
