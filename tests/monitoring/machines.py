"""One simulated machine, and ways to declare and feed it in this process or over HTTP."""

import functools
import itertools
from importlib.resources import files

import numpy as np

from qdvmd.dsp.simulate import SIMULATED_MODEL, simulate_bearing
from qdvmd.monitoring import AssetDeclaration, Chunk

RATE_HZ = 12000
RPM = 1770
LEARN_S = 4
POINT = "drive"
START_S = 1_800_000_000
BINARY = {"content-type": "application/octet-stream"}
ONE_MODEL = ("--engines", files("qdvmd_engines") / SIMULATED_MODEL, "--backend", "onnx")
"""Options that make a service start sooner."""

_LOOP_S = 40


@functools.cache
def _recording(fault, rpm):
    return simulate_bearing(fault, duration_s=_LOOP_S, rpm=rpm, seed=1).astype(np.float32)


def signal(seconds, fault="normal", rpm=RPM, start_s=0):
    indices = np.arange(round(seconds * RATE_HZ)) + round(start_s * RATE_HZ)
    return _recording(fault, rpm).take(indices, mode="wrap")


def declaration(point=None, **asset):
    """As JSON holds it."""
    points = {POINT: {"sample_rate_hz": RATE_HZ, **(point or {})}}
    return {"rpm": RPM, "learn_s": LEARN_S, "points": points, **asset}


def declared(point=None, **asset):
    return AssetDeclaration.model_validate(declaration(point, **asset))


class Sensor:
    """Sends one unbroken stream to a point of an `Asset`."""

    def __init__(self, asset, point=POINT, sent_s=0):
        self.asset, self.point, self.sent_s = asset, point, sent_s

    @property
    def status(self):
        return self.asset.watch(self.point).status()

    def send(self, samples, rpm=None):
        """The state after it."""
        chunk = Chunk(samples, START_S + self.sent_s, rpm=rpm)
        self.sent_s += np.shape(samples)[-1] / RATE_HZ
        return self.asset.feed(self.point, chunk).state

    def run(self, seconds, fault="normal", gain=1, rpm=None):
        return self.send(gain * signal(seconds, fault, rpm or RPM, self.sent_s), rpm)


class Remote:
    """One asset of a service, through an HTTP client. Every call must succeed."""

    def __init__(self, client, asset_id):
        self.client, self.id, self.path = client, asset_id, f"/v1/assets/{asset_id}"
        self._sequence = itertools.count()
        self._sent_s = 0

    def call(self, method, path="", **request):
        reply = self.client.request(method, self.path + path, **request)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def declare(self, point=None, **asset):
        self.call("PUT", json=declaration(point, **asset))
        return self

    def run(self, seconds, fault="normal", gain=1):
        """The receipt."""
        samples = np.float32(gain) * signal(seconds, fault, start_s=self._sent_s)
        options = {"sequence": next(self._sequence), "time_s": START_S + self._sent_s}
        self._sent_s += seconds
        path = f"/points/{POINT}/samples"
        return self.call("POST", path, content=samples.tobytes(), params=options, headers=BINARY)

    def alarms(self):
        return self.call("GET", "/alarms")["alarms"]
