"""TensorRT 8.2's parser's rules, checked on the graphs themselves."""

import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper

from qdvmd.backends.onnx_runtime import OnnxBackend
from qdvmd.bundle import find_bundles, load_bundle
from qdvmd_train import export
from qdvmd_train.networks import Shape, build_network, count_parameters
from qdvmd_train.recipe import NetworkSpec

# A subset of onnx-tensorrt 8.2's docs/operators.md.
OPERATORS = {
    *("Add", "Cast", "Concat", "Constant", "Conv", "DequantizeLinear", "Flatten", "Gather", "Gemm"),
    *("GlobalAveragePool", "Identity", "MaxPool", "Mul", "QuantizeLinear", "Reshape", "Shape", "Sigmoid"),
    *("Slice", "Unsqueeze"),
}


def broken_rules(network):
    model = onnx.load_from_string(network)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    makers = {output: node for node in model.graph.node for output in node.output}
    rules = [
        ("opset", [(o.domain, o.version) for o in model.opset_import] == [("", 13)]),
        ("IR", model.ir_version <= 7),
    ]
    for node in model.graph.node:
        rules.append((f"operator {node.op_type}", node.op_type in OPERATORS))
        if node.op_type == "Conv":
            taps = next(attribute.ints for attribute in node.attribute if attribute.name == "kernel_shape")
            rules += [
                ("2-D", len(taps) == 2),
                ("plain bias", all(name in constants for name in node.input[2:])),
            ]
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            scale, zero_point = constants[node.input[1]], constants[node.input[2]]
            quantiser = node if node.op_type == "QuantizeLinear" else makers.get(node.input[0])
            rules += [
                ("int8 zero point of 0", zero_point.dtype == np.int8 and not zero_point.any()),
                ("positive scale", (scale > 0).all()),
                ("float weights behind a pair", quantiser is not None),
                (
                    "per-channel on weights alone",
                    scale.size == 1 or not quantiser or quantiser.input[0] in constants,
                ),
            ]
    return {rule for rule, is_kept in rules if not is_kept}


def exported(shape, spec):
    torch.manual_seed(0)
    network = build_network(shape, spec)
    inputs = {"features": torch.randn(16, shape.features)}
    if shape.rows:
        inputs["waveforms"] = torch.randn(16, shape.rows, 1, shape.samples)
    network(**inputs)  # moves each batch norm off its start, as training does
    network.eval()
    arrays = {name: values.numpy() for name, values in inputs.items()}
    return export.export_float(network, arrays), arrays, network(**inputs).detach().numpy()


@pytest.mark.parametrize("name", find_bundles())
def test_shipped_networks_keep_the_rules(name):
    bundle = load_bundle(find_bundles()[name])
    assert [broken_rules(network) for network in bundle.networks.values()] == [set(), set()]
    assert b"QuantizeLinear" in bundle.networks["int8"]
    assert bundle.manifest.training.parameters <= 55_000


@pytest.mark.parametrize(
    ("shape", "spec"),
    [
        (Shape(1, 6, 512, 240, 10), NetworkSpec()),
        (Shape(6, 3, 101, 200, 2), NetworkSpec()),
        (Shape(1, 6, 512, 240, 10), NetworkSpec(design="paper", conv_channels=[32])),
        (Shape(7, 0, 1, 7, 4), NetworkSpec()),
    ],
)
def test_new_networks_keep_the_rules_and_their_outputs(shape, spec):
    float_network, inputs, logits = exported(shape, spec)
    int8_network = export.export_int8(float_network, [inputs])
    assert broken_rules(float_network) | broken_rules(int8_network) == set()
    np.testing.assert_allclose(OnnxBackend(float_network, "float32").run(inputs), logits, atol=1e-5)
    np.testing.assert_allclose(OnnxBackend(int8_network, "int8").run(inputs), logits, atol=0.03)


def test_the_quantisers_own_defaults_would_break_them(monkeypatch):
    monkeypatch.setattr(export, "_TENSORRT_QUANTISATION", {})
    float_network, inputs, _ = exported(Shape(1, 2, 64, 8, 2), NetworkSpec())
    assert {"int8 zero point of 0", "plain bias"} <= broken_rules(export.export_int8(float_network, [inputs]))


@pytest.mark.parametrize("channels", [1, 3, 12, 32])
def test_many_channels_still_fit_the_limit(channels):
    shape = Shape(channels, 10, 512, channels * 90, 20)
    assert count_parameters(build_network(shape, NetworkSpec())) <= 55_000


@pytest.mark.parametrize("name", find_bundles())
def test_shipped_checks_would_catch_a_wrong_network(name):
    bundle = load_bundle(find_bundles()[name])
    assert max(bundle.manifest.check_tolerances.values()) < np.abs(bundle.checks.logits).max() / 5
