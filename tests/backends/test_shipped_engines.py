"""Every shipped bundle, whatever its inputs, on the oldest board and on one with INT8."""

import numpy as np
import onnx
import pytest

from qdvmd import Diagnoser
from qdvmd.backends.tensorrt import own_worker
from qdvmd.backends.tensorrt.engines import Engines
from qdvmd.bundle import find_bundles, load_bundle
from tests.backends.boards import NANO, ORIN

# Before adding one, look it up in docs/operators.md of onnx-tensorrt's 8.2-GA branch.
PARSED_BY_TENSORRT_8_2 = {
    *("Concat", "Conv", "Flatten", "Gemm", "GlobalAveragePool", "Mul", "Sigmoid"),
    *("QuantizeLinear", "DequantizeLinear"),
}


@pytest.mark.parametrize(("kind", "precision"), [(NANO, "float16"), (ORIN, "int8")], ids=["nano", "orin"])
def test_each_passes_its_checks_at_the_boards_narrowest_precision(board, kind, precision):
    board.set(**kind)
    with own_worker() as worker:
        for name in find_bundles():
            diagnoser = Diagnoser.load(name, precision="float32")
            engine = Engines(worker, diagnoser.bundle).open(diagnoser.check_inputs)
            assert (name, engine.precision) == (name, precision)


@pytest.mark.parametrize("name", find_bundles())
def test_each_keeps_to_what_the_oldest_parser_takes(name):
    for network in load_bundle(find_bundles()[name]).networks.values():
        model = onnx.load_from_string(network)
        assert [opset.version for opset in model.opset_import] == [13]
        assert {node.op_type for node in model.graph.node} <= PARSED_BY_TENSORRT_8_2
        constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        for node in model.graph.node:
            if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
                source, scale, zero_point = map(constants.get, node.input)
                assert (scale > 0).all()
                assert zero_point.dtype == np.int8
                assert not zero_point.any()
                assert source is None or source.dtype == np.float32
