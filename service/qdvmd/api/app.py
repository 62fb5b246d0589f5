"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client.exposition import choose_encoder
from starlette.exceptions import HTTPException
from starlette.routing import Route

from qdvmd.api.access import Access
from qdvmd.api.gate import Gate
from qdvmd.api.metrics import Metrics
from qdvmd.api.models import Models
from qdvmd.api.openapi import build_openapi
from qdvmd.api.page import add_page
from qdvmd.api.plant import Plant, PlantSettings
from qdvmd.api.problems import as_input_error, problem_response
from qdvmd.api.schemas import ModelInfo, ModelList, Status
from qdvmd.api.service import Service
from qdvmd.api.signal_routes import SIGNAL_ROUTES, SignalEndpoint
from qdvmd.api.v2.routes import INFER_ROUTE, add_v2_routes
from qdvmd.api.workers import Workers
from qdvmd.errors import InputError

_CAUSE_OF_STATUS = {404: "no_such_route", 405: "wrong_method"}


def create_app(models: Models, access: Access | None = None, plant_settings: PlantSettings | None = None) -> FastAPI:
    """By default it answers only under a loopback name, such as `http://localhost`."""
    metrics = Metrics(models, [*(route.path for route in SIGNAL_ROUTES), INFER_ROUTE])
    service = Service(models, Workers(), metrics)
    plant = Plant(plant_settings or PlantSettings(), service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(service.workers):
            async with plant:
                yield

    app: FastAPI = FastAPIOffline(
        title="qdvmd",
        summary="Says what is wrong with a machine, from its vibration or its currents.",
        version=version("qdvmd"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # /metrics is the one way out
        lifespan=lifespan,
    )
    app.state.service, app.state.plant = service, plant
    endpoints = {route.path: SignalEndpoint(route, service) for route in SIGNAL_ROUTES}
    app.add_middleware(Gate, access=access or Access(), metrics=metrics, shortcuts=endpoints)
    app.router.routes += [Route(path, endpoint, methods=["POST"]) for path, endpoint in endpoints.items()]
    add_v2_routes(app, service)
    app.include_router(plant.router)
    _add_service_routes(app, service)
    add_page(app, service)
    _add_error_handlers(app, metrics)
    app.openapi = lambda: build_openapi(app, models)  # type: ignore[method-assign]
    return app


def _add_service_routes(app: FastAPI, service: Service) -> None:
    models = service.models

    @app.get("/v1/models", summary="List the models")
    async def list_models() -> ModelList:
        return ModelList(default=models.default_name, models=[ModelInfo.of(model) for model in models])

    @app.post("/v1/models/reload", summary="Serve the bundles that are now on disk")
    async def reload_models() -> ModelList:
        """Each changed bundle is verified and warmed before the swap. A bad one leaves the old one serving."""
        # Not in the pool: building an engine may take minutes.
        if problems := await asyncio.to_thread(models.reload):
            raise InputError("bundle", "; ".join(problems), cause="bad_bundle")
        return await list_models()

    @app.get("/healthz", summary="Is the process alive?")
    async def alive() -> Status:
        return Status(status="alive")

    @app.get("/readyz", summary="Will it answer at full speed?")
    async def ready() -> Status:
        """The port opens only once every model is compiled, warm and self-checked."""
        return Status(status="ready")

    @app.get("/metrics", summary="Prometheus metrics", response_class=Response)
    async def scrape(request: Request) -> Response:
        encode, content_type = choose_encoder(request.headers.get("accept", ""))
        # A thread of its own: on the loop it would hold up single windows, and in the pool it would queue.
        text = await asyncio.to_thread(encode, service.metrics.registry)
        return Response(text, headers={"content-type": content_type})


def _add_error_handlers(app: FastAPI, metrics: Metrics) -> None:
    @app.exception_handler(InputError)
    async def refuse(request: Request, error: InputError) -> Response:
        metrics.count_error(error.cause)
        return problem_response(error, request.scope["path"])

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        # FastAPI puts "body" or "query" before each field's name.
        faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
        return await refuse(request, as_input_error(faults))

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        if error.status_code not in _CAUSE_OF_STATUS:
            return await refuse(request, InputError("body", str(error.detail), cause="torn_body"))
        problem = f"no route takes {request.method} {request.scope['path'][:80]}; see /docs"
        response = await refuse(request, InputError("path", problem, cause=_CAUSE_OF_STATUS[error.status_code]))
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def crashed(request: Request, _: Exception) -> Response:
        return await refuse(request, InputError("service", "a fault of its own; see its log", cause="internal"))
