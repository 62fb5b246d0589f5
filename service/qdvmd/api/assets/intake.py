"""Samples on their way to a point, whether they came by HTTP or MQTT."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from qdvmd.api.assets.schemas import ChunkOptions, ChunkRequest
from qdvmd.api.bodies import Body, as_array, binary_samples, parse_json, parse_query
from qdvmd.api.workers import Workers
from qdvmd.errors import InputError
from qdvmd.monitoring import Asset, Chunk
from qdvmd.monitoring.reports import Outcome, Receipt
from qdvmd.monitoring.watch import Watch

Decoder = Callable[[int], tuple[ArrayLike, ChunkOptions]]
"""Given the number of axes."""

_SAME_RATE_TOLERANCE = 1e-3


def json_chunk(body: Body, query: bytes = b"") -> Decoder:
    def decode(_: int) -> tuple[ArrayLike, ChunkOptions]:
        request = parse_json(ChunkRequest, body)
        for name, value in parse_query(ChunkOptions, query).model_dump(exclude_none=True).items() if query else ():
            if getattr(request, name) not in (value, None):
                raise InputError(name, "expected one value, but the query and the body differ")
            setattr(request, name, value)
        return as_array(request.samples), request

    return decode


def binary_chunk(body: Body, query: bytes) -> Decoder:
    return lambda axes: (binary_samples(body, axes), parse_query(ChunkOptions, query))


async def take_chunk(workers: Workers, asset: Asset, point: str, decode: Decoder, body_bytes: int) -> Receipt:
    """Returns once it is judged. A long one goes through the pool in turns, with other work between them."""
    watch = asset.watch(point)
    outcome, frames = await workers.run_sized(body_bytes, _accept, watch, decode)
    while frames and watch.stream.frames:
        await workers.run(asset.advance, watch)
    return asset.receipt(watch, outcome, frames)


def _accept(watch: Watch, decode: Decoder) -> tuple[Outcome, int]:
    try:
        samples, options = decode(len(watch.point.axes))
        rate_hz = watch.point.sample_rate_hz
        if abs((options.sample_rate_hz or rate_hz) / rate_hz - 1) > _SAME_RATE_TOLERANCE:
            problem = f"expected the point's own {rate_hz:g} Hz, got {options.sample_rate_hz:g}"
            raise InputError("sample_rate_hz", problem)
        return watch.accept(Chunk(samples, options.time_s, options.sequence, options.rpm))
    except InputError:
        watch.stream.interrupt()
        raise
