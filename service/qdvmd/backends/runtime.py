"""The choice of back end that an operator made, for every model of one service."""

from pathlib import Path
from typing import Literal

from qdvmd.backends import Backend, NetworkInputs
from qdvmd.backends.selection import select_backend
from qdvmd.bundle import Bundle
from qdvmd.bundle.schema import Precision

BackendChoice = Literal["auto", "onnx", "tensorrt"]


class Runtime:
    def __init__(
        self, choice: BackendChoice = "onnx", precision: Precision | None = None, state: Path | None = None
    ) -> None:
        self._precision = precision

    def open(self, bundle: Bundle, check_inputs: NetworkInputs) -> Backend:
        """A back end that has passed the bundle's checks."""
        return select_backend(bundle, check_inputs, self._precision)

    def release(self, backend: Backend) -> None:
        """Its model has been replaced. Calls already on their way must still be answered."""

    def close(self) -> None:
        """The service is stopping."""
