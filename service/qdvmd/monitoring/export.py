"""Kept signals as a data set: a ZIP archive of the folders and manifest that `qdvmd-train fit` takes."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from qdvmd.errors import InputError
from qdvmd.monitoring.reports import Alarm
from qdvmd.monitoring.tables import HEALTHY, SignalKey
from qdvmd.monitoring.watch import Watch

NORMAL = "normal"

_LONGEST_NAME = 60  # at four bytes a character, still a file name
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


@dataclass(frozen=True)
class _Entry:
    watch: Watch
    signal: SignalKey
    label: str
    event: str


def class_name(label: str) -> str:
    """Letters, digits and underscores only, so it is neither a path nor a formula.

    >>> class_name("Outer race"), class_name("=../x")
    ('outer_race', 'x')
    """
    text = unicodedata.normalize("NFKC", label).casefold()
    words = "".join(letter if unicodedata.category(letter)[0] in "LNM" else " " for letter in text).split()
    name = "_".join(words)[:_LONGEST_NAME]
    return f"{name}_" if _WINDOWS_DEVICES.fullmatch(name) else name


def export_archive(watches: list[Watch], alarms: Iterable[Alarm]) -> Iterator[bytes]:
    """Refuses at once; the archive then comes a signal at a time."""
    if len({(tuple(watch.point.axes), watch.point.unit) for watch in watches}) > 1:
        names = ", ".join(watch.name for watch in watches)
        raise InputError("point", f"expected one of {names}, since they differ in axes or unit")
    by_name = {watch.name: watch for watch in watches}
    # Healthy frames of one hour are near copies, which must not fall on both sides of a split.
    entries = [
        _Entry(watch, key, NORMAL, f"hour_{key.time_s // 3600:.0f}")
        for watch in watches
        for key in watch.rows.list_signals(HEALTHY)
    ]
    for alarm in alarms:
        label = alarm.label or (NORMAL if alarm.added_to_normal else None)
        if label and (watch := by_name.get(alarm.point)):
            keys = watch.rows.list_signals(alarm.id)
            entries += [_Entry(watch, key, class_name(label), f"alarm_{alarm.id}") for key in keys]
    if not entries:
        raise InputError("asset", "no healthy or labelled signal has been kept yet", cause="conflict")
    return _pieces(entries)


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._held = bytearray()

    def write(self, piece: bytes) -> int:  # type: ignore[override]
        self._held += piece
        return len(piece)

    def drain(self) -> bytes:
        piece, self._held = bytes(self._held), bytearray()
        return piece


def _pieces(entries: list[_Entry]) -> Iterator[bytes]:
    pipe, manifest = _Pipe(), io.StringIO()
    table = csv.writer(manifest)
    table.writerow(["file", "label", "rate", "group"])
    with zipfile.ZipFile(pipe, "w") as archive:
        for entry in entries:
            if frame := entry.watch.rows.load_signal(entry.signal):
                name = f"{entry.label}/{entry.watch.name}_{entry.event}_{entry.signal.slot}.npz"
                archive.writestr(name, _npz(entry.watch.point.axes, frame.samples))
                table.writerow([name, entry.label, f"{entry.watch.point.sample_rate_hz:.15g}", entry.event])
                yield pipe.drain()
        archive.writestr("manifest.csv", manifest.getvalue())
    yield pipe.drain()


def _npz(axes: list[str], samples: Iterable[object]) -> bytes:
    """Not `np.savez`, whose own keywords an axis could be named after."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for axis, values in zip(axes, samples, strict=True):
            with archive.open(f"{axis}.npy", "w") as member:
                np.save(member, np.asarray(values))
    return file.getvalue()
