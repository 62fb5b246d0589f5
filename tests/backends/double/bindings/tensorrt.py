"""A double of TensorRT 8, 10 or 11, with only that version's names. ONNX Runtime computes its outputs.

Its every public name is checked against the real bindings. As there, most failures return None or False.
"""

import ctypes
import enum
import json
import os
import sys
import time

import fake_gpu as gpu
import numpy as np
import onnxruntime

__version__ = gpu.setting("tensorrt")
_MAJOR = int(__version__.split(".")[0])
_BUILT_FOR = [__version__, gpu.setting("name"), gpu.setting("multiprocessors")]

BuilderFlag = enum.Enum("BuilderFlag", "TF32 FP16 INT8" if _MAJOR < 11 else "TF32")
if _MAJOR < 11:
    NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", {"EXPLICIT_BATCH": 0})
if _MAJOR >= 10:
    MemoryPoolType = enum.Enum("MemoryPoolType", "WORKSPACE")


def _refuse(reason, result=None):
    print("[TRT] [E] " + reason, file=sys.stderr)
    return result


def _session(onnx):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_quant_qdq", "1")  # Q/DQ as written, on any processor
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


class Logger:
    WARNING = 2

    def __init__(self, min_severity):
        pass


class INetworkDefinition:
    def __init__(self, flags):
        self._has_explicit_batch = _MAJOR >= 10 or flags & 1
        self._onnx = None


class ParserError:
    def __init__(self, description):
        self._description = description

    def desc(self):
        return self._description


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network
        self._errors = []

    @property
    def num_errors(self):
        return len(self._errors)

    def parse(self, model):
        if not self._network._has_explicit_batch:
            self._errors.append("only networks with an explicit batch dimension are supported")
        elif gpu.setting("unparsable"):
            self._errors.append("No importer registered for op: HardSwish")
        else:
            self._network._onnx = bytes(model)
        return not self._errors

    def get_error(self, index):
        return ParserError(self._errors[index])


class IOptimizationProfile:
    def __init__(self):
        self._limits = {}

    def set_shape(self, input, min, opt, max):
        if not all(0 < low <= usual <= high for low, usual, high in zip(min, opt, max)):  # noqa: B905
            raise RuntimeError("Shape provided for opt is inconsistent with other shapes.")
        self._limits[input] = [list(min), list(max)]


class IBuilderConfig:
    __slots__ = ("_flags", "_limits", "_workspace")

    def __init__(self):
        self._flags, self._limits, self._workspace = {BuilderFlag.TF32}, {}, 0

    def set_flag(self, flag):
        self._flags.add(BuilderFlag(flag))

    def clear_flag(self, flag):
        self._flags.discard(BuilderFlag(flag))

    def add_optimization_profile(self, profile):
        self._limits = profile._limits
        return 0

    if _MAJOR < 10:
        max_workspace_size = property(fset=lambda self, size: setattr(self, "_workspace", size))
    else:

        def set_memory_pool_limit(self, pool, pool_size):
            self._workspace = {MemoryPoolType.WORKSPACE: pool_size}[pool]


class Builder(gpu.OwnedByContext):
    if _MAJOR < 11:
        platform_has_fast_int8 = gpu.setting("has_int8")
        platform_has_fast_fp16 = True

    def __init__(self, logger):
        gpu.needs_context("a builder")

    def create_network(self, flags):
        return INetworkDefinition(flags)

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        flags = {flag.name for flag in config._flags}
        is_quantised = b"QuantizeLinear" in network._onnx
        precision = "int8" if is_quantised else "float16" if "FP16" in flags else "float32"
        gpu.record("build " + precision)
        gpu.rule(config._workspace, "no limit on the workspace")
        gpu.rule(precision != "float32" or "TF32" not in flags, "TF32 was passed off as float32")
        while gpu.setting("hold_builds"):
            time.sleep(0.01)
        if precision in gpu.setting("crashing_builds", ()):
            os.kill(os.getpid(), 9)
        if precision in gpu.setting("ruinous_builds", ()):
            gpu.is_ruined = True
        if getattr(gpu, "is_ruined", False) or precision in gpu.setting("failing_builds", ()):
            return _refuse("Could not find any implementation for node n3.")
        if _MAJOR < 11 and is_quantised != ("INT8" in flags):
            return _refuse("Q/DQ layers and the INT8 flag need each other.")
        if is_quantised and not gpu.setting("has_int8"):
            return _refuse("This GPU has no INT8.")
        for value in _session(network._onnx).get_inputs():
            if [shape[1:] for shape in config._limits.get(value.name, ())] != [value.shape[1:]] * 2:
                return _refuse("The profile does not fit the dynamic input " + value.name)
        return memoryview(json.dumps([_BUILT_FOR, precision, config._limits]).encode() + b"\n" + network._onnx)


