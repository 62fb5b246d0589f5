"""The routes of monitoring. Whatever may wait for a lock or the disk runs in the pool."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import StreamingResponse

from qdvmd.api.assets.intake import binary_chunk, json_chunk, take_chunk
from qdvmd.api.assets.schemas import (
    Acknowledgement,
    AlarmList,
    AssetList,
    ChunkOptions,
    ChunkRequest,
    KeptSignal,
    Label,
    Learn,
    Trend,
)
from qdvmd.api.bodies import is_binary, parse_json
from qdvmd.api.problems import BINARY
from qdvmd.api.workers import Workers
from qdvmd.monitoring import AssetDeclaration, Monitor
from qdvmd.monitoring.declaration import ID_PATTERN
from qdvmd.monitoring.reports import Alarm, AssetStatus, Receipt, Step

ASSET = "/v1/assets/{asset}"
POINT = ASSET + "/points/{point}"
ALARM = ASSET + "/alarms/{alarm}"

_ZIP = "application/zip"
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_JSON = "application/json"
_DECLARATION_EXAMPLE = {
    "name": "Feed pump",
    "rpm": 1770,
    "machine": "medium_rigid",
    "points": {"drive-end": {"sample_rate_hz": 12000, "unit": "g", "bearing": "6205"}},
}

AssetId = Annotated[str, Path(json_schema_extra={"pattern": ID_PATTERN}, examples=["pump-1"])]
PointName = Annotated[str, Path(examples=["drive-end"])]


def asset_router(monitor: Monitor, workers: Workers) -> APIRouter:
    router = APIRouter(tags=["Monitoring"])
    _add_asset_routes(router, monitor, workers)
    _add_point_routes(router, monitor, workers)
    _add_alarm_routes(router, monitor, workers)
    return router


def _add_asset_routes(router: APIRouter, monitor: Monitor, workers: Workers) -> None:
    @router.get("/v1/assets", summary="List the machines, worst first", response_model=AssetList)
    async def list_assets() -> Response:
        text = await workers.run(lambda: AssetList(assets=monitor.statuses()).model_dump_json())
        return Response(text, media_type=_JSON)

    declaring = _json_body({"$ref": "#/components/schemas/AssetDeclaration"}, example=_DECLARATION_EXAMPLE)

    @router.put(ASSET, summary="Declare a machine, or change its declaration", openapi_extra=declaring)
    async def declare_asset(asset: AssetId, request: Request, forget: bool = False) -> AssetStatus:
        """Removing a point with a past, or changing its rate, axes or unit, needs `forget`."""
        declaration = parse_json(AssetDeclaration, request.scope["body"])
        return await workers.run(lambda: monitor.declare(asset, declaration, forget=forget).status())

    @router.get(ASSET, summary="How is this machine?")
    async def get_asset(asset: AssetId) -> AssetStatus:
        return monitor[asset].status()

    @router.delete(ASSET, status_code=204, summary="Delete a machine and all its record")
    async def delete_asset(asset: AssetId) -> None:
        await workers.run(monitor.delete, asset)

    learning = _json_body(Learn.model_json_schema())

    @router.post(ASSET + "/learn", summary="Learn again, or learn more", openapi_extra=learning)
    async def learn(asset: AssetId, request: Request) -> AssetStatus:
        """`extend` is refused with 409 while an alarm is open."""
        asked = parse_json(Learn, request.scope["body"])
        await workers.run(monitor[asset].learn, asked.mode, asked.point, asked.learn_s)
        return monitor[asset].status()

    @router.get(
        ASSET + "/export",
        summary="Export healthy and labelled signals for `qdvmd-train fit`",
        response_class=StreamingResponse,
        responses={200: {"content": {_ZIP: _BYTES}}},
    )
    async def export(asset: AssetId, point: str | None = None) -> Response:
        """A ZIP archive. `point` is needed where the points differ in axes or unit."""
        pieces = await workers.run(monitor.export, asset, point)
        headers = {"content-disposition": f'attachment; filename="{monitor[asset].id}.zip"'}
        return StreamingResponse(pieces, headers=headers, media_type=_ZIP)


def _add_point_routes(router: APIRouter, monitor: Monitor, workers: Workers) -> None:
    sending = _json_body(ChunkRequest.model_json_schema())
    sending["requestBody"]["content"][BINARY] = _BYTES
    sending["parameters"] = [
        {"name": name, "in": "query", "description": field["description"], "schema": field["anyOf"][0]}
        for name, field in ChunkOptions.model_json_schema()["properties"].items()
    ]

    @router.post(POINT + "/samples", summary="Send a chunk of samples", openapi_extra=sending)
    async def add_samples(asset: AssetId, point: PointName, request: Request) -> Receipt:
        """JSON, or little-endian float32 (one whole axis after another) with the options in the query."""
        body, query = request.scope["body"], request.scope["query_string"]
        decode = binary_chunk(body, query) if is_binary(request.scope) else json_chunk(body, query)
        return await take_chunk(workers, monitor[asset], point, decode, len(body))

    @router.get(POINT + "/trend", summary="The latest rows of a point's trend", response_model=Trend)
    async def get_trend(
        asset: AssetId,
        point: PointName,
        step: Step = "minute",
        limit: Annotated[int, Query(ge=1, le=20_000)] = 1000,
    ) -> Response:
        """`frame` has the last 600 frames since the service started."""
        text = await workers.run(
            lambda: Trend(step=step, rows=monitor[asset].trend(point, step, limit)).model_dump_json()
        )
        return Response(text, media_type=_JSON)


def _add_alarm_routes(router: APIRouter, monitor: Monitor, workers: Workers) -> None:
    @router.get(ASSET + "/alarms", summary="List a machine's alarms, newest first")
    async def list_alarms(asset: AssetId) -> AlarmList:
        return AlarmList(alarms=monitor[asset].alarms())

    acknowledging = _json_body(Acknowledgement.model_json_schema(), required=False)

    @router.post(ALARM + "/acknowledge", summary="Say that an alarm has been seen", openapi_extra=acknowledging)
    async def acknowledge(asset: AssetId, alarm: str, request: Request) -> Alarm:
        note = parse_json(Acknowledgement, request.scope["body"] or b"{}").note
        return await workers.run(monitor[asset].acknowledge, alarm, note)

    @router.put(ALARM + "/label", summary="Say what was found", openapi_extra=_json_body(Label.model_json_schema()))
    async def label(asset: AssetId, alarm: str, request: Request) -> Alarm:
        return await workers.run(monitor[asset].label, alarm, parse_json(Label, request.scope["body"]).label)

    @router.post(ALARM + "/add-to-normal", summary="End a false alarm, and learn its signal")
    async def add_to_normal(asset: AssetId, alarm: str) -> Alarm:
        return await workers.run(monitor[asset].add_to_normal, alarm)

    @router.get(ALARM + "/signal", summary="The signal behind an alarm", response_model=KeptSignal)
    async def get_signal(asset: AssetId, alarm: str) -> Response:
        def as_json() -> str:
            machine = monitor[asset]
            rate_hz = machine.watch(machine.logbook[alarm].point).point.sample_rate_hz
            samples = machine.signal(alarm)[-1].samples.tolist()
            return KeptSignal(sample_rate_hz=rate_hz, samples=samples).model_dump_json()

        return Response(await workers.run(as_json), media_type=_JSON)


def _json_body(schema: dict[str, Any], required: bool = True, **more: object) -> dict[str, Any]:
    """The routes parse their own bodies, so as to take what `curl -d` calls a form."""
    return {"requestBody": {"required": required, "content": {_JSON: {"schema": schema, **more}}}}
