"""What watching costs a real service on one core: a whole plant, and one chunk through each interface."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import httpx
import numpy as np

from qdvmd.api.bodies import MAX_JSON_VALUES
from qdvmd.api.broker import MAX_MESSAGE_BYTES
from qdvmd.api.gate import MAX_SIGNAL_BYTES
from qdvmd.dsp.simulate import BEARING, SIMULATED_MODEL
from qdvmd.monitoring import Chunk, Monitor
from tests.monitoring.machines import BINARY, LEARN_S, ONE_MODEL, POINT, RATE_HZ, Remote, declared, signal
from tests.monitoring.mosquitto import Listener, Mosquitto
from tests.serving import QDVMD, free_port, running

AXES = 100
PLANT_S = 20
WINDOW_SAMPLES = 512
EVERYTHING = {"unit": "g", "bearing": BEARING, "model": SIMULATED_MODEL}
MACHINE = "large_flexible"

_FAULTY_EVERY = 10
_HEADER_ROOM = 256
_LONGEST_FILE_S = 3600
_TIMED_S = 40  # of signal, in short chunks


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    """Of the service, or in Python of this process."""


class Bench:
    def __init__(self, pid: int, client: httpx.Client, listener: Listener) -> None:
        self.pid, self.client, self.listener = pid, client, listener

    def cpu_s(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    def commissioned(self, name: str) -> Remote:
        remote = Remote(self.client, name).declare(EVERYTHING, machine=MACHINE)
        assert remote.run(LEARN_S)["state"] == "normal"
        return remote

    def send(self, interface: str, asset: str, sequence: int, body: bytes) -> None:
        path = f"assets/{asset}/points/{POINT}/samples"
        if interface == "MQTT":
            self.listener.publish(f"{path}/float32", b"sequence=%d\n%s" % (sequence, body))
        else:
            headers = BINARY if interface == "HTTP binary" else None
            self.client.post(f"/v1/{path}?sequence={sequence}", content=body, headers=headers).raise_for_status()

    def frames(self, asset: str) -> int:
        trend = Remote(self.client, asset).call("GET", f"/points/{POINT}/trend?step=hour")
        return sum(row["frames"] for row in trend["rows"])


@contextmanager
def one_core_service(folder: Path) -> Iterator[Bench]:
    """With its record on the disk, and a broker behind TLS."""
    port, core = free_port(), max(os.sched_getaffinity(0))
    with Mosquitto(folder) as broker, broker.listener() as listener:
        serve = [QDVMD, "serve", "--port", port, *ONE_MODEL, "--state", folder / "state", *broker.options]
        with (
            running(["taskset", "-c", core, *serve], port) as service,
            httpx.Client(base_url=service.url, trust_env=False, timeout=600) as client,
        ):
            listener.await_status("online")
            yield Bench(service.process.pid, client, listener)


def plant_cost(bench: Bench, interface: str) -> Cost:
    """Of one second of 100 single-axis assets and a scrape. Every tenth machine is damaged, and alarms."""
    assets = [bench.commissioned(f"pump-{number}") for number in range(AXES)]

    def run() -> None:
        for second in range(PLANT_S):
            good, bad = (signal(1, kind, start_s=LEARN_S + second).tobytes() for kind in ("normal", "inner_race"))
            for number, asset in enumerate(assets):
                bench.send(interface, asset.id, 1 + second, good if number % _FAULTY_EVERY else bad)
            bench.client.get("/metrics").raise_for_status()
            bench.listener.await_judged()

    cost = _timed(run, bench.cpu_s, PLANT_S)
    assert all(bench.frames(asset.id) == LEARN_S + PLANT_S for asset in assets)
    assert sum(bool(asset.alarms()) for asset in assets) == AXES // _FAULTY_EVERY
    for asset in assets:
        asset.call("DELETE")
    return cost


def chunk_costs(bench: Bench, folder: Path) -> Iterator[tuple[str, int, Cost]]:
    """The mean over chunks sent back to back, each judged to its end."""
    largest = {
        "Python": _LONGEST_FILE_S * RATE_HZ,
        "qdvmd feed": _LONGEST_FILE_S * RATE_HZ,
        "HTTP JSON": MAX_JSON_VALUES - _HEADER_ROOM,
        "HTTP binary": MAX_SIGNAL_BYTES // 4,
        "MQTT": (MAX_MESSAGE_BYTES - _HEADER_ROOM) // 4,
    }
    names = (f"timed-{number}" for number in count())
    for interface, most in largest.items():
        for length in (WINDOW_SAMPLES, RATE_HZ, most):
            chunks = 1 if interface == "qdvmd feed" else max(_TIMED_S * RATE_HZ // length, 1)
            samples = signal(chunks * length / RATE_HZ).reshape(chunks, length)
            if interface == "Python":
                yield interface, length, _in_python(samples)
                continue
            name = bench.commissioned(next(names)).id
            if interface == "qdvmd feed":
                cost = _by_feed(bench, name, samples[0], folder / "signal.npy")
            else:
                cost = _over_the_wire(bench, interface, name, samples)
            assert bench.frames(name) == LEARN_S + samples.size // RATE_HZ
            yield interface, length, cost


def _in_python(chunks: np.ndarray) -> Cost:
    with closing(Monitor()) as monitor:
        asset = monitor.declare("pump", declared(EVERYTHING, machine=MACHINE))
        asset.feed(POINT, Chunk(signal(LEARN_S)))
        return _timed(lambda: [asset.feed(POINT, Chunk(chunk)) for chunk in chunks], time.process_time, len(chunks))


def _by_feed(bench: Bench, name: str, samples: np.ndarray, file: Path) -> Cost:
    np.save(file, samples)
    command = [QDVMD, "feed", name, POINT, file, "--url", str(bench.client.base_url)]
    return _timed(lambda: subprocess.run(command, check=True, capture_output=True), bench.cpu_s, 1)


def _over_the_wire(bench: Bench, interface: str, name: str, chunks: np.ndarray) -> Cost:
    def as_json(chunk: np.ndarray) -> bytes:
        return json.dumps({"samples": chunk.astype(float).round(6).tolist()}).encode()

    bodies = [as_json(chunk) if interface == "HTTP JSON" else chunk.tobytes() for chunk in chunks]

    def run() -> None:
        for sequence, body in enumerate(bodies, 1):
            bench.send(interface, name, sequence, body)
        if interface == "MQTT":
            bench.listener.await_judged()

    return _timed(run, bench.cpu_s, len(bodies))


def _timed(work: Callable[[], object], cpu_s: Callable[[], float], repeats: int) -> Cost:
    began_s, cpu_before_s = time.perf_counter(), cpu_s()
    work()
    return Cost((time.perf_counter() - began_s) / repeats, (cpu_s() - cpu_before_s) / repeats)
