"""The shipped bearing model on signals of a kind that it was never trained on, a second at a time."""

import csv
from collections import Counter

import numpy as np

from qdvmd import Diagnoser

SYNTHETIC_SECONDS = 100
OUTCOMES = ("unknown", "rightly located", "another fault", "wrongly normal")


def outcomes_by_source(data):
    diagnoser = Diagnoser.load("bearing")
    counts = {}
    for source, truth, samples, rate_hz in (*rig_seconds(data), *synthetic_seconds()):
        fault = diagnoser.diagnose(samples, rate_hz).fault
        tests = (fault == "unknown", fault.startswith(truth), fault != "normal", True)
        counts.setdefault(source, Counter())[OUTCOMES[tests.index(True)]] += 1
    return counts


def rig_seconds(data):
    for rig, channel in (("mfpt", "gs"), ("hit", "acc")):
        for row in csv.DictReader((data / rig / "manifest.csv").read_text().splitlines()):
            samples, rate_hz = np.load(data / rig / row["file"])[channel], int(row["sample_rate_hz"])
            for start in range(0, len(samples) - rate_hz + 1, rate_hz):
                yield f"`{rig}`", row["fault"], samples[start : start + rate_hz], rate_hz


def synthetic_seconds():
    random, time_s = np.random.default_rng(0), np.arange(12000) / 12000
    for frequency_hz in np.geomspace(10, 5900, SYNTHETIC_SECONDS):
        yield "White noise", "unknown", random.standard_normal(12000), 12000
        yield "A sine, 10 to 5900 Hz", "unknown", np.sin(2 * np.pi * frequency_hz * time_s), 12000
