"""What the routes share."""

from dataclasses import dataclass

from qdvmd.api.metrics import Metrics
from qdvmd.api.models import Models
from qdvmd.api.workers import Workers


@dataclass(frozen=True)
class Service:
    models: Models
    workers: Workers
    metrics: Metrics
