"""The one process that touches CUDA. It builds, loads and runs TensorRT engines for `client.py`.

It runs by path on the board's own Python, which on the Jetson Nano is 3.6. So it imports nothing of qdvmd,
and quotes the annotations that 3.6 cannot evaluate.

Its standard input is a socket. It first sends a description of the GPU, then answers each request in turn:

    B  build   a line of JSON, then an ONNX file    ->  an engine
    L  load    a line of JSON, then an engine       ->  nothing
    R  run     each input's rows, as raw float32    ->  the logits
    U  unload  nothing                              ->  nothing

A failed build or load is answered with its reason. Any other failure ends the process.
"""

import json
import platform
import socket
import struct
import sys
from typing import Any

import numpy as np
import pycuda.driver as cuda  # type: ignore[import-not-found]
import tensorrt as trt  # type: ignore[import-not-found]

REQUEST = struct.Struct("<cIII")  # command, slot, rows, bytes that follow
REPLY = struct.Struct("<?I")  # success, bytes that follow
WORKSPACE_BYTES = 256 << 20  # a Jetson's GPU shares the board's memory

MAJOR_VERSION = int(trt.__version__.split(".")[0])
HAS_BINDINGS = MAJOR_VERSION < 10  # later, tensors go by name
HAS_PRECISION_FLAGS = MAJOR_VERSION < 11  # later, the ONNX file's own types rule


def require(result: Any, problem: str) -> Any:
    """TensorRT reports most failures by returning None or False, and logs the reason."""
    if result is None or result is False:
        raise RuntimeError(problem)
    return result


class Tensor:
    """Pinned host memory and device memory for the largest batch, allocated once."""

    def __init__(self, name: str, row_shape: "list[int]", max_rows: int) -> None:
        self.name = name
        self.row_shape = tuple(row_shape)
        self.host = cuda.pagelocked_zeros((max_rows, *row_shape), np.float32)
        self.device = cuda.mem_alloc(self.host.nbytes)


class Engine:
    def __init__(self, runtime: Any, plan: bytes, layout: "dict[str, Any]") -> None:
        max_rows = layout["max_rows"]
        self._engine = require(runtime.deserialize_cuda_engine(plan), "TensorRT refused the engine")
        self._context = require(self._engine.create_execution_context(), "no memory to run the engine")
        self._stream = cuda.Stream()
        self._rows = 0
        self.inputs = [Tensor(name, shape, max_rows) for name, shape in layout["inputs"]]
        self._logits = Tensor("logits", [layout["logits"]], max_rows)
        tensors = [*self.inputs, self._logits]
        if HAS_BINDINGS:
            tensors.sort(key=lambda tensor: self._engine.get_binding_index(tensor.name))
            self._bindings = [int(tensor.device) for tensor in tensors]
        else:
            for tensor in tensors:
                placed = self._context.set_tensor_address(tensor.name, int(tensor.device))
                require(placed, f"the engine has no tensor {tensor.name}")
        for rows in (max_rows, 1):  # a first run loads kernels, and would pass for a hang
            self.run(rows)

    def run(self, rows: int) -> bytes:
        """On the first `rows` of each input's host memory."""
        if rows != self._rows:
            self._resize(rows)
        for tensor in self.inputs:
            cuda.memcpy_htod_async(tensor.device, tensor.host[:rows], self._stream)
        if HAS_BINDINGS:
            started = self._context.execute_async_v2(self._bindings, self._stream.handle)
        else:
            started = self._context.execute_async_v3(self._stream.handle)
        require(started, "the engine did not run")
        logits = self._logits.host[:rows]
        cuda.memcpy_dtoh_async(logits, self._logits.device, self._stream)
        self._stream.synchronize()
        return bytes(logits)

    def _resize(self, rows: int) -> None:
        for tensor in self.inputs:
            shape = (rows, *tensor.row_shape)
            if HAS_BINDINGS:
                resized = self._context.set_binding_shape(self._engine.get_binding_index(tensor.name), shape)
            else:
                resized = self._context.set_input_shape(tensor.name, shape)
            require(resized, f"the engine does not take {tensor.name} as {shape}")
        self._rows = rows


