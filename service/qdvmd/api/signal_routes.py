"""The routes that take a signal: `/v1/diagnose` and `/v1/explain`."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic

import orjson
from starlette.types import Receive, Scope, Send

from qdvmd.api.bodies import Options, Parser, binary_samples, is_binary
from qdvmd.api.schemas import DiagnoseOptions, DiagnoseRequest, ExplainOptions, ExplainRequest
from qdvmd.api.service import Service
from qdvmd.diagnosis import Diagnoser, Explanation, Verdict
from qdvmd.diagnosis.diagnoser import Prepared
from qdvmd.diagnosis.stopwatch import Stopwatch

_JSON_HEADER = (b"content-type", b"application/json")


@dataclass(frozen=True)
class SignalRoute(Generic[Options]):
    path: str
    summary: str
    parser: Parser[Options]
    reply_type: type[Verdict | Explanation]


SIGNAL_ROUTES: tuple[SignalRoute[Any], ...] = (
    SignalRoute("/v1/diagnose", "Name the fault", Parser(DiagnoseOptions, DiagnoseRequest), Verdict),
    SignalRoute("/v1/explain", "Show a window's modes", Parser(ExplainOptions, ExplainRequest), Explanation),
)


@dataclass(frozen=True)
class SignalEndpoint:
    """A plain ASGI endpoint: FastAPI's own request handling would take longer than the diagnosis."""

    route: SignalRoute[Any]
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        workers, metrics, stopwatch = self.service.workers, self.service.metrics, Stopwatch()
        diagnoser, prepared, window = await workers.run_sized(len(scope["body"]), self._prepare, scope, stopwatch)
        result: Verdict | Explanation
        if isinstance(prepared, Verdict):
            result = verdict = prepared
        else:
            evidence = await workers.score(diagnoser, prepared.windows, stopwatch)
            stopwatch.skip()
            result = verdict = diagnoser.conclude(evidence, prepared.sample_rate_hz, prepared.physical)
            if window is not None:
                result = diagnoser.describe(verdict, prepared, window)
            stopwatch.lap("verdict")
        reply = orjson.dumps(result)
        stopwatch.lap("reply")
        headers = [_JSON_HEADER, (b"content-length", b"%d" % len(reply))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": reply})
        metrics.time_request(self.route.path, perf_counter() - scope["arrived_s"], stopwatch.seconds)
        metrics.count_verdict(verdict)

    def _prepare(self, scope: Scope, stopwatch: Stopwatch) -> tuple[Diagnoser, Prepared | Verdict, int | None]:
        """Also returns the window to explain, if any."""
        stopwatch.skip()
        parser, models = self.route.parser, self.service.models
        if is_binary(scope):
            options = parser.from_query(scope["query_string"])
            diagnoser = models.get(options.model)
            samples = binary_samples(scope["body"], len(diagnoser.manifest.input.channels))
        else:
            samples, options = parser.from_json(scope["body"], scope["query_string"])
            diagnoser = models.get(options.model)
        stopwatch.lap("parse")
        rate_hz, facts = options.sample_rate_hz, options.facts()
        if self.route.reply_type is Verdict:
            return diagnoser, diagnoser.prepare(samples, rate_hz, facts, stopwatch), None
        return (
            diagnoser,
            diagnoser.prepare_to_explain(samples, rate_hz, facts, options.window, stopwatch),
            options.window,
        )
