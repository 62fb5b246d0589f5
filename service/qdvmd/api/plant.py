"""Monitoring's part of the service: its routes, and what must start and stop with it."""

from dataclasses import dataclass
from pathlib import Path

from fastapi import APIRouter

from qdvmd.api.service import Service


@dataclass(frozen=True)
class PlantSettings:
    state: Path | None = None


class Plant:
    def __init__(self, settings: PlantSettings, service: Service) -> None:
        self.router = APIRouter()

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        pass
