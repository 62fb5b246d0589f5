"""Data sets that are no files of recordings: events stacked in one array, and simulated machines."""

import zipfile
from functools import partial
from pathlib import Path

import numpy as np

from qdvmd.dsp.simulate import FAULTS, simulate_bearing
from qdvmd.errors import TrainingError
from qdvmd.recordings import Column
from qdvmd_train.datasets.labels import as_texts
from qdvmd_train.datasets.records import Record
from qdvmd_train.datasets.specs import DataSpec, Simulation

_FIRST_SEED = 1_000_000  # far from any that a user would type, so that `qdvmd simulate` gives unseen machines
_SIMULATED_RATE_HZ = 12000.0
_FAINTEST_GROWTH = 0.08


def stacked_records(path: Path, spec: DataSpec) -> list[Record]:
    """An .npz with `x`, (events, samples, channels) or (events, samples), and a `label` for each event."""
    try:
        with np.load(path) as arrays:
            events, labels = np.atleast_3d(arrays["x"]), as_texts(Column("label", arrays["label"]))
    except (KeyError, OSError, ValueError, TypeError, zipfile.BadZipFile) as error:
        raise TrainingError(f"{path}: expected the arrays x and label ({error})") from None
    names = spec.channels or tuple(str(number + 1) for number in range(events.shape[2]))
    if events.shape[::2] != (*labels.shape, len(names)) or not np.isfinite(events).all():
        raise TrainingError(f"{path}: expected x to be finite, and (labels, samples, channels); got {events.shape}")
    if spec.rate_hz is None:
        raise TrainingError(f"{path}: states no sample rate; give it with --rate")
    sources = [f"{path.name}, event {number + 1}" for number in range(len(events))]
    return [
        Record(events[index].T, str(labels[index]), sources[index], sources[index], spec.rate_hz, names)
        for index in np.argsort(labels, kind="stable")
    ]


def simulated_records(simulation: Simulation) -> list[Record]:
    """Half of the faults are young: a blend of the machine's healthy and faulty signals."""
    random = np.random.default_rng(_FIRST_SEED)
    records = []
    for seed, rpm in enumerate(random.uniform(*simulation.rpm, simulation.machines), start=_FIRST_SEED):
        machine = f"machine {seed - _FIRST_SEED + 1}"
        simulate = partial(
            simulate_bearing, duration_s=simulation.duration_s, sample_rate_hz=_SIMULATED_RATE_HZ, rpm=rpm, seed=seed
        )
        for fault in FAULTS:
            growth = min(_FAINTEST_GROWTH ** random.uniform(-1, 1), 1)
            samples = growth * simulate(fault) + (1 - growth) * simulate("normal")
            records.append(Record(samples[None], fault, machine, machine, _SIMULATED_RATE_HZ, ("acceleration",)))
    return records
