"""The routes of monitoring."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from qdvmd.api.assets.schemas import Acknowledgement, AlarmList, AssetList, KeptSignal, Label, Learn, Trend
from qdvmd.monitoring.declaration import AssetDeclaration
from qdvmd.monitoring.reports import Alarm, AssetStatus, Receipt, Step

ASSET = "/v1/assets/{asset}"
POINT = ASSET + "/points/{point}"
ALARM = ASSET + "/alarms/{alarm}"


def asset_router() -> APIRouter:
    router = APIRouter(tags=["Monitoring"])

    @router.get("/v1/assets")
    async def list_assets() -> AssetList:
        raise NotImplementedError

    @router.put(ASSET)
    async def declare_asset(asset: str, declaration: AssetDeclaration) -> AssetStatus:
        raise NotImplementedError

    @router.get(ASSET)
    async def get_asset(asset: str) -> AssetStatus:
        raise NotImplementedError

    @router.delete(ASSET, status_code=204)
    async def delete_asset(asset: str) -> None:
        raise NotImplementedError

    @router.post(POINT + "/samples")
    async def add_samples(asset: str, point: str, request: Request) -> Receipt:
        """JSON (`ChunkRequest`), or float32, one whole axis after another, with `ChunkOptions` in the query."""
        raise NotImplementedError

    @router.get(POINT + "/trend")
    async def get_trend(
        asset: str, point: str, step: Step = "minute", limit: Annotated[int, Query(ge=1, le=20_000)] = 1000
    ) -> Trend:
        """The latest rows. `frame` has the last 600 frames since the service started."""
        raise NotImplementedError

    @router.post(ASSET + "/learn")
    async def learn(asset: str, request: Learn) -> AssetStatus:
        """`extend` is refused with 409 while an alarm is open."""
        raise NotImplementedError

    @router.get(ASSET + "/alarms")
    async def list_alarms(asset: str) -> AlarmList:
        raise NotImplementedError

    @router.post(ALARM + "/acknowledge")
    async def acknowledge(asset: str, alarm: str, request: Acknowledgement | None = None) -> Alarm:
        raise NotImplementedError

    @router.put(ALARM + "/label")
    async def label(asset: str, alarm: str, request: Label) -> Alarm:
        raise NotImplementedError

    @router.post(ALARM + "/add-to-normal")
    async def add_to_normal(asset: str, alarm: str) -> Alarm:
        raise NotImplementedError

    @router.get(ALARM + "/signal")
    async def get_signal(asset: str, alarm: str) -> KeptSignal:
        raise NotImplementedError

    @router.get(ASSET + "/export")
    async def export(asset: str, point: str | None = None) -> Response:
        """A ZIP archive. `point` is needed where the points differ in their axes."""
        raise NotImplementedError

    return router
