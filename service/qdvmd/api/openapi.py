"""OpenAPI for the signal routes, which FastAPI cannot derive, with examples that the served models answer."""

from typing import Any

import numpy as np
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from qdvmd.api import problems
from qdvmd.api.models import Models
from qdvmd.api.schemas import Problem
from qdvmd.api.signal_routes import SIGNAL_ROUTES, SignalRoute
from qdvmd.bundle.schema import WaveformInput
from qdvmd.dsp.simulate import SIMULATED_MODEL, simulate_bearing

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
    paths = {}
    for route in SIGNAL_ROUTES:
        as_json = {"schema": reference(route.parser.request_type), "examples": _examples(models)}
        as_binary = {"schema": {"type": "string", "format": "binary"}}
        reply = {"description": "Done", "content": {"application/json": {"schema": reference(route.reply_type)}}}
        operation = {
            "operationId": route.path.rsplit("/", 1)[-1],
            "summary": route.summary,
            "description": _DESCRIPTION,
            "parameters": _query_parameters(route),
            "requestBody": {"required": True, "content": {"application/json": as_json, problems.BINARY: as_binary}},
            "responses": {"200": reply, "4XX": refusal},
        }
        paths[route.path] = {"post": operation}
    return document | {"paths": paths | document["paths"]}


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
        examples[diagnoser.name] = {"summary": summary, "value": value | {"samples": samples.round(5).tolist()}}
    return examples
