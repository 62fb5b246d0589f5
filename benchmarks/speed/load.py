"""Load from wrk, which takes far less of the processor than a Python client would."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

ANY_VERDICT = "probabilities"


class Load(NamedTuple):
    requests: float
    seconds: float
    median_s: float
    p99_s: float
    wrong: float
    refused: float
    failed: float

    @property
    def per_second(self):
        return self.requests / self.seconds


def post(url, cases, seconds=5, connections=1, threads=1):
    """`cases` are pairs of a text that the reply must hold and a JSON body."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{expected}\t{json.dumps(body)}\n" for expected, body in cases)
        file.flush()
        options = f"-t{threads} -c{connections} -d{seconds}s --timeout 60s".split()
        command = ["wrk", *options, "-s", Path(__file__).with_suffix(".lua"), url, "--", file.name]
        return Load(*map(float, subprocess.check_output(command, text=True).splitlines()[-1].split()))


def warm_and_post(url, bodies, connections=1, expected=ANY_VERDICT):
    """The middle of three runs. Every reply must be a verdict."""
    cases = [(expected, body) for body in bodies]
    runs = [post(url, cases, seconds, connections) for seconds in (2, 3, 3, 3)][1:]
    if any(run.wrong or run.refused or run.failed for run in runs):
        raise RuntimeError(f"{url} did not answer every request: {runs}")
    return sorted(runs, key=lambda run: run.per_second)[1]


def plain_bodies(windows):
    return [{"samples": window.tolist()} for window in windows]


def v2_bodies(windows):
    return [
        {"inputs": [{"name": "samples", "datatype": "FP32", "shape": [1, 512], "data": w.tolist()}]} for w in windows
    ]
