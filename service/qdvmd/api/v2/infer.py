"""`POST /v2/models/{name}/infer`: a batch of signals in, a verdict for each out."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from qdvmd.api.models import Models
from qdvmd.api.problems import BINARY
from qdvmd.api.service import Service
from qdvmd.api.v2.schemas import InferRequest, TensorMetadata
from qdvmd.api.v2.tensors import INPUT_NAME, LENGTH_HEADER, decode, encode
from qdvmd.bundle.schema import SnapshotInput
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.pooling import Evidence, PooledRuns, pool_runs
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd.diagnosis.windows import Windows, cut_batch
from qdvmd.errors import InputError

INFER_ROUTE = "/v2/models/{name}/infer"
MAX_BATCH = 65536
_OUTPUT_NAMES = ("probabilities", "fault", "confidence", "clipped_windows")
# Sent by tritonclient; they mean nothing to a stateless model.
_IGNORED_PARAMETERS = {"priority", "timeout", "sequence_id", "sequence_start", "sequence_end"}
_PARAMETERS = {"sample_rate_hz", "binary_data_output"}


def model_at(models: Models, name: str, version: str | None) -> Diagnoser:
    """A model's one version is its bundle's hash."""
    diagnoser = models.get(name)
    if version not in (None, diagnoser.bundle.hash):
        raise InputError("version", f"expected {diagnoser.bundle.hash}", cause="unknown_model")
    return diagnoser


def describe_input(diagnoser: Diagnoser) -> TensorMetadata:
    model_input = diagnoser.manifest.input
    shape = [len(model_input.channels), model_input.window_samples]
    if isinstance(model_input, SnapshotInput):
        shape = shape[:1]
    elif shape[0] == 1:
        shape = shape[1:]
    return TensorMetadata(name=INPUT_NAME, datatype="FP32", shape=[-1, *shape])


def describe_outputs(diagnoser: Diagnoser) -> list[TensorMetadata]:
    shapes = {"probabilities": [-1, len(diagnoser.manifest.classes)]}
    return [
        TensorMetadata(name=name, datatype="BYTES" if name == "fault" else "FP32", shape=shapes.get(name, [-1]))
        for name in _OUTPUT_NAMES
    ]


@dataclass(frozen=True)
class InferEndpoint:
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        workers, metrics, stopwatch = self.service.workers, self.service.metrics, Stopwatch()
        place, size_bytes = scope["path_params"], len(scope["body"])
        diagnoser = model_at(self.service.models, place["name"], place.get("version"))
        request, windows, signals = await workers.run_sized(size_bytes, _prepare, diagnoser, scope, stopwatch)
        evidence = await workers.score(diagnoser, windows, stopwatch)
        pooled, reply = await workers.run_sized(size_bytes, _reply, diagnoser, request, evidence, signals, stopwatch)
        await reply(scope, receive, send)
        metrics.time_request(INFER_ROUTE, perf_counter() - scope["arrived_s"], stopwatch.seconds)
        metrics.count_batch(diagnoser, pooled)


def _prepare(diagnoser: Diagnoser, scope: Scope, stopwatch: Stopwatch) -> tuple[InferRequest, Windows, int]:
    stopwatch.skip()
    model_input = diagnoser.manifest.input
    length_header = scope["header_of"].get(LENGTH_HEADER.lower().encode())
    request, tensor = decode(scope["body"], length_header, len(model_input.channels))
    _check_options(request)
    signals = _as_signals(tensor, diagnoser)
    stopwatch.lap("parse")
    windows = cut_batch(signals, request.parameter("sample_rate_hz"), model_input)  # type: ignore[arg-type]
    stopwatch.lap("prepare")
    return request, windows, len(signals)


def _check_options(request: InferRequest) -> None:
    # A misspelt rate that passed unnoticed would give a wrong verdict.
    if unknown := (request.parameters or {}).keys() - _PARAMETERS - _IGNORED_PARAMETERS - {"content_type"}:
        raise InputError("parameters", f"expected {' or '.join(sorted(_PARAMETERS))}, got {min(unknown)[:80]!r}")
    if request.inputs[0].parameter("sample_rate_hz") is not None:
        raise InputError("inputs.parameters", "expected sample_rate_hz among the request's own parameters")
    for output in request.outputs or ():
        if output.name not in _OUTPUT_NAMES:
            raise InputError("outputs", f"expected {', '.join(_OUTPUT_NAMES)}; got {output.name[:80]!r}")
        if output.parameter("classification"):
            raise InputError("outputs", "classification is not supported; ask for the output `fault`")


def _as_signals(tensor: NDArray[Any], diagnoser: Diagnoser) -> NDArray[Any]:
    """(batch, channels, samples), from that, from the model's declared shape, or from one item of it."""
    model_input = diagnoser.manifest.input
    channels, signals = len(model_input.channels), tensor
    if tensor.ndim in (1, 2):
        if isinstance(model_input, SnapshotInput):
            signals = np.atleast_2d(tensor)[:, :, None]
        else:
            signals = np.atleast_2d(tensor)[:, None] if channels == 1 else np.atleast_2d(tensor)[None]
    if signals.ndim != 3 or signals.shape[1] != channels:
        problem = f"expected {describe_input(diagnoser).shape}, got {list(tensor.shape)}"
        raise InputError("inputs.shape", problem, cause="shape")
    if len(signals) > MAX_BATCH:
        raise InputError("inputs.shape", f"expected a batch of at most {MAX_BATCH}", cause="too_large")
    return signals


def _reply(
    diagnoser: Diagnoser, request: InferRequest, evidence: Evidence, signals: int, stopwatch: Stopwatch
) -> tuple[PooledRuns, Response]:
    stopwatch.skip()
    pooled = pool_runs(evidence, diagnoser.manifest.calibration, len(evidence.logits) // signals)
    is_class = pooled.outcomes < len(diagnoser.manifest.classes)
    outputs = {
        "probabilities": pooled.probabilities,
        "fault": np.array(diagnoser.outcomes, object)[pooled.outcomes],
        "confidence": pooled.probabilities.max(axis=1) * is_class,  # a tensor has no null
        "clipped_windows": pooled.clipped_windows,
    }
    stopwatch.lap("verdict")
    head = {"model_name": diagnoser.name, "model_version": diagnoser.bundle.hash, "id": request.id or ""}
    body, json_bytes = encode(request, head, outputs)
    stopwatch.lap("reply")
    if json_bytes is None:
        return pooled, Response(body, media_type="application/json")
    return pooled, Response(body, headers={LENGTH_HEADER: str(json_bytes)}, media_type=BINARY)
