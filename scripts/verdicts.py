"""Does a service that runs somewhere else give this machine's verdicts?"""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import httpx

from qdvmd.bundle import find_bundles, load_bundle
from qdvmd.dsp.simulate import FAULTS, SIMULATED_MODEL, simulate_bearing
from tests.serving import running_service

# The faster precision depends on the CPU, and the two differ by more than rounding.
SAME_PRECISION = ("--backend", "onnx", "--precision", "float32")
PROBABILITY_TOLERANCE = 0.01

Verdict = dict[str, Any]


def requests() -> Iterator[dict[str, Any]]:
    """Each shipped model's check windows, then long signals with resampling, envelope and severity."""
    for name, folder in find_bundles().items():
        for window in load_bundle(folder).checks.windows:
            yield {"model": name, "samples": window.tolist()}
    facts = {"sample_rate_hz": 25600, "rpm": 1770, "bearing": "6205", "unit": "g"}
    for fault in FAULTS:
        samples = simulate_bearing(fault, duration_s=2, sample_rate_hz=25600, rpm=1770)
        yield {"model": SIMULATED_MODEL, "samples": samples.tolist(), **facts}


def ask(url: str, headers: Mapping[str, str] | None = None) -> list[Verdict]:
    with httpx.Client(base_url=url, headers=headers, timeout=600, trust_env=False) as client:
        return [client.post("/v1/diagnose", json=request).raise_for_status().json() for request in requests()]


def ask_this_machine() -> list[Verdict]:
    with running_service(*SAME_PRECISION) as service:
        return ask(service.url)


def require_same(verdicts: list[Verdict], expected: list[Verdict]) -> None:
    largest = 0.0
    for index, (theirs, ours) in enumerate(zip(verdicts, expected, strict=True)):
        gap = max(abs(theirs["probabilities"][name] - ours["probabilities"][name]) for name in ours["probabilities"])
        if _findings(theirs) != _findings(ours) or not gap <= PROBABILITY_TOLERANCE:
            sys.exit(f"request {index} differs:\n{theirs}\nbut this machine says\n{ours}")
        largest = max(largest, gap)
    print(f"{len(verdicts)} verdicts agree with this machine's; probabilities differ by at most {largest:.1e}")


def _findings(verdict: Verdict) -> tuple[object, ...]:
    envelope, severity = verdict.get("envelope") or {}, verdict.get("severity") or {}
    return verdict["fault"], verdict["window_counts"], envelope.get("fault"), severity.get("zone")
