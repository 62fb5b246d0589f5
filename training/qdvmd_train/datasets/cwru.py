"""Fetching the Case Western Reserve University bearing records that the `bearing` recipe names."""

import csv
import io
import urllib.request
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import HTTPError

import numpy as np
from tqdm import tqdm

from qdvmd.errors import RecordingError, TrainingError
from qdvmd.recordings.formats import read_channels
from qdvmd.recordings.problems import reported_for
from qdvmd_train.datasets.files import MANIFEST, Entry, listed_entries
from qdvmd_train.recipe import make_recipe

_TIMEOUT_S = 60
_MAX_RECORD_BYTES = 64 * 2**20


def fetch_cwru(folder: Path, base_url: str, *, progress: bool = True) -> int:
    """Write `<number>.npz` and a manifest, and return how many records were new. A second run resumes."""
    spec = make_recipe(Path(str(files("qdvmd_engines") / "bearing.toml"))).data
    entries = listed_entries(folder, spec)
    missing = {entry.file: entry.rate_hz or spec.rate_hz for entry in entries if not (folder / entry.file).exists()}
    folder.mkdir(parents=True, exist_ok=True)
    for file, rate_hz in tqdm(missing.items(), "Fetching", unit="record", disable=None if progress else True):
        with TemporaryDirectory(prefix=".fetch-", dir=folder) as scratch:
            original, converted = Path(scratch, file).with_suffix(".mat"), Path(scratch, file)
            url = f"{base_url.rstrip('/')}/{original.name}"
            try:
                with urllib.request.urlopen(url, timeout=_TIMEOUT_S) as reply:
                    original.write_bytes(reply.read(_MAX_RECORD_BYTES))
                np.savez(converted, sample_rate_hz=np.array(rate_hz), **_sensors(original))  # type: ignore[arg-type]
            except (OSError, ValueError, HTTPException, RecordingError) as error:
                if isinstance(error, HTTPError):
                    error.close()
                problem = error.problem if isinstance(error, RecordingError) else error
                raise TrainingError(f"{url}: {problem}; run this again to go on from there") from None
            converted.replace(folder / file)
    if not (folder / MANIFEST).exists():
        (folder / MANIFEST).write_text(_manifest(entries, spec.channels))
    return len(missing)


def _sensors(original: Path) -> dict[str, np.ndarray]:
    """By the record's own number, because 99.mat holds record 98 as well."""
    with reported_for(original):
        signals = {channel.name: channel.values for channel in read_channels(original)}
    names = {sensor: f"X{int(original.stem):03}_{sensor}_time" for sensor in ("DE", "FE")}
    if names["DE"] not in signals:
        raise ValueError(f"it has no variable {names['DE']}")
    return {sensor: signals[name].astype(np.float32) for sensor, name in names.items() if name in signals}


def _manifest(entries: list[Entry], usual_channels: tuple[str, ...]) -> str:
    text = io.StringIO()
    rows = [(entry.file, entry.label, *(entry.channels or usual_channels), entry.group) for entry in entries]
    csv.writer(text, lineterminator="\n").writerows([("file", "label", "channel", "group"), *rows])
    return text.getvalue()
