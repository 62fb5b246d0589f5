"""A verdict on a recording's file."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from qdvmd.bundle.schema import SnapshotInput, WaveformInput
from qdvmd.diagnosis.diagnoser import Diagnoser
from qdvmd.diagnosis.physical import MachineFacts
from qdvmd.diagnosis.results import Verdict
from qdvmd.dsp.severity import _parse_unit
from qdvmd.errors import InputError, RecordingError
from qdvmd.recordings import Recording, read_recording

NO_RATE = "it states no sample rate; give it with --rate"


def diagnose_file(
    diagnoser: Diagnoser,
    path: Path,
    channels: Sequence[str] = (),
    sample_rate_hz: float | None = None,
    **facts: Unpack[MachineFacts],
) -> Verdict:
    """Unlike bare samples, a file is never assumed to be at the model's rate. Its own unit adds severity."""
    recording = read_for_model(path, diagnoser.manifest.input, channels, sample_rate_hz)
    if facts.get("unit") is None and len(recording.units) == 1 and recording.units[0]:
        with suppress(InputError):  # volts, say, which tell nothing of severity
            _parse_unit(recording.units[0])
            facts["unit"] = recording.units[0]
    verdict = diagnoser.diagnose(recording.samples, recording.sample_rate_hz, **facts)
    if recording.filled_samples:
        verdict.warnings["gaps"] = f"{recording.filled_samples} missing samples were filled in."
    return verdict


def read_for_model(
    path: Path, model_input: WaveformInput | SnapshotInput, channels: Sequence[str], sample_rate_hz: float | None
) -> Recording:
    """Several channels are taken by the model's names for them where the file has those, or else in its order."""
    names = model_input.channels
    recording = None
    if not channels and len(names) > 1 and not names[0].isdigit():
        with suppress(RecordingError):
            recording = read_recording(path, channels=names, sample_rate_hz=sample_rate_hz)
    if recording is None:
        recording = read_recording(path, channels=channels, channel_count=len(names), sample_rate_hz=sample_rate_hz)
    if recording.sample_rate_hz is None and isinstance(model_input, WaveformInput):
        raise RecordingError(path, NO_RATE)
    return recording
