"""Every failure as one JSON shape, with the status that its cause deserves."""

import reprlib
from http import HTTPStatus

from pydantic import ValidationError
from starlette.responses import Response

from qdvmd.api.schemas import Problem
from qdvmd.errors import InputError

BINARY = "application/octet-stream"
MEDIA_TYPE = "application/problem+json"

STATUS_OF_CAUSE = {
    "invalid_json": 400,
    "torn_body": 400,
    "unknown_model": 404,
    "no_such_route": 404,
    "wrong_method": 405,
    "too_large": 413,
    "unsupported_encoding": 415,
    "invalid_value": 422,
    "not_a_number": 422,
    "not_finite": 422,
    "shape": 422,
    "channel_count": 422,
    "too_short": 422,
    "rate_too_low": 422,
    "rate_too_high": 422,
    "internal": 500,
}


def problem_response(cause: str, detail: str, field: str | None = None) -> Response:
    status = STATUS_OF_CAUSE[cause]
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field, cause=cause)
    return Response(problem.model_dump_json(), status, media_type=MEDIA_TYPE)


def as_input_error(error: ValidationError, known_fields: str) -> InputError:
    """The one fault worth telling. Of a union's branches, that is the one that got furthest."""
    fault = max(
        error.errors(include_url=False),
        key=lambda fault: ([part for part in fault["loc"] if isinstance(part, int)], len(fault["loc"])),
    )
    if fault["type"] == "json_invalid":
        return InputError("body", f"expected JSON, or float32 sent as {BINARY}; {fault['ctx']['error']}", cause="invalid_json")
    if not fault["loc"]:
        return InputError("body", 'expected a JSON object, such as {"samples": [...]}')

    field = str(fault["loc"][0])[:80]
    got = reprlib.repr(fault["input"])
    if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
        return InputError(field, f"not a field of this request; expected {known_fields}")
    if fault["type"] == "missing":
        return InputError(field, "expected a list of numbers, but it is missing")
    if field != "samples":
        return InputError(field, f"{fault['msg'].replace('Input should be', 'expected')}, got {got}")

    position = "".join(f"[{part}]" for part in fault["loc"] if isinstance(part, int))
    if fault["type"] == "finite_number":
        return InputError(field, f"expected finite numbers, got {got} at {position}", cause="not_finite")
    is_shape = fault["type"] == "list_type" or isinstance(fault["input"], list)
    problem = f"expected a list of numbers, or one such list a channel, got {got}{position and ' at '}{position}"
    return InputError(field, problem, cause="shape" if is_shape else "not_a_number")