def build(logger: Any, onnx: bytes, layout: "dict[str, Any]") -> bytes:
    builder = trt.Builder(logger)
    flags = 1 << int(trt.NetworkDefinitionCreationFlag.EXPLICIT_BATCH) if HAS_BINDINGS else 0
    network = require(builder.create_network(flags), "TensorRT made no network")
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(onnx):
        reasons = "; ".join(parser.get_error(index).desc() for index in range(parser.num_errors))
        raise RuntimeError(f"TensorRT cannot parse the network: {reasons}")

    config = builder.create_builder_config()
    if HAS_BINDINGS:
        config.max_workspace_size = WORKSPACE_BYTES
    else:
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    config.clear_flag(trt.BuilderFlag.TF32)  # on by default, and it keeps 10 of float32's 23 bits
    if HAS_PRECISION_FLAGS and layout["precision"] != "float32":
        config.set_flag(trt.BuilderFlag.INT8 if layout["precision"] == "int8" else trt.BuilderFlag.FP16)

    profile = builder.create_optimization_profile()
    for name, shape in layout["inputs"]:
        # The smallest batch, the one that kernels are chosen for, and the largest.
        profile.set_shape(name, (1, *shape), (1, *shape), (layout["max_rows"], *shape))
    require(config.add_optimization_profile(profile) >= 0, "TensorRT refused the batch sizes")
    return bytes(require(builder.build_serialized_network(network, config), "TensorRT built no engine"))


def describe(logger: Any, device: Any) -> "dict[str, Any]":
    if HAS_PRECISION_FLAGS:
        builder = trt.Builder(logger)
        has_int8, has_float16 = builder.platform_has_fast_int8, builder.platform_has_fast_fp16
    else:
        has_int8, has_float16 = True, False
    return {
        "name": device.name(),
        "capability": "{}.{}".format(*device.compute_capability()),
        "multiprocessors": device.get_attribute(cuda.device_attribute.MULTIPROCESSOR_COUNT),
        "precisions": ["int8"] * has_int8 + ["float16"] * has_float16 + ["float32"],
        "architecture": platform.machine(),
        "tensorrt": trt.__version__,
        "cuda": "{}.{}".format(*cuda.get_version()),
        "python": platform.python_version(),
    }


def serve(channel: socket.socket, device: Any) -> None:
    """Until the other end closes."""

    def reply(payload: bytes = b"", success: bool = True) -> None:
        channel.sendall(REPLY.pack(success, len(payload)) + payload)

    logger = trt.Logger(trt.Logger.WARNING)
    runtime = trt.Runtime(logger)
    engines = {}
    reply(json.dumps(describe(logger, device)).encode())
    with channel.makefile("rb") as requests:
        for header in iter(lambda: requests.read(REQUEST.size), b""):
            command, slot, rows, size = REQUEST.unpack(header)
            if command in (b"B", b"L"):
                line, _, content = requests.read(size).partition(b"\n")
                try:
                    if command == b"B":
                        reply(build(logger, content, json.loads(line)))
                    else:
                        engines[slot] = Engine(runtime, content, json.loads(line))
                        reply()
                except (RuntimeError, cuda.Error) as error:
                    cuda.Context.synchronize()  # raises if the failure has ruined the context
                    reply(str(error).encode(), success=False)
            elif command == b"R":
                reply(run(engines[slot], rows, requests))
            else:
                del engines[slot]
                reply()


def run(engine: Engine, rows: int, requests: Any) -> bytes:
    for tensor in engine.inputs:
        requests.readinto(tensor.host[:rows])
    return engine.run(rows)


def main() -> "str | None":
    """Returns what went wrong, for `sys.exit` to print."""
    cuda.init()
    device = cuda.Device(0)
    context = device.retain_primary_context()  # the one that TensorRT's CUDA runtime uses too
    context.push()
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, sys.stdin.fileno()) as channel:
            serve(channel, device)
        return None
    except Exception as error:  # caught, since a live traceback would keep GPU objects past their context
        return f"{type(error).__name__}: {error}"
    finally:
        context.pop()
        context.detach()  # left to pycuda's destructor, it would be freed as if it were not the primary one


if __name__ == "__main__":
    sys.exit(main())
