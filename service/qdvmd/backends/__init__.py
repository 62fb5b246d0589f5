"""What runs the network, behind one small protocol."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from qdvmd.bundle.schema import Precision
from qdvmd.errors import QdvmdError

NetworkInputs = Mapping[str, NDArray[np.float32]]
"""`features`, (batch, features), and for a network of modes `waveforms`, (batch, rows, 1, samples)."""


class Backend(Protocol):
    @property
    def name(self) -> str:
        """What answers now: `onnx` or `tensorrt`."""

    @property
    def precision(self) -> Precision: ...

    def run(self, inputs: NetworkInputs) -> NDArray[np.float32]:
        """Logits, (batch, classes + 1). Safe to call from several threads."""


class BackendError(QdvmdError):
    """A back end that was asked for cannot run here."""
