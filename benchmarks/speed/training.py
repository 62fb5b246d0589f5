"""`qdvmd-train fit` with its defaults."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from benchmarks.speed.signals import RATE_HZ
from qdvmd.dsp.simulate import FAULTS, simulate_bearing
from tests.serving import QDVMD


def table(_):
    yield "Recordings of 10 s", "Time", "Peak memory"
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "data")
            for seed in range(count):
                fault = FAULTS[seed % len(FAULTS)]
                (data / fault).mkdir(parents=True, exist_ok=True)
                samples = simulate_bearing(fault, duration_s=10, seed=seed).astype(np.float32)
                wavfile.write(data / fault / f"{seed}.wav", RATE_HZ, samples)
            fit = [QDVMD.with_name("qdvmd-train"), "fit", data, "--out", Path(folder, "model")]
            printed = subprocess.run(["time", "--format=%e %M", *fit], capture_output=True, check=True).stderr
        seconds, peak_kb = map(float, printed.split()[-2:])
        yield count, f"{seconds:.0f} s", f"{peak_kb / 1000:.0f} MB"
