"""The HTTP application."""

import os
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client.exposition import choose_encoder
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from qdvmd.api.metrics import Metrics
from qdvmd.api.models import Models
from qdvmd.api.openapi import build_openapi
from qdvmd.api.problems import problem_response
from qdvmd.api.schemas import ModelInfo, ModelList, Status
from qdvmd.api.signal_routes import SIGNAL_ROUTES, SignalEndpoint
from qdvmd.errors import InputError


def create_app(models: Models) -> FastAPI:
    metrics = Metrics(models, [route.path for route in SIGNAL_ROUTES])
    executor = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="diagnosis")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with executor:
            yield

    app: FastAPI = FastAPIOffline(
        title="qdvmd",
        summary="Says what is wrong with a machine, from its vibration or its currents.",
        version=version("qdvmd"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        lifespan=lifespan,
    )
    # First in the table, which is searched in order.
    app.router.routes[:0] = [
        Route(route.path, SignalEndpoint(route, models, metrics, executor), methods=["POST"])
        for route in SIGNAL_ROUTES
    ]
    _add_service_routes(app, models, metrics)
    _add_error_handlers(app, metrics)
    app.openapi = cache(lambda: build_openapi(app, models))  # type: ignore[method-assign]
    return app


def _add_service_routes(app: FastAPI, models: Models, metrics: Metrics) -> None:
    @app.get("/v1/models", summary="List the models")
    async def list_models() -> ModelList:
        return ModelList(default=models.default_name, models=[ModelInfo.of(model) for model in models])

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
        return Response(encode(metrics.registry), headers={"content-type": content_type})


def _add_error_handlers(app: FastAPI, metrics: Metrics) -> None:
    def refuse(cause: str, detail: str, field: str | None = None) -> Response:
        metrics.count_error(cause)
        return problem_response(cause, detail, field)

    @app.exception_handler(InputError)
    async def bad_input(_: Request, error: InputError) -> Response:
        return refuse(error.cause, str(error), error.field)

    @app.exception_handler(ClientDisconnect)
    async def hung_up(_: Request, __: ClientDisconnect) -> Response:
        return refuse("torn_body", "body: the connection closed before its end", "body")

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        cause = "wrong_method" if error.status_code == 405 else "no_such_route"
        response = refuse(cause, f"no route takes {request.method} {request.url.path[:80]}; see /docs")
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def crashed(_: Request, __: Exception) -> Response:
        return refuse("internal", "a fault in qdvmd itself; its log has the cause")
