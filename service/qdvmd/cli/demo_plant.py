"""The demo's machines. They are declared and fed through the routes that real ones use."""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from urllib.parse import urlencode

import numpy as np
from fastapi import FastAPI
from starlette.types import Message

from qdvmd.api.access import Access
from qdvmd.api.problems import BINARY
from qdvmd.dsp.samples import Float32s
from qdvmd.dsp.simulate import BEARING, SIMULATED_MODEL, simulate_bearing
from qdvmd.monitoring.declaration import AssetDeclaration, PointDeclaration

logger = logging.getLogger(__name__)

RATE_HZ = 12000
POINT = "drive_end"
HISTORY_S = 45
"""How long the machines have run when the demo starts, so that there is a normal and a trend to see."""
FAULT_FROM_S = 10
FAULT_GROWS_FOR_S = 20
DAMAGE_RANGE = (0.4, 1.5)  # a spall breaks out at once, and then grows

_LOOP_S = 60  # a whole number of turns at any whole rpm, so the signal repeats with no click


@dataclass(frozen=True)
class SimulatedMachine:
    id: str
    name: str
    rpm: int
    seed: int
    learn_s: float = 30
    fault: str | None = None
    stops_at_s: float = float("inf")

    @property
    def declaration(self) -> AssetDeclaration:
        point = PointDeclaration(sample_rate_hz=RATE_HZ, unit="g", bearing=BEARING, model=SIMULATED_MODEL)
        return AssetDeclaration(
            name=self.name,
            simulated=True,
            rpm=self.rpm,
            machine="medium_rigid",
            learn_s=self.learn_s,
            points={POINT: point},
        )

    def second(self, since_start_s: int) -> tuple[Float32s, int]:
        """One second of acceleration in g, and the speed in rpm."""
        healthy = self._healthy[since_start_s % _LOOP_S]
        if since_start_s >= self.stops_at_s:
            return np.random.default_rng().normal(0, 1e-3, RATE_HZ).astype(np.float32), 0
        if self.fault is None or since_start_s < FAULT_FROM_S:
            return healthy, self.rpm
        damage = np.interp(since_start_s - FAULT_FROM_S, [0, FAULT_GROWS_FOR_S], DAMAGE_RANGE)
        return healthy + np.float32(damage) * self._faulty[since_start_s % _LOOP_S], self.rpm

    @cached_property
    def _healthy(self) -> Float32s:
        return self._simulate("normal")

    @cached_property
    def _faulty(self) -> Float32s:
        return self._simulate(self.fault or "normal")

    def _simulate(self, fault: str) -> Float32s:
        signal = simulate_bearing(fault, duration_s=_LOOP_S, sample_rate_hz=RATE_HZ, rpm=self.rpm, seed=self.seed)
        return signal.astype(np.float32).reshape(_LOOP_S, RATE_HZ)


MACHINES = (
    SimulatedMachine("pump-1", "Cooling water pump", rpm=1770, seed=1, fault="outer_race"),
    SimulatedMachine("fan-2", "Extraction fan", rpm=1750, seed=2),
    SimulatedMachine("conveyor-3", "Conveyor drive", rpm=1730, seed=3, learn_s=300),
    SimulatedMachine("compressor-4", "Standby compressor", rpm=1790, seed=4, stops_at_s=-5),
)


def add_simulated_machines(app: FastAPI, access: Access) -> None:
    service_lifespan = app.router.lifespan_context

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with service_lifespan(app):
            feeder = _Feeder(app, access)
            await feeder.declare_and_commission()
            logger.info("Open the address below and choose Machines. The pump's bearing is about to fail")
            feeding = asyncio.create_task(feeder.feed_for_ever())
            yield
            feeding.cancel()
            with suppress(asyncio.CancelledError):
                await feeding

    app.router.lifespan_context = lifespan


class _Feeder:
    """It calls the application itself, not its port, which a real service might hold."""

    def __init__(self, app: FastAPI, access: Access) -> None:
        self._app = app
        self._credentials = [(b"authorization", b"Bearer " + access.token)] if access.token else []
        self._start_s = time.time()

    async def declare_and_commission(self) -> None:
        for machine in MACHINES:
            declaration = machine.declaration.model_dump_json().encode()
            await self._call("PUT", f"/v1/assets/{machine.id}", {}, "application/json", declaration)
        for second in range(-HISTORY_S, 0):
            await self._feed(second)

    async def feed_for_ever(self) -> None:
        for second in itertools.count():
            await asyncio.sleep(min(self._start_s + second + 1 - time.time(), 1))
            await self._feed(second)

    async def _feed(self, second: int) -> None:
        for machine in MACHINES:
            samples, rpm = await asyncio.to_thread(machine.second, second)
            options = {"time_s": self._start_s + second, "sequence": HISTORY_S + second, "rpm": rpm}
            path = f"/v1/assets/{machine.id}/points/{POINT}/samples"
            await self._call("POST", path, options, BINARY, samples.astype("<f4").tobytes())

    async def _call(self, method: str, path: str, query: dict[str, float], media_type: str, body: bytes) -> None:
        replies: list[Message] = []

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        async def send(message: Message) -> None:
            replies.append(message)

        headers = [(b"host", b"localhost"), (b"content-type", media_type.encode()), *self._credentials]
        request = {"method": method, "path": path, "query_string": urlencode(query).encode()}
        await self._app({"type": "http", "headers": headers, **request}, receive, send)
        # A machine that the visitor has deleted is no failure.
        if replies[0]["status"] >= HTTPStatus.BAD_REQUEST and replies[0]["status"] != HTTPStatus.NOT_FOUND:
            logger.error("%s %s was refused: %s", method, path, replies[1]["body"].decode())
