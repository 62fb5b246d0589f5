"""From a request's bytes to samples and options."""

import struct
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError
from starlette.requests import Request

from qdvmd.api.problems import BINARY, as_input_error
from qdvmd.api.schemas import DiagnoseOptions, Numbers, Samples
from qdvmd.errors import InputError

MAX_BODY_BYTES = 64 * 2**20
# Parsed, each JSON value takes some 80 bytes, however few it took on the wire.
MAX_JSON_VALUES = 2_000_000

Options = TypeVar("Options", bound=DiagnoseOptions)


async def read_body(request: Request) -> bytes:
    """Refuses an oversized body from its header where there is one, and in any case before holding it all."""
    encoding = request.headers.get("content-encoding", "identity")
    if encoding.lower() != "identity":
        raise InputError("Content-Encoding", f"expected none, got {encoding[:80]!r}", cause="unsupported_encoding")
    _refuse_if_oversized(int(request.headers.get("content-length", 0)))
    chunks, size_bytes = [], 0
    async for chunk in request.stream():
        size_bytes += len(chunk)
        _refuse_if_oversized(size_bytes)
        chunks.append(chunk)
    return b"".join(chunks)


class Parser(Generic[Options]):
    """A JSON body carries its options; a binary one has them in the query."""

    def __init__(self, options_type: type[Options], request_type: type[Options]) -> None:
        self.options_type = options_type
        self.request_type = request_type

    def from_query(self, request: Request) -> Options:
        try:
            return self.options_type.model_validate(dict(request.query_params), strict=False)
        except ValidationError as error:
            raise as_input_error(error, ", ".join(self.options_type.model_fields)) from None

    def from_json(self, body: bytes, request: Request) -> tuple[ArrayLike, Options]:
        if len(body) > MAX_JSON_VALUES and sum(map(body.count, b",[{")) > MAX_JSON_VALUES:
            problem = f"expected at most {MAX_JSON_VALUES} values as JSON; send more as {BINARY}"
            raise InputError("samples", problem, cause="too_large")
        try:
            parsed = self.request_type.model_validate_json(body)
        except ValidationError as error:
            raise as_input_error(error, ", ".join(self.request_type.model_fields)) from None
        if request.scope["query_string"]:
            self._add_query(parsed, self.from_query(request))
        assert isinstance(parsed, Samples)
        samples = parsed.samples
        if samples and isinstance(samples[0], list):
            return samples, parsed
        return _as_array(samples), parsed

    @staticmethod
    def _add_query(options: DiagnoseOptions, query: DiagnoseOptions) -> None:
        for name in query.model_fields_set:
            value = getattr(query, name)
            if name in options.model_fields_set and getattr(options, name) not in (value, None):
                raise InputError(name, "expected one value, but the query and the body differ")
            setattr(options, name, value)


def is_binary(request: Request) -> bool:
    """Anything else is read as JSON, since `curl -d` calls its data a form."""
    return request.headers.get("content-type", "").lower().startswith(BINARY)


def binary_samples(body: bytes, channels: int) -> ArrayLike:
    """Little-endian float32, one whole channel after another."""
    if len(body) % (4 * channels):
        problem = (
            f"expected little-endian float32 for {channels} channel(s), so a multiple of "
            f"{4 * channels} bytes; got {len(body)}"
        )
        raise InputError("samples", problem, cause="torn_body")
    samples = np.frombuffer(body, "<f4")
    return samples if channels == 1 else samples.reshape(channels, -1)


def _as_array(numbers: Numbers) -> ArrayLike:
    """Four times as fast as `np.array`, which must first inspect every element."""
    array = np.empty(len(numbers))
    struct.pack_into(f"{len(numbers)}d", array.data, 0, *numbers)
    return array


def _refuse_if_oversized(size_bytes: int) -> None:
    if size_bytes > MAX_BODY_BYTES:
        problem = f"expected at most {MAX_BODY_BYTES} bytes; send a long signal in parts"
        raise InputError("body", problem, cause="too_large")
