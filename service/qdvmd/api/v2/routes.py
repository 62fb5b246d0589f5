"""The protocol's routes."""

from importlib.metadata import version as installed_version

from fastapi import APIRouter, FastAPI
from starlette.routing import Route

from qdvmd.api.service import Service
from qdvmd.api.v2.infer import INFER_ROUTE, InferEndpoint, describe_input, describe_outputs, model_at
from qdvmd.api.v2.schemas import Health, ModelMetadata, ModelReady, ServerMetadata

__all__ = ["INFER_ROUTE", "add_v2_routes"]

_MODEL = "/v2/models/{name}"
_VERSION = _MODEL + "/versions/{version}"


def add_v2_routes(app: FastAPI, service: Service) -> None:
    infer = InferEndpoint(service)
    app.router.routes += [Route(f"{path}/infer", infer, methods=["POST"]) for path in (_MODEL, _VERSION)]
    router = APIRouter(tags=["Open Inference Protocol"])

    @router.get("/v2", summary="Server metadata")
    async def server_metadata() -> ServerMetadata:
        return ServerMetadata(name="qdvmd", version=installed_version("qdvmd"), extensions=["binary_tensor_data"])

    @router.get("/v2/health/live", summary="Is the process alive?")
    @router.get("/v2/health/ready", summary="Will it answer at full speed?")
    async def health() -> Health:
        """Both keys, since clients differ in which one they read."""
        return Health(live=True, ready=True)

    @router.get(_MODEL, summary="Model metadata")
    @router.get(_VERSION, include_in_schema=False)
    async def model_metadata(name: str, version: str | None = None) -> ModelMetadata:
        diagnoser = model_at(service.models, name, version)
        return ModelMetadata(
            name=name,
            versions=[diagnoser.bundle.hash],
            platform="qdvmd",
            inputs=[describe_input(diagnoser)],
            outputs=describe_outputs(diagnoser),
            classes=diagnoser.manifest.classes,
        )

    @router.get(f"{_MODEL}/ready", summary="Is the model served?")
    @router.get(f"{_VERSION}/ready", include_in_schema=False)
    async def model_ready(name: str, version: str | None = None) -> ModelReady:
        return ModelReady(name=model_at(service.models, name, version).name, ready=True)

    app.include_router(router)
