"""The public rigs' records, cut into two-second pieces with what is known of each."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from qdvmd.dsp.bearings import CATALOGUE, FaultOrders
from qdvmd.dsp.resample import resample
from qdvmd.dsp.samples import Floats

PIECE_S = 2
_PARTS = {"normal": None, "outer": "outer_race", "inner": "inner_race", "ball": "ball"}


@dataclass(frozen=True)
class Piece:
    record: str
    start_s: float
    fault: str | None
    samples: Floats
    sample_rate_hz: float
    rpm: float
    orders: FaultOrders

    def at_rate(self, sample_rate_hz: float) -> "Piece":
        samples = resample(self.samples[np.newaxis], self.sample_rate_hz, sample_rate_hz)[0]
        return replace(self, samples=samples, sample_rate_hz=sample_rate_hz)

    def with_speed_error(self, share: float) -> "Piece":
        return replace(self, rpm=self.rpm * (1 + share))


def cwru(data: Path) -> Iterator[Piece]:
    """Pits of 0.007 to 0.021 in, at the nearer sensor, and the healthy records at every sensor they have."""
    bearings = {"DE": CATALOGUE["6205"], "FE": CATALOGUE["6203"]}
    for row, arrays in _records(data / "cwru"):
        sensors = row["channels"].split("+") if row["fault"] == "normal" else [row["fault_end"]]
        if row["diameter_in"] != "0.028":
            for sensor in sensors:
                yield from _pieces(row, arrays[sensor], bearings[sensor])


def hit(data: Path) -> Iterator[Piece]:
    for row, arrays in _records(data / "hit"):
        yield from _pieces(row, arrays["acc"], CATALOGUE["6205"])


def mfpt(data: Path) -> Iterator[Piece]:
    for row, arrays in _records(data / "mfpt"):
        outer, inner, spin = (float(row[f"{name}_hz"]) / float(row["shaft_hz"]) for name in ("bpfo", "bpfi", "bsf"))
        yield from _pieces(row, arrays["gs"], FaultOrders(outer, inner, 2 * spin))


def _records(folder: Path) -> Iterator[tuple[dict[str, str], dict[str, Floats]]]:
    for row in csv.DictReader((folder / "manifest.csv").read_text().splitlines()):
        with np.load(folder / row["file"]) as arrays:
            yield row, dict(arrays)


def _pieces(row: dict[str, str], signal: Floats, orders: FaultOrders) -> Iterator[Piece]:
    rate_hz = int(row["sample_rate_hz"])
    length = PIECE_S * rate_hz
    for index, samples in enumerate(signal[: len(signal) - len(signal) % length].reshape(-1, length)):
        yield Piece(row["file"], index * PIECE_S, _PARTS[row["fault"]], samples, rate_hz, float(row["rpm"]), orders)
