"""Single windows over HTTP, against other ways to serve them."""

import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.speed.load import plain_bodies, v2_bodies, warm_and_post
from benchmarks.speed.signals import duration, mean_s, on_core
from qdvmd import Diagnoser
from tests.serving import free_port, running, running_service

RIVALS_PYTHON = Path(sys.prefix, "tools/rivals/bin/python")
CONNECTIONS = 32
CORES = len(os.sched_getaffinity(0))
# Probe, route, bodies, and the workers and batch sizes to try.
RIVALS = {
    "LitServe": ("/health", "/predict", plain_bodies, [(1, 1), (1, 32), (CORES, 1), (CORES, 16)]),
    "MLServer": (
        "/v2/models/bearing/ready",
        "/v2/models/bearing/infer",
        v2_bodies,
        [(0, 1), (0, 16), (1, 16), (CORES, 16)],
    ),
}


@contextmanager
def vmdpy_service(workers):
    port = free_port()
    options = f"--factory --port {port} --workers {workers} --no-access-log".split()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.speed.vmdpy_stack:make_app", *options]
    with running(command, port, {"OPENBLAS_NUM_THREADS": 1}, "/openapi.json") as service:
        yield service


def latency_table(windows):
    bodies = plain_bodies(windows)
    with ExitStack() as servers:
        with on_core(0):
            ours, theirs = servers.enter_context(running_service()), servers.enter_context(vmdpy_service(1))
            in_process_s = mean_s(Diagnoser.load().diagnose, windows)
        with on_core(-1):
            own = warm_and_post(f"{ours.url}/v1/diagnose", bodies)
            v2 = warm_and_post(f"{ours.url}/v2/models/bearing/infer", v2_bodies(windows))
            vmdpy = warm_and_post(f"{theirs.url}/v1/diagnose", bodies)
            empty = warm_and_post(f"{theirs.url}/empty", bodies, expected="{}")
    yield "One JSON window, one connection, one core", "Median", "Against qdvmd"
    yield "**qdvmd**, `/v1/diagnose`", f"**{duration(own.median_s)}**", ""
    yield "qdvmd, v2", duration(v2.median_s), ""
    yield (
        "FastAPI, vmdpy and the same network",
        duration(vmdpy.median_s),
        f"{vmdpy.median_s / own.median_s:.0f} times",
    )
    added_s = own.median_s - in_process_s
    yield "What HTTP adds to qdvmd's time in process", duration(added_s), ""
    yield (
        "An empty FastAPI route with the same body",
        duration(empty.median_s),
        f"{empty.median_s / added_s:.2f} times that",
    )


def throughput_table(windows):
    with running_service() as service:
        own = warm_and_post(f"{service.url}/v1/diagnose", plain_bodies(windows), CONNECTIONS)
        v2 = warm_and_post(f"{service.url}/v2/models/bearing/infer", v2_bodies(windows), CONNECTIONS)
    with vmdpy_service(CORES) as service:
        vmdpy = warm_and_post(f"{service.url}/v1/diagnose", plain_bodies(windows), CONNECTIONS)

    def row(name, load):
        return (
            name,
            f"{load.per_second:,.0f}",
            duration(load.p99_s),
            f"{own.per_second / load.per_second:.1f}",
        )

    yield f"JSON windows, {CONNECTIONS} connections, {CORES} cores", "A second", "p99", "qdvmd's lead"
    yield row("**qdvmd**, `/v1/diagnose`", own)
    yield row("qdvmd, v2", v2)
    for name in RIVALS:
        yield row(*_best_of(name, windows))
    yield row(f"FastAPI, vmdpy and the same network, {CORES} workers", vmdpy)


def _best_of(name, windows):
    probe, route, make_bodies, settings = RIVALS[name]
    loads = {}
    for workers, batch in settings:
        port = free_port()
        command = [RIVALS_PYTHON, "-m", "benchmarks.speed.rivals", name, port, workers, batch]
        with running(command, port, {"OPENBLAS_NUM_THREADS": 1}, probe) as service:
            title = f"{name}, best of {len(settings)} settings: workers {workers}, batch {batch}"
            loads[title] = warm_and_post(service.url + route, make_bodies(windows), CONNECTIONS)
    return max(loads.items(), key=lambda item: item[1].per_second)
