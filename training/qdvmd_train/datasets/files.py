"""Data sets of one file a recording: class folders, a manifest, or a recipe's own list."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path, PureWindowsPath

from qdvmd.errors import TrainingError
from qdvmd.recordings import SUFFIXES, Column, Table, read_recording
from qdvmd_train.datasets.labels import as_texts, group_column, label_columns, labels_of
from qdvmd_train.datasets.records import Record
from qdvmd_train.datasets.specs import DataSpec

MANIFEST = "manifest.csv"
FILE_COLUMNS = ("file", "filename", "file name", "file_name", "path")
_RATE_COLUMNS = ("rate", "rate_hz", "sample_rate", "sample_rate_hz")
_HZ_PER_UNIT = {"hz": 1, "1/s": 1, "s/s": 1, "sps": 1, "khz": 1e3, "ks/s": 1e3, "ksps": 1e3}
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}
_CHANNEL_SEPARATOR = "+"


@dataclass(frozen=True)
class Entry:
    folder: Path
    file: str
    label: str
    group: str = ""
    rate_hz: float | None = None
    channels: tuple[str, ...] = ()

    def read(self, spec: DataSpec) -> Record:
        recording = read_recording(
            self.folder / self.file,
            channels=self.channels or spec.channels,
            sample_rate_hz=self.rate_hz or spec.rate_hz,
        )
        rate_hz = None if spec.kind == "snapshot" else recording.sample_rate_hz
        if rate_hz is None and spec.kind != "snapshot":
            raise TrainingError(
                f"{self.folder / self.file}: states no sample rate; give it with --rate or in a manifest, "
                "or give --snapshot if its rows are not a time series"
            )
        # "DE" finds X105_DE_time in one file and X106_DE_time in the next.
        names = self.channels or spec.channels or recording.channel_names
        return Record(
            recording.samples,
            self.label,
            self.group or self.file,
            self.file,
            rate_hz,
            names,
            recording.filled_samples,
            units=recording.units,
        )


def listed_entries(folder: Path, spec: DataSpec) -> list[Entry]:
    return [
        Entry(folder, file, listed.label, group, listed.rate_hz, listed.channels)
        for listed in spec.recordings
        for file, group in zip_longest(listed.files, listed.groups, fillvalue="")
    ]


def folder_entries(folder: Path) -> list[Entry]:
    entries = []
    for class_folder in sorted(path for path in folder.iterdir() if path.is_dir() and not _is_hidden(path)):
        files = [path for path in _files_in(class_folder) if path.suffix.lower() in SUFFIXES]
        if not files:
            raise TrainingError(f"{class_folder}: holds no recording; the kinds are {', '.join(SUFFIXES)}")
        entries += [Entry(folder, file.relative_to(folder).as_posix(), class_folder.name) for file in files]
    if not entries:
        raise TrainingError(f"{folder}: expected a folder for each class, or a {MANIFEST}; or name one labelled table")
    if (classes := {entry.label.casefold() for entry in entries}) <= _SPLIT_NAMES:
        raise TrainingError(
            f"{folder}: {' and '.join(sorted(classes))} would be taken for classes; name the training folder, "
            "and give the test folder to `qdvmd-train evaluate`"
        )
    return entries


def unused_files(folder: Path, entries: list[Entry]) -> list[str]:
    used = {(entry.folder / entry.file).with_suffix("") for entry in entries}  # a COMTRADE pair is one recording
    unused = (path for path in _files_in(folder) if path.with_suffix("") not in used and path.name.lower() != MANIFEST)
    return [path.relative_to(folder).as_posix() for path in unused if path.suffix.lower() not in (".md", ".toml")]


def manifest_entries(table: Table, spec: DataSpec) -> list[Entry]:
    def cells(column: Column | None) -> list[str]:
        return as_texts(column).tolist() if column else [""] * table.row_count

    name = next((name for name in FILE_COLUMNS if name in table), None)
    if name is None:
        raise TrainingError(f"{table.path}: expected a column named file, got {', '.join(table.names[:30])}")
    rates = next(filter(None, map(table.find, _RATE_COLUMNS)), None)
    rate_unit = (rates and rates.unit) or "Hz"
    if rate_unit.lower() not in _HZ_PER_UNIT:
        raise TrainingError(f"{table.path}: expected rates in Hz or kHz, got {rate_unit}")
    rows = zip(
        [str(file).strip() for file in table[name].tolist()],
        labels_of(table, label_columns(table, spec)).tolist(),
        cells(group_column(table, spec)),
        cells(rates),
        cells(table.find("channel")),
        strict=True,
    )
    entries = []
    for number, (file, label, group, rate, channels) in enumerate(rows, start=1):
        try:
            rate_hz = float(rate) * _HZ_PER_UNIT[rate_unit.lower()] if rate else None
        except ValueError:
            raise TrainingError(f"{table.path}: data row {number}: expected a rate in Hz, got {rate!r}") from None
        if not file:
            raise TrainingError(f"{table.path}: data row {number} has no file")
        names = tuple(name.strip() for name in channels.split(_CHANNEL_SEPARATOR) if name.strip())
        entries.append(Entry(table.path.parent, PureWindowsPath(file).as_posix(), label, group, rate_hz, names))
    return sorted(entries, key=lambda entry: (entry.label, entry.file))


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if _is_hidden(path) or path.stem.lower() in ("readme", "license", "notes"):
            continue
        if path.is_dir():
            yield from _files_in(path)
        else:
            yield path


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "__"))
