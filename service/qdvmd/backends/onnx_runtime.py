"""ONNX Runtime on the CPU."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from qdvmd.backends import NetworkInputs
from qdvmd.bundle.schema import Precision

_OUTPUTS = ["logits"]


class OnnxBackend:
    name = "onnx"

    def __init__(self, network: bytes, precision: Precision) -> None:
        self.precision = precision
        options = onnxruntime.SessionOptions()
        # Callers bring the threads: the network is too small to gain from a pool of its own.
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        # x86 without VNNI saturates in its fast INT8 product, which would give wrong logits.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])

    @property
    def row_shapes(self) -> dict[str, list[int]]:
        """Each input's shape, without the batch."""
        return {value.name: value.shape[1:] for value in self._session.get_inputs()}

    def run(self, inputs: NetworkInputs) -> NDArray[np.float32]:
        logits: NDArray[np.float32] = self._session.run(_OUTPUTS, inputs)[0]
        return logits