class Runtime(gpu.OwnedByContext):
    def __init__(self, logger):
        gpu.needs_context("a runtime")

    def deserialize_cuda_engine(self, serialized_engine):
        gpu.needs_context("loading an engine")
        header, _, onnx = bytes(serialized_engine).partition(b"\n")
        try:
            built_for, precision, limits = json.loads(header)
            session = _session(onnx)
        except Exception:
            gpu.rule(False, "a damaged engine reached TensorRT")
        if built_for != _BUILT_FOR:
            return _refuse("The engine plan file is generated on an incompatible device.")
        gpu.record("load " + precision)
        return ICudaEngine(session, precision, limits)


class ICudaEngine(gpu.OwnedByContext):
    def __init__(self, session, precision, limits):
        self._session, self._precision, self._limits = session, precision, limits
        self._names = ["logits", *sorted(limits, reverse=True)]  # no order is promised

    def create_execution_context(self):
        return IExecutionContext(self)

    if _MAJOR < 10:

        def get_binding_index(self, name):
            return self._names.index(name) if name in self._names else -1

    def __del__(self):
        super().__del__()
        gpu.record("unload")


class IExecutionContext(gpu.OwnedByContext):
    def __init__(self, engine):
        self._engine = engine
        self._shapes, self._addresses = {}, {}

    if _MAJOR < 10:

        def set_binding_shape(self, binding, shape):
            return self._set_shape(self._engine._names[binding], shape)

        def execute_async_v2(self, bindings, stream_handle):
            gpu.rule([type(address) for address in bindings] == [int] * len(self._engine._names), "bad bindings")
            self._addresses = {name: bindings[index] for index, name in enumerate(self._engine._names)}
            return self._enqueue(stream_handle)

    else:

        def set_input_shape(self, name, shape):
            return self._set_shape(name, shape)

        def set_tensor_address(self, name, memory):
            gpu.rule(type(memory) is int, "an address that is no integer")
            self._addresses[name] = memory
            return name in self._engine._names

        def execute_async_v3(self, stream_handle):
            return self._enqueue(stream_handle)

    def _set_shape(self, name, shape):
        low, high = self._engine._limits[name]
        if list(shape[1:]) != low[1:] or not low[0] <= shape[0] <= high[0]:
            return _refuse("The shape is outside the profile.", False)
        self._shapes[name] = tuple(shape)
        return True

    def _enqueue(self, stream_handle):
        gpu.needs_context("running an engine")
        if set(self._shapes) != set(self._engine._limits) or set(self._addresses) != set(self._engine._names):
            return _refuse("Not all shapes and addresses are set.", False)
        if gpu.setting("failing_runs"):
            return _refuse("Cuda Runtime (unspecified launch failure)", False)
        gpu.enqueue(stream_handle, self._compute)
        return True

    def _compute(self):
        precision = self._engine._precision
        kept_as = np.float16 if precision == "float16" else np.float32
        inputs = {name: self._view(name, shape).astype(kept_as).astype("f4") for name, shape in self._shapes.items()}
        logits = self._engine._session.run(["logits"], inputs)[0].astype(kept_as)
        self._view("logits", logits.shape)[:] = logits + gpu.setting("logit_errors", {}).get(precision, 0)
        gpu.record(f"run {len(logits)}")

    def _view(self, name, shape):
        count = int(np.prod(shape))
        gpu.needs_memory(self._addresses[name], 4 * count)
        return np.frombuffer((ctypes.c_float * count).from_address(self._addresses[name]), "f4").reshape(shape)
