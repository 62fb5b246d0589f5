"""The usual way to serve this method: vmdpy, then the same features and network, behind plain FastAPI."""

from contextlib import contextmanager
from dataclasses import asdict
from unittest.mock import patch

import numpy as np
from fastapi import FastAPI
from prometheus_client import Counter, Histogram
from pydantic import BaseModel
from vmdpy import VMD

from qdvmd import Diagnoser
from qdvmd.diagnosis import front_end
from qdvmd.dsp.vmd import to_spectra, to_waveforms


@contextmanager
def through_vmdpy(tol):
    """Inside, a `Diagnoser` keeps every step of its own but the decomposition."""

    def split_spectra(spectra, bins, k, alpha, *_):
        (window,) = to_waveforms(spectra)
        modes, _, centers = VMD(window, alpha, 0, k, False, 1, tol)
        order = np.argsort(-centers[-1])
        parts = np.vstack([modes[order], window - modes.sum(axis=0)], dtype=np.float32)
        return to_spectra(parts)[None], centers[-1][order][None]

    with patch.object(front_end, "split_spectra", split_spectra):
        yield


class Request(BaseModel):
    samples: list[float]


def make_app():
    app, diagnoser = FastAPI(), Diagnoser.load()
    seconds, verdicts = Histogram("request_seconds", ""), Counter("verdicts", "", ["fault"])

    @app.post("/v1/diagnose")
    async def diagnose(request: Request):
        with seconds.time(), through_vmdpy(1e-7):
            verdict = diagnoser.diagnose(request.samples)
        verdicts.labels(verdict.fault).inc()
        return asdict(verdict)

    @app.post("/empty")
    async def empty(request: Request):
        return {}

    return app
