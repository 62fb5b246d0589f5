"""From a recipe's `[data]` to records with the same channels, rate and band."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from qdvmd.bundle.schema import NO_SIGNAL, UNKNOWN
from qdvmd.dsp.resample import USABLE_BAND_PER_RATE, resample
from qdvmd.errors import TrainingError
from qdvmd.recordings import read_table
from qdvmd.recordings.columns import plain_name
from qdvmd_train.datasets.arrays import simulated_records, stacked_records
from qdvmd_train.datasets.files import (
    FILE_COLUMNS,
    MANIFEST,
    folder_entries,
    listed_entries,
    manifest_entries,
    unused_files,
)
from qdvmd_train.datasets.records import Dataset, Record
from qdvmd_train.datasets.specs import DataSpec
from qdvmd_train.datasets.tables import table_records
from qdvmd_train.wording import some

_SAME_RATE_SHARE = 1e-4


def load_dataset(spec: DataSpec, *, progress: bool = False) -> Dataset:
    notes: list[str] = []
    records = [replace(record, samples=_as_float32(record)) for record in read_records(spec, notes, progress=progress)]
    if filled := sum(record.filled_samples for record in records):
        notes.append(f"{filled} missing samples were filled from the one before.")
    records = _without_copies(_align_channels(records, notes), notes)
    lowpass_hz = None
    if rates_hz := sorted({record.sample_rate_hz for record in records if record.sample_rate_hz}):
        for record in records:
            if not np.ptp(record.samples, axis=1).any():
                raise TrainingError(f"{record.source}: the signal is flat; remove it from the data set")
        rate_hz = spec.resample_to_hz or rates_hz[0]
        lowpass_hz = rate_hz / 2
        if any(abs(other / rate_hz - 1) > _SAME_RATE_SHARE for other in rates_hz):
            # The edge of the resampler's filter would otherwise tell which recorder made a record.
            lowpass_hz = USABLE_BAND_PER_RATE * min(rate_hz, rates_hz[0])
            notes.append(f"Recordings at {rates_hz[0]:g} to {rates_hz[-1]:g} Hz were brought to {rate_hz:g} Hz.")
        for index, record in enumerate(records):
            records[index] = _at_rate(record, rate_hz)
    dataset = Dataset(records, lowpass_hz, notes)
    if len(dataset.classes) < 2:
        raise TrainingError(f"expected at least two classes, got {', '.join(dataset.classes) or 'none'}")
    return dataset


def read_records(spec: DataSpec, notes: list[str], *, progress: bool = False) -> Iterator[Record]:
    """Each as it was recorded, under the recipe's names for the labels. What is left out goes into `notes`."""
    spellings = {UNKNOWN: UNKNOWN}
    for record in _read(spec, notes, progress):
        label = spec.labels.get(record.label, record.label)
        if label.casefold() == NO_SIGNAL:
            raise TrainingError(f"{record.source}: {NO_SIGNAL} is a verdict of its own, and cannot be a class")
        if label:
            yield replace(record, label=spellings.setdefault(label.casefold(), label))


def _read(spec: DataSpec, notes: list[str], progress: bool) -> Iterable[Record]:
    if spec.simulation:
        return simulated_records(spec.simulation)
    path = spec.path
    assert path is not None
    if not path.exists():
        raise TrainingError(f"{path}: there is no such file or folder")
    if spec.recordings:
        entries = listed_entries(path, spec)
    elif path.is_dir():
        manifest = next((file for file in path.iterdir() if file.name.lower() == MANIFEST), None)
        entries = manifest_entries(read_table(manifest), spec) if manifest else folder_entries(path)
        if unused := unused_files(path, entries):
            why = f"{MANIFEST} does not list them" if manifest else "they are in no class folder, or of another format"
            notes.append(f"Left out, as {why}: {some(unused)}.")
    elif path.suffix.lower() == ".npz":
        return stacked_records(path, spec)
    else:
        table = read_table(path)
        if path.name.lower() != MANIFEST and not any(name in table for name in FILE_COLUMNS):
            return table_records(table, spec, notes)
        entries = manifest_entries(table, spec)
    return (entry.read(spec) for entry in tqdm(entries, "Reading", unit="file", disable=None if progress else True))


def _as_float32(record: Record) -> np.ndarray:
    if np.abs(record.samples).max() > 1e15:  # its square must fit too
        raise TrainingError(f"{record.source}: holds values above 1e15; is one a marker for a missing sample?")
    return np.ascontiguousarray(record.samples, np.float32)


def _align_channels(records: list[Record], notes: list[str]) -> list[Record]:
    """By name where two files both have names, since columns get reordered; else by position."""
    first = next((record for record in records if _is_named(record)), records[0] if records else None)
    if first is None:
        return []
    wanted = list(map(plain_name, first.channel_names))
    aligned = []
    units: dict[int, dict[str, str]] = {}
    for record in records:
        names, order = list(map(plain_name, record.channel_names)), list(range(len(wanted)))
        if names != wanted and sorted(names) == sorted(wanted):
            order = [names.index(name) for name in wanted]
        elif len(names) != len(wanted) or (names != wanted and len(names) > 1 and _is_named(record)):
            raise TrainingError(
                f"{record.source} has the channels {', '.join(record.channel_names)}, but {first.source} has "
                f"{', '.join(first.channel_names)}; name them alike, or choose those that all share with --channel"
            )
        for channel, place in enumerate(order):
            if record.units and (unit := record.units[place]):
                units.setdefault(channel, {})[unit.casefold()] = f"{unit} in {record.source}"
        samples = record.samples if order == sorted(order) else record.samples[order]
        aligned.append(replace(record, samples=samples, channel_names=first.channel_names))
    for channel, found in units.items():
        if len(found) > 1:
            notes.append(f"{first.channel_names[channel]} is in {some(list(found.values()))}; none was converted.")
    lone_names = {plain_name(r.channel_names[0]): r.channel_names[0] for r in records if _is_named(r)}
    if len(wanted) == 1 and len(lone_names) > 1:
        notes.append(f"These were all taken for the same sensor: {some(list(lone_names.values()))}.")
    return aligned


def _is_named(record: Record) -> bool:
    return not record.channel_names[0].isdigit()


def _without_copies(records: list[Record], notes: list[str]) -> list[Record]:
    """A copy of a training recording must not be tested on, so only the first is kept."""
    originals: dict[bytes, Record] = {}
    for record in records:
        original = originals.setdefault(hashlib.sha256(record.samples.data).digest(), record)
        if original.label != record.label:
            raise TrainingError(
                f"{original.source} and {record.source} hold the same samples, "
                f"but one is {original.label} and the other {record.label}"
            )
        if original is not record:
            notes.append(f"{record.source} is a copy of {original.source}, and was left out.")
    return list(originals.values())


def _at_rate(record: Record, rate_hz: float) -> Record:
    assert record.sample_rate_hz is not None
    samples = record.samples
    if abs(record.sample_rate_hz / rate_hz - 1) > _SAME_RATE_SHARE:
        samples = resample(samples, record.sample_rate_hz, rate_hz).astype(np.float32)
    return replace(record, samples=samples, sample_rate_hz=rate_hz)
