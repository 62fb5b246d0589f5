"""Monitoring's part of the service: its routes, and what must start and stop with it."""

import asyncio
import logging
from dataclasses import dataclass, field
from pathlib import Path

from qdvmd.api.assets.gauges import AssetGauges
from qdvmd.api.assets.routes import asset_router
from qdvmd.api.broker import Broker
from qdvmd.api.mqtt import MqttLink
from qdvmd.api.service import Service
from qdvmd.errors import InputError
from qdvmd.monitoring import AssetDeclaration, Monitor
from qdvmd.monitoring.monitor import warm_up

_MAINTAIN_EVERY_S = 2.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlantSettings:
    state: Path | None = None
    """With none, the record is kept in memory."""
    assets: dict[str, AssetDeclaration] = field(default_factory=dict)
    broker: Broker | None = None


class Plant:
    """Raises `InputError` where the record is in use or unreadable, or an asset cannot be declared."""

    def __init__(self, settings: PlantSettings, service: Service) -> None:
        self._workers = service.workers
        self._link = MqttLink(settings.broker, service) if settings.broker else None
        self._tasks: list[asyncio.Task[None]] = []
        self.monitor = Monitor(settings.state, service.models.get, self._link.announce if self._link else None)
        for name, declaration in settings.assets.items():
            try:
                self.monitor.declare(name, declaration)
            except InputError as error:
                self.monitor.close()
                raise InputError(f"assets.{name}", str(error), cause=error.cause) from None
        self.router = asset_router(self.monitor, service.workers)
        service.metrics.registry.register(AssetGauges(self.monitor))

    async def __aenter__(self) -> None:
        warm_up()
        self._tasks = [asyncio.create_task(self._maintain())]
        if self._link:
            self._tasks.append(asyncio.create_task(self._link.run(self.monitor)))

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self._workers.run(self.monitor.close)

    async def _maintain(self) -> None:
        while True:
            await asyncio.sleep(_MAINTAIN_EVERY_S)
            try:
                await self._workers.run(self.monitor.maintain)
            except Exception:
                logger.exception("The record could not be maintained")
