"""Data sets of one file a recording: class folders, a manifest, or a recipe's own list."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path, PureWindowsPath

from qdvmd.errors import TrainingError
from qdvmd.recordings import SUFFIXES, Table, read_recording
from qdvmd_train.datasets.labels import as_texts, group_column, label_columns, labels_of
from qdvmd_train.datasets.records import Record
from qdvmd_train.datasets.specs import DataSpec

MANIFEST = "manifest.csv"
FILE_COLUMNS = ("file", "filename", "path")
_RATE_COLUMNS = ("rate", "rate_hz", "sample_rate", "sample_rate_hz")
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
        files = list(_recordings_in(class_folder))
        if not files:
            raise TrainingError(f"{class_folder}: holds no recording; the kinds are {', '.join(SUFFIXES)}")
        entries += [Entry(folder, file.relative_to(folder).as_posix(), class_folder.name) for file in files]
    if not entries:
        raise TrainingError(f"{folder}: expected a folder for each class, or a {MANIFEST}; or name one labelled table")
    return entries


def manifest_entries(table: Table, spec: DataSpec) -> list[Entry]:
    def cells(*names: str) -> list[str]:
        column = next(filter(None, map(table.find, names)), None)
        return as_texts(column).tolist() if column else [""] * table.row_count

    name = next((name for name in FILE_COLUMNS if name in table), None)
    if name is None:
        raise TrainingError(f"{table.path}: expected a column named file, got {', '.join(table.names[:30])}")
    groups = group_column(table, spec)
    rows = zip(
        [str(file).strip() for file in table[name].tolist()],
        labels_of(table, label_columns(table, spec)).tolist(),
        cells(groups.name) if groups else cells(),
        cells(*_RATE_COLUMNS),
        cells("channel"),
        strict=True,
    )
    entries = []
    for number, (file, label, group, rate, channels) in enumerate(rows, start=1):
        try:
            rate_hz = float(rate) if rate else None
        except ValueError:
            raise TrainingError(f"{table.path}: data row {number}: expected a rate in Hz, got {rate!r}") from None
        if not file:
            raise TrainingError(f"{table.path}: data row {number} has no file")
        names = tuple(name.strip() for name in channels.split(_CHANNEL_SEPARATOR) if name.strip())
        entries.append(Entry(table.path.parent, PureWindowsPath(file).as_posix(), label, group, rate_hz, names))
    return sorted(entries, key=lambda entry: (entry.label, entry.file))


def _recordings_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if _is_hidden(path) or path.stem.lower() in ("readme", "license", "notes"):
            continue
        if path.is_dir():
            yield from _recordings_in(path)
        elif path.suffix.lower() in SUFFIXES:
            yield path


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "__"))
