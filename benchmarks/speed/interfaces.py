"""Each feature through each interface, from one window to the most that a request takes."""

import http.client
import json
from contextlib import closing
from functools import partial
from urllib.parse import urlencode

import numpy as np
import orjson

from benchmarks.speed.signals import RATE_HZ, duration, mean_s
from qdvmd import Diagnoser, vmd
from qdvmd.api.bodies import MAX_JSON_VALUES
from qdvmd.api.gate import MAX_SIGNAL_BYTES
from qdvmd.api.v2.tensors import LENGTH_HEADER
from tests.serving import running_service

HOUR_SAMPLES = 3600 * RATE_HZ
MOST_BINARY, MOST_JSON = MAX_SIGNAL_BYTES // 4 - 100, MAX_JSON_VALUES - 100
MACHINE = {"rpm": 1772, "bearing": "6205", "unit": "g"}
FEATURES = {
    "Diagnose": ("diagnose", {}),
    "Explain": ("explain", {}),
    "With envelope and severity": ("diagnose", MACHINE),
}


def table(windows):
    diagnoser, signal = Diagnoser.load(), np.resize(windows[3:6].astype(np.float32), HOUR_SAMPLES)

    def row(feature, interface, make_call, most_samples):
        times_s = [mean_s(lambda call: call(), [make_call(signal[:n])], 0.5) for n in (512, RATE_HZ, most_samples)]
        longest_s = most_samples / RATE_HZ
        return (
            feature,
            interface,
            *map(duration, times_s),
            f"{longest_s:.0f} s",
            f"{longest_s / times_s[-1]:,.0f}",
        )

    yield "Feature", "Interface", "A window", "A second", "The longest", "Which is", "Times real time"
    yield row("VMD, in windows", "Python", lambda samples: partial(vmd, _as_windows(samples)), 60 * RATE_HZ)
    with (
        running_service() as service,
        closing(http.client.HTTPConnection("127.0.0.1", service.port)) as connection,
    ):

        def send(path, body, headers):
            connection.request("POST", path, body, headers)
            reply = connection.getresponse()
            content = reply.read()
            if reply.status != 200:
                raise RuntimeError(content)

        def in_python(method, options, samples):
            return partial(getattr(diagnoser, method), samples, **options)

        def as_json(method, options, samples):
            body = orjson.dumps(options | {"samples": samples}, option=orjson.OPT_SERIALIZE_NUMPY)
            return partial(send, f"/v1/{method}", body, {})

        def as_binary(method, options, samples):
            headers = {"content-type": "application/octet-stream"}
            return partial(send, f"/v1/{method}?{urlencode(options)}", samples.tobytes(), headers)

        def as_v2(samples):
            batch = _as_windows(samples)
            tensor = {"name": "samples", "datatype": "FP32", "shape": batch.shape}
            inputs = [tensor | {"parameters": {"binary_data_size": batch.nbytes}}]
            head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
            return partial(send, "/v2/models/bearing/infer", head + batch.tobytes(), {LENGTH_HEADER: len(head)})

        for feature, call in FEATURES.items():
            yield row(feature, "Python", partial(in_python, *call), HOUR_SAMPLES)
            yield row(feature, "HTTP, JSON", partial(as_json, *call), MOST_JSON)
            yield row(feature, "HTTP, binary", partial(as_binary, *call), MOST_BINARY)
        yield row("A verdict a window", "v2, binary", as_v2, MOST_BINARY)


def _as_windows(samples):
    return samples[: len(samples) // 512 * 512].reshape(-1, 512)
