"""The service beside a long recording, in overload, and over a million requests."""

import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.speed.interfaces import MOST_BINARY
from benchmarks.speed.load import ANY_VERDICT, plain_bodies, post, warm_and_post
from benchmarks.speed.signals import duration
from qdvmd import Diagnoser
from qdvmd.api.gate import MAX_QUEUED_REQUESTS
from tests.serving import running_service

ROUTE = "/v1/diagnose"
SOAK_REQUESTS = 1_000_000
OVERLOAD_CONNECTIONS = 10 * MAX_QUEUED_REQUESTS


def table(windows):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    yield "Trial", "Result"
    for trial in (_beside_a_long_recording, _in_overload, _over_a_million):
        with (
            running_service() as service,
            httpx.Client(base_url=service.url, trust_env=False, timeout=120) as client,
        ):
            yield trial(service.url + ROUTE, client, windows)


@contextmanager
def _repeating(call, pause_s=0):
    """Gives a list that fills with how long each call took."""
    done, times_s = threading.Event(), []

    def repeat():
        while not done.wait(pause_s):
            times_s.append(call().raise_for_status().elapsed.total_seconds())

    with ThreadPoolExecutor(1) as pool:
        repeated = pool.submit(repeat)
        try:
            yield times_s
        finally:
            done.set()
        repeated.result()


def _beside_a_long_recording(url, client, windows):
    long_body = np.resize(windows.astype("<f4"), MOST_BINARY).tobytes()
    idle = warm_and_post(url, plain_bodies(windows))
    with _repeating(
        lambda: client.post(ROUTE, content=long_body, headers={"content-type": "application/octet-stream"})
    ):
        busy = warm_and_post(url, plain_bodies(windows))
    result = f"{duration(busy.p99_s)} against {duration(idle.p99_s)} idle: {busy.p99_s / idle.p99_s:.1f} times"
    return "A window's p99 while 64 MiB recordings are sent back to back", result


def _in_overload(url, client, windows):
    cases = [(ANY_VERDICT, body) for body in plain_bodies(windows)]
    with _repeating(lambda: client.get("/readyz"), 0.1) as probes_s:
        flood = post(url, cases, 15, OVERLOAD_CONNECTIONS)
    time.sleep(0.5)
    after = post(url, cases, 1)
    return (
        f"{OVERLOAD_CONNECTIONS} connections, ten times the queue, for 15 s",
        f"{flood.requests - flood.refused - flood.wrong - flood.failed:,.0f} verdicts, {flood.refused:,.0f} times 503, "
        f"{flood.wrong + flood.failed:.0f} else; the slowest probe took {duration(max(probes_s))}; half a second "
        f"later, {after.refused:.0f} refused and a median of {duration(after.median_s)}",
    )


def _over_a_million(url, client, windows):
    diagnoser, window = Diagnoser.load(), windows[0].tolist()
    cases = [(f'"fault":"{diagnoser.diagnose(body["samples"]).fault}"', body) for body in plain_bodies(windows)]
    cases += [
        ("too_short", {"samples": window[:99]}),
        ("not_finite", {"samples": [float("nan"), *window]}),
        ("not_a_number", {"samples": ["text", *window]}),
        ("unknown_model", {"samples": window, "model": "missing"}),
        ("rate_too_low", {"samples": window, "sample_rate_hz": 100}),
    ]
    runs, memory_mb = [], []
    while sum(run.requests for run in runs) < SOAK_REQUESTS:
        runs.append(post(url, cases, 15, connections=16, threads=16))
        families = text_string_to_metric_families(client.get("/metrics").text)
        memory_mb += [f.samples[0].value / 1e6 for f in families if f.name == "process_resident_memory_bytes"]
    requests, wrong, failed = np.sum([(run.requests, run.wrong + run.refused, run.failed) for run in runs], axis=0)
    return (
        f"{requests:,.0f} requests, one in seven bad",
        f"{failed:.0f} failed, {wrong:.0f} wrong replies; memory {memory_mb[0]:.0f} MB after the first 15 s, "
        f"{max(memory_mb):.0f} MB at most",
    )
