"""A point commissioned on the first half of a public rig's healthy records, then shown all the rest."""

import csv
import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import signal

from qdvmd.dsp.resample import resample
from qdvmd.dsp.samples import Floats
from qdvmd.monitoring import Asset, AssetDeclaration, Chunk, Monitor, PointDeclaration
from qdvmd.monitoring.reports import Reading

RATES_HZ = {"cwru": 12000, "hit": 51200}
POINT = "bearing"

_SENSORS = {"cwru": "DE", "hit": "acc"}
_CWRU_LOW_PASS = signal.firwin(255, 4800, fs=RATES_HZ["cwru"], window=("kaiser", 9))


@dataclass(frozen=True)
class Record:
    name: str
    is_healthy: bool
    rpm: float
    samples: Floats


@dataclass(frozen=True)
class RigResult:
    learned_s: float
    healthy_s: int
    healthy_windows: int
    windows_over_threshold: int
    false_alarms: int
    fault_records: int
    missed: list[str]


def watch_rig(data: Path, rig: str, *, equal_rms: bool, bearing: str | None) -> RigResult:
    """All but `learn_s` is as by default. Each fault record meets the point as it was commissioned."""
    rate_hz, records = RATES_HZ[rig], _records(data, rig, equal_rms)
    halves = [
        [replace(record, samples=half) for half in np.array_split(record.samples, 2)]
        for record in records
        if record.is_healthy
    ]
    faults = [record for record in records if not record.is_healthy]
    learn_s = sum(len(first.samples) // rate_hz for first, _ in halves)
    point = PointDeclaration(sample_rate_hz=rate_hz, bearing=bearing)
    declaration = AssetDeclaration(rpm=halves[0][0].rpm, learn_s=learn_s, points={POINT: point})
    with TemporaryDirectory() as folder:
        commissioned = Path(folder, "commissioned")
        with closing(Monitor(commissioned)) as monitor:
            asset = monitor.declare(rig, declaration)
            _show(asset, [first for first, _ in halves])
            learned_s = asset.status().points[0].commissioning.learned_s

        def trial(name: str, shown: list[Record]) -> tuple[list[Reading], int]:
            with closing(Monitor(shutil.copytree(commissioned, Path(folder, name)))) as monitor:
                return _show(monitor[rig], shown), len(monitor[rig].alarms())

        readings, false_alarms = trial("healthy", [second for _, second in halves])
        missed = [record.name for record in faults if not trial(record.name, [record])[1]]
    anomalies = [reading.anomaly for reading in readings if reading.anomaly]
    return RigResult(
        learned_s=learned_s,
        healthy_s=len(anomalies),
        healthy_windows=sum(anomaly.windows for anomaly in anomalies),
        windows_over_threshold=sum(anomaly.windows_over_threshold for anomaly in anomalies),
        false_alarms=false_alarms,
        fault_records=len(faults),
        missed=missed,
    )


def _show(asset: Asset, records: list[Record]) -> list[Reading]:
    """Each record is a burst of its own. Its last part of a second fills no frame."""
    watch, readings = asset.watch(POINT), []
    rate_hz = int(watch.point.sample_rate_hz)
    for hour, record in enumerate(records):
        for second in range(len(record.samples) // rate_hz):
            samples = record.samples[second * rate_hz : (second + 1) * rate_hz]
            asset.feed(POINT, Chunk(samples, 3600 * hour + second, rpm=record.rpm))
            assert watch.reading
            readings.append(watch.reading)
    return readings


def _records(data: Path, rig: str, equal_rms: bool) -> list[Record]:
    records = []
    for row in csv.DictReader((data / rig / "manifest.csv").read_text().splitlines()):
        with np.load(data / rig / row["file"]) as arrays:
            samples = arrays[_SENSORS[rig]].astype(np.float64)
        if int(row["sample_rate_hz"]) != RATES_HZ[rig]:
            samples = resample(samples[np.newaxis], int(row["sample_rate_hz"]), RATES_HZ[rig])[0]
        if rig == "cwru":  # its healthy records come from another recorder, which shows above 5 kHz
            samples = signal.fftconvolve(samples, _CWRU_LOW_PASS, "valid")
        if equal_rms:
            samples = (samples - samples.mean()) / samples.std()
        records.append(Record(row["file"], row["fault"] == "normal", float(row["rpm"]), samples))
    return records
