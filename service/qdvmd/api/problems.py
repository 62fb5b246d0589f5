"""Every failure as one JSON shape, with the status that its cause deserves."""

import reprlib
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from starlette.responses import JSONResponse, Response

from qdvmd.api.schemas import Problem
from qdvmd.errors import InputError

BINARY = "application/octet-stream"
MEDIA_TYPE = "application/problem+json"

STATUS_OF_CAUSE = {
    "invalid_json": 400,
    "torn_body": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "unknown_model": 404,
    "not_found": 404,
    "no_such_route": 404,
    "wrong_method": 405,
    "conflict": 409,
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
    "bad_recording": 422,
    "bad_bundle": 422,
    "internal": 500,
    "overloaded": 503,
    "disk_full": 507,
}
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def problem_response(error: InputError, path: str) -> Response:
    """RFC 9457, but on `/v2` the shape that its clients look for."""
    status = STATUS_OF_CAUSE[error.cause]
    headers = _HEADERS_OF_STATUS.get(status)
    detail, field = (text.encode(errors="replace").decode() for text in (str(error), error.field))
    if path.startswith("/v2"):
        return JSONResponse({"error": detail}, 400 if status == 422 else status, headers)
    title = HTTPStatus(status).phrase
    problem = Problem(title=title, status=status, detail=detail, field=field, cause=error.cause)
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


def as_input_error(faults: Sequence[Mapping[str, Any]], known_fields: str = "") -> InputError:
    """The one of pydantic's faults worth telling. Of a union's branches, that is the one that got furthest."""
    fault = max(
        faults,
        key=lambda fault: ([part for part in fault["loc"] if isinstance(part, int)], len(fault["loc"])),
    )
    kind, place = fault["type"], fault["loc"]
    if kind == "json_invalid":
        return InputError("body", f"expected valid JSON: {fault['ctx']['error']}", cause="invalid_json")
    if not place:
        if kind == "value_error":
            return InputError("body", str(fault["ctx"]["error"]))
        return InputError("body", "expected a JSON object")

    # A union adds the name of its branch to the place.
    names = [str(part) for part in place if isinstance(part, str) and "[" not in part]
    field = ".".join(name for name in names if name not in ("str", "int", "float"))[:120] or str(place[0])
    if kind == "extra_forbidden":
        return InputError(field, f"not a field of this request{known_fields and '; expected '}{known_fields}")
    if kind == "missing":
        return InputError(field, "expected a value, but it is missing")
    got = reprlib.repr(fault["input"])
    if field not in ("samples", "inputs.data"):
        problem = fault["msg"].replace("Input should be", "expected").removeprefix("Value error, ")
        return InputError(field, f"{problem}, got {got}")

    position = "".join(f"[{part}]" for part in place[place.index(names[-1]) :] if isinstance(part, int))
    if kind == "finite_number":
        return InputError(field, f"expected finite numbers, got {got} at {position}", cause="not_finite")
    is_shape = kind == "list_type" or isinstance(fault["input"], list)
    problem = f"expected a list of numbers, or one such list a channel, got {got}"
    return InputError(
        field,
        f"{problem} at {position}" if position else problem,
        cause="shape" if is_shape else "not_a_number",
    )
