"""What is timed, and how."""

import os
import statistics
from contextlib import contextmanager
from time import perf_counter

import numpy as np

from qdvmd.dsp.resample import resample

RATE_HZ = 12000
_RECORDS = (98, 106, 119, 131, 170, 186, 198, 210, 223, 235)
_HEALTHY_RECORD = 98


def real_windows(data):
    """Thirty standardised windows: the last three of each CWRU class at 1 hp."""
    windows = []
    for record in _RECORDS:
        samples = np.load(data / "cwru" / f"{record}.npz")["DE"].astype(float)
        if record == _HEALTHY_RECORD:
            samples = resample(samples[None], 48000, RATE_HZ)[0]
        windows += [(window - window.mean()) / window.std() for window in samples[-1536:].reshape(3, 512)]
    return np.array(windows).round(6)


def mean_s(function, inputs, least_s=1.0):
    """The mean over `inputs`, in the median of the passes that fit `least_s`."""
    function(inputs[0])
    passes_s = []
    while sum(passes_s) < least_s:
        started_s = perf_counter()
        for value in inputs:
            function(value)
        passes_s.append(perf_counter() - started_s)
    return statistics.median(passes_s) / len(inputs)


@contextmanager
def on_core(index):
    """This thread, and what it starts."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(cores)[index]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def duration(seconds):
    scale, unit = next(pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "")) if seconds >= pair[0])
    return f"{float(f'{seconds / scale:.3g}'):g} {unit}" if scale else f"{seconds * 1e6:.2f} µs"
