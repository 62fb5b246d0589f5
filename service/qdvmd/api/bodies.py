"""From a request's bytes to samples and options."""

import struct
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ValidationError
from starlette.datastructures import QueryParams
from starlette.types import Scope

from qdvmd.api.problems import BINARY, as_input_error
from qdvmd.api.schemas import DiagnoseOptions, Samples
from qdvmd.errors import InputError

# Parsed, each JSON value takes some 80 bytes, however few it took on the wire.
MAX_JSON_VALUES = 2_000_000

Body = bytes | bytearray
Model = TypeVar("Model", bound=BaseModel)
Options = TypeVar("Options", bound=DiagnoseOptions)


def parse_json(model: type[Model], body: Body) -> Model:
    if len(body) > MAX_JSON_VALUES and sum(map(body.count, b",[{")) > MAX_JSON_VALUES:
        problem = f"expected at most {MAX_JSON_VALUES} values as JSON; send more in binary"
        raise InputError("samples", problem, cause="too_large")
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise as_input_error(error.errors(include_url=False), ", ".join(model.model_fields)) from None


def parse_query(model: type[Model], query: bytes) -> Model:
    pairs = QueryParams(query)
    for name in pairs:
        if len(set(pairs.getlist(name))) > 1:
            raise InputError(name[:80], "expected one value, but the query has several")
    try:
        return model.model_validate(dict(pairs), strict=False)
    except ValidationError as error:
        raise as_input_error(error.errors(include_url=False), ", ".join(model.model_fields)) from None


class Parser(Generic[Options]):
    """A JSON body carries its options; a binary one has them in the query."""

    def __init__(self, options_type: type[Options], request_type: type[Options]) -> None:
        self.options_type = options_type
        self.request_type = request_type
        # A sensor sends the same query every time.
        self.from_query = lru_cache(maxsize=64)(self._from_query)

    def _from_query(self, query: bytes) -> Options:
        return parse_query(self.options_type, query)

    def from_json(self, body: Body, query: bytes) -> tuple[ArrayLike, Options]:
        parsed = parse_json(self.request_type, body)
        if query:
            _add_query(parsed, self.from_query(query))
        assert isinstance(parsed, Samples)
        samples, parsed.samples = parsed.samples, []  # the list is four times the size of the array
        return as_array(samples), parsed


def is_binary(scope: Scope) -> bool:
    """Anything else is read as JSON, since `curl -d` calls its data a form."""
    return bool(scope["header_of"].get(b"content-type", b"").lower().startswith(BINARY.encode()))


def binary_samples(body: Body, channels: int) -> ArrayLike:
    """Little-endian float32, one whole channel after another."""
    if len(body) % (4 * channels):
        problem = (
            f"expected little-endian float32 for {channels} channel(s), so a multiple of "
            f"{4 * channels} bytes; got {len(body)}"
        )
        raise InputError("samples", problem, cause="torn_body")
    samples = np.frombuffer(body, "<f4")
    return samples if channels == 1 else samples.reshape(channels, len(samples) // channels)


def as_array(numbers: list[float] | list[list[float]]) -> ArrayLike:
    """For one channel, four times as fast as `np.array`, which must first inspect every element."""
    if numbers and isinstance(numbers[0], list):
        return numbers
    array = np.empty(len(numbers))
    struct.pack_into(f"{len(numbers)}d", array.data, 0, *numbers)
    return array


def _add_query(options: DiagnoseOptions, query: DiagnoseOptions) -> None:
    for name in query.model_fields_set:
        value = getattr(query, name)
        if name in options.model_fields_set and getattr(options, name) not in (value, None):
            raise InputError(name, "expected one value, but the query and the body differ")
        setattr(options, name, value)
