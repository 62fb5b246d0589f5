"""`/v1/recordings`."""

import asyncio
import io
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Request, Response
from fastapi import Path as InPath
from scipy.io import wavfile
from starlette.types import Scope

from qdvmd.api import problems
from qdvmd.api.gate import MAX_UPLOAD_BYTES, UPLOAD_PATH
from qdvmd.api.recordings.form import COMTRADE_SUFFIXES, MEDIA_TYPE, save_upload
from qdvmd.api.recordings.reading import ChannelChoiceError, read_upload
from qdvmd.api.recordings.schemas import ChannelProblem, RecordingChoices, RecordingOptions, Simulations
from qdvmd.api.service import Service
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.inspection import Inspection, Inspector
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd.dsp.bearings import CATALOGUE
from qdvmd.dsp.severity import MACHINE_LIMITS_MM_S
from qdvmd.dsp.simulate import BEARING, FAULTS, SIMULATED_MODEL, simulate_bearing
from qdvmd.errors import InputError
from qdvmd.recordings import SUFFIXES

_SIMULATIONS = Simulations(faults=list(FAULTS), model=SIMULATED_MODEL, rpm=1770, bearing=BEARING, unit="g")
_SIMULATED_RATE_HZ = 12000
_SIMULATED_S = 2.0
_WAV = "audio/wav"
_BYTES = {"type": "string", "format": "binary"}


def recording_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix=UPLOAD_PATH, tags=["Recordings"])
    workers = service.workers
    # A file can unpack to many times its size, so only one is open at a time. It has every core meanwhile.
    one_at_a_time = asyncio.Lock()

    def open_upload(scope: Scope) -> tuple[Diagnoser, Inspector]:
        with TemporaryDirectory(prefix="qdvmd-") as folder:
            upload = save_upload(scope["header_of"].get(b"content-type", b""), scope["body"], Path(folder))
            diagnoser = service.models.get(upload.options.model)
            recording = read_upload(upload, diagnoser)
        return diagnoser, Inspector(diagnoser, recording, upload.options.facts(), upload.options.window)

    @router.post("", summary="Inspect a file", response_model=Inspection, openapi_extra=_request_body())
    async def inspect_recording(request: Request) -> Response:
        """The verdict and the curves behind it. The file is not kept.

        Where a channel must be chosen, the refusal also has `channels` and `states_rate`.
        """
        if request.scope["query_string"]:
            raise InputError("query", "expected the options as fields of the form, beside the file")
        async with one_at_a_time:
            try:
                diagnoser, inspector = await workers.run(open_upload, request.scope)
            except ChannelChoiceError as error:
                service.metrics.count_error(error.cause)
                return _offer_channels(error)
            prepared = inspector.prepared
            evidence = await workers.score(diagnoser, prepared.windows, Stopwatch()) if prepared else None
            inspection = await workers.run(inspector.finish, evidence)
        if inspection.verdict:
            service.metrics.count_verdict(inspection.verdict)
        return Response(await workers.run(orjson.dumps, inspection), media_type="application/json")

    @router.get("/choices", summary="What can be sent")
    async def list_choices() -> RecordingChoices:
        return RecordingChoices(
            suffixes=list(dict.fromkeys([*SUFFIXES, *COMTRADE_SUFFIXES])),
            max_bytes=MAX_UPLOAD_BYTES,
            bearings=list(CATALOGUE),
            machines=list(MACHINE_LIMITS_MM_S),
            simulations=_SIMULATIONS,
        )

    @router.get(
        "/simulated/{fault}",
        summary="A simulated bearing's vibration, as a file",
        response_class=Response,
        responses={200: {"content": {_WAV: {"schema": _BYTES}}}},
    )
    async def simulate_recording(
        fault: Annotated[str, InPath(json_schema_extra={"enum": list(FAULTS)})],
    ) -> Response:
        return Response(await workers.run(_simulated_wav, fault), media_type=_WAV)

    return router


def _request_body() -> dict[str, Any]:
    fields = {"file": {"type": "array", "items": _BYTES, "description": "One, or a COMTRADE .cfg and .dat."}}
    for name, field in RecordingOptions.model_json_schema()["properties"].items():
        # A form has neither null nor mappings: of a union, it can send only the first kind.
        fields[name] = field.get("anyOf", [field])[0] | {"description": field["description"]}
    schema = {"type": "object", "properties": fields, "required": ["file"], "additionalProperties": False}
    return {"requestBody": {"required": True, "content": {MEDIA_TYPE: {"schema": schema}}}}


def _offer_channels(error: ChannelChoiceError) -> Response:
    status = HTTPStatus(problems.STATUS_OF_CAUSE[error.cause])
    problem = ChannelProblem(
        title=status.phrase,
        status=status,
        detail=str(error),
        field=error.field,
        cause=error.cause,
        channels=error.channels,
        states_rate=error.states_rate,
    )
    return Response(problem.model_dump_json(), status, media_type=problems.MEDIA_TYPE)


def _simulated_wav(fault: str) -> bytes:
    samples = simulate_bearing(fault, duration_s=_SIMULATED_S, sample_rate_hz=_SIMULATED_RATE_HZ, rpm=_SIMULATIONS.rpm)
    file = io.BytesIO()
    wavfile.write(file, _SIMULATED_RATE_HZ, samples.astype(np.float32))
    return file.getvalue()
