"""OpenAPI for the signal routes, which FastAPI cannot derive, with examples that the served models answer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from qdvmd.api import problems
from qdvmd.api.models import Models
from qdvmd.api.schemas import Problem
from qdvmd.api.signal_routes import SIGNAL_ROUTES, SignalRoute
from qdvmd.api.v2.infer import INFER_ROUTE, describe_input
from qdvmd.api.v2.schemas import Failure, InferReply, InferRequest
from qdvmd.bundle.schema import WaveformInput
from qdvmd.dsp.simulate import SIMULATED_MODEL, simulate_bearing

_BYTES = {"type": "string", "format": "binary"}
_DESCRIPTION = (
    "Send JSON, or little-endian float32 (one whole channel after another) with the options in the query. "
    "A longer signal is cut into back-to-back windows, all scored, whose evidence is pooled."
)


def build_openapi(app: FastAPI, models: Models) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    schemas = document["components"]["schemas"]

    def reference(type_: type) -> dict[str, str]:
        schema = TypeAdapter(type_).json_schema(ref_template="#/components/schemas/{model}")
        schemas.update(schema.pop("$defs", {}) | {type_.__name__: schema})
        return {"$ref": f"#/components/schemas/{type_.__name__}"}

    refusal = {"description": "Refused", "content": {problems.MEDIA_TYPE: {"schema": reference(Problem)}}}
    paths: dict[str, Any] = {}
    for route in SIGNAL_ROUTES:
        as_json = {"schema": reference(route.parser.request_type), "examples": _examples(models)}
        as_binary = {"schema": _BYTES}
        reply = {
            "description": "Done",
            "content": {"application/json": {"schema": reference(route.reply_type)}},
        }
        operation = {
            "operationId": route.path.rsplit("/", 1)[-1],
            "summary": route.summary,
            "description": _DESCRIPTION,
            "parameters": _query_parameters(route),
            "requestBody": {
                "required": True,
                "content": {"application/json": as_json, problems.BINARY: as_binary},
            },
            "responses": {"200": reply},
        }
        paths[route.path] = {"post": operation}
    paths[INFER_ROUTE] = {"post": _infer_operation(models, reference)}
    paths |= document["paths"]

    failure = {"description": "Refused", "content": {"application/json": {"schema": reference(Failure)}}}
    for path, operations in paths.items():
        for operation in operations.values():
            responses = operation["responses"]
            responses.pop("422", None)  # FastAPI's own shape, which we never send
            responses["4XX"] = responses["5XX"] = failure if path.startswith("/v2") else refusal
    for name in ("HTTPValidationError", "ValidationError"):
        schemas.pop(name, None)
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"paths": paths, "security": [{}, {"token": []}]}


def _infer_operation(models: Models, reference: Callable[[type], dict[str, str]]) -> dict[str, Any]:
    diagnoser = next(iter(models))
    tensor = describe_input(diagnoser)
    data = diagnoser.bundle.checks.windows[0].astype(np.float64).ravel().round(5).tolist()
    example = {"inputs": [tensor.model_dump() | {"shape": [1, *tensor.shape[1:]], "data": data}]}
    replies = {"application/json": {"schema": reference(InferReply)}, problems.BINARY: {"schema": _BYTES}}
    return {
        "operationId": "infer",
        "tags": ["Open Inference Protocol"],
        "summary": "A verdict for each signal of a batch",
        "parameters": [
            {
                "name": "name",
                "in": "path",
                "required": True,
                "schema": {"type": "string"},
                "example": diagnoser.name,
            }
        ],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": reference(InferRequest), "example": example}},
        },
        "responses": {"200": {"description": "Done", "content": replies}},
    }


def _query_parameters(route: SignalRoute[Any]) -> list[dict[str, Any]]:
    schema = route.parser.options_type.model_json_schema(ref_template="#/components/schemas/{model}")
    parameters = []
    for name, field in schema["properties"].items():
        field.pop("default", None)  # Swagger UI would send it, against the body's own value
        not_null = field.get("anyOf", [field])[0]
        parameters.append({"name": name, "in": "query", "description": field["description"], "schema": not_null})
    return parameters


def _examples(models: Models) -> dict[str, Any]:
    examples = {}
    for diagnoser in sorted(models, key=lambda diagnoser: diagnoser.name != SIMULATED_MODEL):
        model_input = diagnoser.manifest.input
        if not isinstance(model_input, WaveformInput):
            continue
        if diagnoser.name == SIMULATED_MODEL:
            summary, samples = "A simulated outer-race fault", simulate_bearing("outer_race")[:512]
        else:
            summary = f"A synthetic window for {diagnoser.name}"
            samples = diagnoser.bundle.checks.windows[0].astype(np.float64).squeeze()
        value = {"model": diagnoser.name, "sample_rate_hz": model_input.sample_rate_hz}
        examples[diagnoser.name] = {
            "summary": summary,
            "value": value | {"samples": samples.round(5).tolist()},
        }
    return examples
