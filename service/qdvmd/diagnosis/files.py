"""A verdict on a recording's file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from qdvmd.bundle.schema import SnapshotInput, WaveformInput
from qdvmd.diagnosis import wording
from qdvmd.diagnosis.diagnoser import Diagnoser
from qdvmd.diagnosis.physical import MachineFacts
from qdvmd.diagnosis.results import Verdict
from qdvmd.diagnosis.streaming import Advance, diagnose_stream
from qdvmd.diagnosis.windows import check_signal, cut_windows
from qdvmd.dsp.severity import is_vibration_unit
from qdvmd.errors import InputError, RecordingError
from qdvmd.recordings import OpenRecording, Recording, open_recording
from qdvmd.recordings.readings import read_readings

NO_RATE = "it states no sample rate; give it with --rate"


def diagnose_file(
    diagnoser: Diagnoser,
    path: str | os.PathLike[str],
    channels: Sequence[str] = (),
    sample_rate_hz: float | None = None,
    *,
    max_samples: int | None = None,
    advance: Advance = lambda share: None,
    **facts: Unpack[MachineFacts],
) -> Verdict:
    """Unlike bare samples, a file is never assumed to be at the model's rate. Its own unit adds severity."""
    model_input = diagnoser.manifest.input
    if isinstance(model_input, SnapshotInput):
        readings = read_for_model(path, model_input, channels, None, max_samples=max_samples)
        return as_tally(diagnoser.diagnose(readings.samples, **facts), "--rows judges each one")
    recording = _open_waveform(path, model_input, channels, sample_rate_hz, max_samples)
    facts = with_own_unit(facts, [channel.unit for channel in recording.channels])
    verdict = diagnose_stream(diagnoser, recording, facts, advance)
    warn_of_gaps(verdict, recording.filled_samples)
    return verdict


def with_own_unit(facts: MachineFacts, units: Sequence[str | None]) -> MachineFacts:
    unit, *others = units
    if facts.get("unit") is None and unit and not others and is_vibration_unit(unit):
        return {**facts, "unit": unit}
    return facts


def warn_of_gaps(verdict: Verdict, filled_samples: int) -> None:
    if filled_samples:
        verdict.warnings["gaps"] = f"Missing samples were filled in: {filled_samples}."


def diagnose_rows(diagnoser: Diagnoser, path: str | os.PathLike[str], channels: Sequence[str] = ()) -> list[Verdict]:
    """A verdict on each row of a table, from a snapshot model."""
    model_input = snapshot_input(diagnoser)
    readings = read_for_model(path, model_input, channels, None)
    evidence = diagnoser.score(cut_windows(check_signal(readings.samples, None, model_input), model_input))
    return [diagnoser.conclude(evidence[row : row + 1], None) for row in range(len(evidence.logits))]


def snapshot_input(diagnoser: Diagnoser) -> SnapshotInput:
    if not isinstance(diagnoser.manifest.input, SnapshotInput):
        raise InputError("model", f"expected one that judges rows; {diagnoser.name} reads waveforms")
    return diagnoser.manifest.input


def read_for_model(
    path: str | os.PathLike[str],
    model_input: WaveformInput | SnapshotInput,
    channels: Sequence[str],
    sample_rate_hz: float | None,
    *,
    max_samples: int | None = None,
) -> Recording:
    """Several channels are taken by the model's names, or in the file's order if it only numbers them."""
    if isinstance(model_input, WaveformInput):
        return _open_waveform(path, model_input, channels, sample_rate_hz, max_samples).load()
    return read_readings(
        path,
        channels=channels,
        channel_count=len(model_input.channels),
        usual_names=telling_names(model_input.channels),
        max_samples=max_samples,
    )


def _open_waveform(
    path: str | os.PathLike[str],
    model_input: WaveformInput,
    channels: Sequence[str],
    sample_rate_hz: float | None,
    max_samples: int | None,
) -> OpenRecording:
    recording = open_recording(
        path,
        channels=channels,
        channel_count=len(model_input.channels),
        usual_names=telling_names(model_input.channels),
        sample_rate_hz=sample_rate_hz,
        max_samples=max_samples,
    )
    if recording.sample_rate_hz is None:
        raise RecordingError(Path(path), NO_RATE)
    return recording


def telling_names(names: list[str]) -> list[str]:
    """A number says nothing of a channel, and neither does a lone sensor's name on another machine."""
    return names if len(names) > 1 and not any(map(str.isdigit, names)) else []


def as_tally(verdict: Verdict, advice: str) -> Verdict:
    """Pooling takes rows for views of one state, and would be sure of it. Where they differ, count them."""
    counts = verdict.window_counts
    if len(counts) == 1:
        return verdict
    fault = max(counts, key=counts.__getitem__)
    classes = verdict.probabilities.keys()
    weights = {name: counts.get(name, 0) if fault in classes else 1 for name in classes}
    shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    return replace(
        verdict,
        fault=fault,
        confidence=shares.get(fault),
        probabilities=shares,
        reason=wording.REASONS.get(fault),
        warnings={"rows": f"The rows differ, and this is only the commonest outcome: {advice}."},
    )
