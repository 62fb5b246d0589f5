"""`/v1/latency`: the duration histograms of `/metrics`, summed up for a reader with no Prometheus."""

import math
from collections import defaultdict

from fastapi import APIRouter
from prometheus_client import CollectorRegistry
from pydantic import BaseModel, Field


class Durations(BaseModel):
    count: int
    total_s: float
    median_within_s: float | None = Field(description="A bucket's upper edge; null past the last edge.")
    p99_within_s: float | None


class Latency(BaseModel):
    """Since the service started. What has not yet been timed is left out."""

    routes: dict[str, Durations]
    stages: dict[str, Durations]


def latency_routes(registry: CollectorRegistry) -> APIRouter:
    router = APIRouter()

    @router.get("/v1/latency", summary="How long diagnosis has been taking")
    async def read_latency() -> Latency:
        return Latency(
            routes=_durations(registry, "qdvmd_request_duration_seconds", "route"),
            stages=_durations(registry, "qdvmd_stage_duration_seconds", "stage"),
        )

    return router


def _durations(registry: CollectorRegistry, histogram: str, label: str) -> dict[str, Durations]:
    total_s: dict[str, float] = {}
    count_within: dict[str, dict[float, float]] = defaultdict(dict)
    for family in registry.restricted_registry([f"{histogram}_bucket", f"{histogram}_sum"]).collect():
        for sample in family.samples:
            if "le" in sample.labels:
                count_within[sample.labels[label]][float(sample.labels["le"])] = sample.value
            else:
                total_s[sample.labels[label]] = sample.value
    return {
        name: Durations(
            count=int(counts[math.inf]),
            total_s=total_s[name],
            median_within_s=_edge_s(counts, 0.5),
            p99_within_s=_edge_s(counts, 0.99),
        )
        for name, counts in count_within.items()
        if counts[math.inf]
    }


def _edge_s(count_within: dict[float, float], share: float) -> float | None:
    edge_s = min(edge_s for edge_s, count in count_within.items() if count >= share * count_within[math.inf])
    return edge_s if edge_s < math.inf else None
