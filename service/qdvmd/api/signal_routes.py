"""The routes that take a signal: `/v1/diagnose` and `/v1/explain`."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic

import orjson
from numpy.typing import ArrayLike
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from qdvmd.api.bodies import Options, Parser, binary_samples, is_binary, read_body
from qdvmd.api.metrics import Metrics
from qdvmd.api.models import Models
from qdvmd.api.schemas import DiagnoseOptions, DiagnoseRequest, ExplainOptions, ExplainRequest
from qdvmd.diagnosis import Diagnoser, Explanation, Verdict
from qdvmd.diagnosis.stopwatch import Stopwatch

# A few windows are done sooner than a thread could be woken for them.
_INLINE_BODY_BYTES = 16 * 1024


@dataclass(frozen=True)
class SignalRoute(Generic[Options]):
    path: str
    summary: str
    parser: Parser[Options]
    reply_type: type[Verdict | Explanation]
    run: Callable[[Diagnoser, ArrayLike, Options, Stopwatch], Verdict | Explanation]


def _diagnose(diagnoser: Diagnoser, samples: ArrayLike, options: DiagnoseOptions, stopwatch: Stopwatch) -> Verdict:
    return diagnoser.diagnose(samples, options.sample_rate_hz, stopwatch=stopwatch, **options.facts())


def _explain(
    diagnoser: Diagnoser, samples: ArrayLike, options: ExplainOptions, stopwatch: Stopwatch
) -> Explanation:
    return diagnoser.explain(samples, options.sample_rate_hz, window=options.window, stopwatch=stopwatch, **options.facts())


SIGNAL_ROUTES: tuple[SignalRoute[Any], ...] = (
    SignalRoute("/v1/diagnose", "Name the fault", Parser(DiagnoseOptions, DiagnoseRequest), Verdict, _diagnose),
    SignalRoute(
        "/v1/explain", "Show a window's modes", Parser(ExplainOptions, ExplainRequest), Explanation, _explain
    ),
)


@dataclass(frozen=True)
class SignalEndpoint:
    """A plain ASGI endpoint: FastAPI's own request handling would take longer than the diagnosis."""

    route: SignalRoute[Any]
    models: Models
    metrics: Metrics
    executor: Executor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stopwatch = Stopwatch()
        request = Request(scope, receive)
        body = await read_body(request)
        if len(body) <= _INLINE_BODY_BYTES:
            verdict, reply = self._answer(request, body, stopwatch)
        else:
            loop = asyncio.get_running_loop()
            verdict, reply = await loop.run_in_executor(self.executor, self._answer, request, body, stopwatch)
        await Response(reply, media_type="application/json")(scope, receive, send)
        self.metrics.time_request(self.route.path, perf_counter() - stopwatch.started_s, stopwatch.seconds)
        self.metrics.count_verdict(verdict)

    def _answer(self, request: Request, body: bytes, stopwatch: Stopwatch) -> tuple[Verdict, bytes]:
        stopwatch.skip()
        if is_binary(request):
            options = self.route.parser.from_query(request)
            diagnoser = self.models.get(options.model)
            samples = binary_samples(body, len(diagnoser.manifest.input.channels))
        else:
            samples, options = self.route.parser.from_json(body, request)
            diagnoser = self.models.get(options.model)
        stopwatch.lap("parse")
        result = self.route.run(diagnoser, samples, options, stopwatch)
        reply = orjson.dumps(result)
        stopwatch.lap("reply")
        return result if isinstance(result, Verdict) else result.verdict, reply
