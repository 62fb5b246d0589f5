"""Tensors in and out of a body: in its JSON, or as bytes after it."""

import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from qdvmd.api.bodies import Body, as_array, parse_json
from qdvmd.api.v2.schemas import InferRequest, InputTensor
from qdvmd.errors import InputError

LENGTH_HEADER = "Inference-Header-Content-Length"
INPUT_NAME = "samples"

Outputs = Mapping[str, NDArray[Any]]


def decode(body: Body, length_header: bytes | None, channels: int) -> tuple[InferRequest, NDArray[Any]]:
    """The request, and its one tensor in its shape. With no JSON at all, the bytes are one signal."""
    json_bytes = _json_length(length_header, len(body))
    if length_header is not None and json_bytes == 0:
        shape = [1, channels, len(body) // (4 * channels)]
        tensor = InputTensor(name=INPUT_NAME, shape=shape, datatype="FP32", parameters={"binary_data_size": len(body)})
        request = InferRequest(inputs=[tensor], parameters={"binary_data_output": True})
    else:
        request = parse_json(InferRequest, body if json_bytes == len(body) else body[:json_bytes])
    (tensor,) = request.inputs
    if tensor.datatype != "FP32":
        raise InputError("inputs.datatype", f"expected FP32, got {tensor.datatype[:20]!r}")
    values = _values(tensor, memoryview(body)[json_bytes:])
    if not values.size or values.size != math.prod(tensor.shape):
        problem = f"expected as many values as the shape holds, and some; got {values.size} for {tensor.shape}"
        raise InputError("inputs.shape", problem, cause="shape")
    return request, values.reshape(tensor.shape)


def encode(request: InferRequest, head: dict[str, Any], outputs: Outputs) -> tuple[bytes, int | None]:
    """The reply's body, and the length of its JSON if bytes follow that."""
    all_binary = request.parameter("binary_data_output") is True
    wanted = {output.name: output.parameter("binary_data") for output in request.outputs or ()}
    tensors, blocks = [], []
    for name, binary in (wanted or dict.fromkeys(outputs)).items():
        values = outputs[name]
        is_text = values.dtype == object
        tensor: dict[str, Any] = {
            "name": name,
            "datatype": "BYTES" if is_text else "FP32",
            "shape": values.shape,
        }
        if all_binary if binary is None else binary is True:
            blocks.append(b"".join(map(_with_length, values)) if is_text else values.astype("<f4").tobytes())
            tensor["parameters"] = {"binary_data_size": len(blocks[-1])}
        else:
            tensor["data"] = values.tolist() if is_text else values.astype(np.float32).ravel()
        tensors.append(tensor)
    json = orjson.dumps(head | {"outputs": tensors}, option=orjson.OPT_SERIALIZE_NUMPY)
    return (b"".join([json, *blocks]), len(json)) if blocks else (json, None)


def _json_length(header: bytes | None, body_bytes: int) -> int:
    if header is None:
        return body_bytes
    if not (header.isdigit() and len(header) < 12 and int(header) <= body_bytes):
        raise InputError(LENGTH_HEADER, f"expected a whole number up to {body_bytes}", cause="torn_body")
    return int(header)


def _values(tensor: InputTensor, after_json: memoryview) -> NDArray[Any]:
    size_bytes = tensor.parameter("binary_data_size")
    if (size_bytes is None) == (tensor.data is None):
        raise InputError("inputs.data", "expected either data or the parameter binary_data_size")
    if (size_bytes or 0) != len(after_json) or len(after_json) % 4:
        problem = f"expected {size_bytes or 0!r:.20} bytes after the JSON, four a value; got {len(after_json)}"
        raise InputError("inputs.binary_data_size", problem, cause="torn_body")
    if tensor.data is None:
        return np.require(np.frombuffer(after_json, "<f4"), requirements="A")  # the JSON may have any length
    data, tensor.data = tensor.data, None
    try:
        return np.asarray(as_array(data))  # type: ignore[arg-type]
    except ValueError:
        raise InputError("inputs.data", "expected lists of equal length", cause="shape") from None


def _with_length(text: str) -> bytes:
    encoded = text.encode()
    return struct.pack("<I", len(encoded)) + encoded
