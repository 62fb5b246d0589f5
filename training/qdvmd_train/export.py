"""Float and INT8 Q/DQ ONNX, within what TensorRT 8.2's parser takes."""

import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from torch import nn
from torch.nn.utils.fusion import fuse_linear_bn_eval

from qdvmd.backends import NetworkInputs

OPSET = 13
IR_VERSION = 7

# TensorRT wants zero points of 0, float weights behind a Q/DQ pair, a pair for each consumer, and a float bias.
_TENSORRT_QUANTISATION = {
    "ActivationSymmetric": True,
    "WeightSymmetric": True,
    "AddQDQPairToWeight": True,
    "DedicatedQDQPair": True,
    "QuantizeBias": False,
    "OpTypesToExcludeOutputQuantization": ["Gemm"],
}


def export_float(network: nn.Module, example: NetworkInputs) -> bytes:
    names = sorted(example)  # features, then waveforms
    exported = io.BytesIO()
    with warnings.catch_warnings():
        # Only the TorchScript exporter writes opset 13, and it warns of its own retirement.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _fold_dense_norms(network),
            tuple(torch.from_numpy(example[name]) for name in names),
            exported,  # type: ignore[arg-type]
            input_names=names,
            output_names=["logits"],
            dynamic_axes={name: {0: "batch"} for name in [*names, "logits"]},
            opset_version=OPSET,
            dynamo=False,
        )
    return _finish(onnx.load_from_string(exported.getvalue()))


def export_int8(float_network: bytes, calibration_batches: Iterable[NetworkInputs]) -> bytes:
    with tempfile.TemporaryDirectory() as folder, _quiet_logs():
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(float_network)
        quantize_static(
            source,
            target,
            _Reader(iter(calibration_batches)),
            quant_format=QuantFormat.QDQ,
            op_types_to_quantize=["Conv", "Gemm"],
            per_channel=True,
            activation_type=QuantType.QInt8,
            weight_type=QuantType.QInt8,
            # The mean of the batches' extremes, so that one freak window does not coarsen every step.
            extra_options=_TENSORRT_QUANTISATION | {"CalibMovingAverage": True},
        )
        return _finish(onnx.load(target))


class _Reader:
    def __init__(self, batches: Iterator[NetworkInputs]) -> None:
        self._batches = batches

    def get_next(self) -> NetworkInputs | None:
        return next(self._batches, None)


@contextmanager
def _quiet_logs() -> Iterator[None]:
    """The quantiser advises, on the root logger, a preprocessing step that these graphs do not need."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _fold_dense_norms(network: nn.Module) -> nn.Module:
    """The exporter folds batch norm into convolutions, but not into dense layers."""
    folded = copy.deepcopy(network).eval()
    for block in folded.modules():
        if isinstance(block, nn.Sequential) and len(block) > 1 and isinstance(block[1], nn.BatchNorm1d):
            block[0], block[1] = fuse_linear_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var]
    return folded


def _finish(model: onnx.ModelProto) -> bytes:
    """Pin the versions, and number the inner names, which in a small model outweigh its weights."""
    model.ir_version = IR_VERSION
    model.ClearField("opset_import")
    model.opset_import.append(onnx.helper.make_opsetid("", OPSET))
    model.ClearField("metadata_props")
    graph = model.graph
    graph.ClearField("value_info")
    short = {value.name: value.name for value in (*graph.input, *graph.output)} | {"": ""}
    for tensor in graph.initializer:
        tensor.name = short.setdefault(tensor.name, f"w{len(short)}")
    for number, node in enumerate(graph.node):
        node.name = f"n{number}"
        for names in (node.input, node.output):
            names[:] = [short.setdefault(name, f"t{len(short)}") for name in names]
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
