"""What a verdict says in words: why it has no class, and what to beware of."""

from qdvmd.bundle.schema import NO_SIGNAL, UNKNOWN, SnapshotInput, WaveformInput
from qdvmd.dsp.envelope import Envelope

REASONS = {
    UNKNOWN: (
        "The signal is unlike this model's training data. Check the sample rate, the channel and the model, "
        "or train a model on this machine's own recordings."
    ),
    NO_SIGNAL: "The signal is flat or stuck. Check the sensor, its cable and its power.",
}

_BEARING_STATES = ("normal", "healthy", "inner_race", "outer_race", "ball", "cage")


def clipped(clipped_windows: int, windows: int) -> str:
    extent = f"{clipped_windows} of {windows} windows are" if windows > 1 else "The signal is"
    return f"{extent} clipped. Lower the gain, or use a sensor with more range."


def changes(window: int, outcome: str, model_input: WaveformInput | SnapshotInput) -> str:
    where = f"row {window + 1}"
    if isinstance(model_input, WaveformInput):
        where = f"{window * model_input.window_samples / model_input.sample_rate_hz:.2f} s"
    return f"The signal is not all alike: a stretch from {where} is {outcome}."


def disagreement(fault: str, envelope: Envelope | None) -> str | None:
    """Only a class that is named after a state of a bearing can be compared."""
    if envelope and envelope.fault and fault.startswith(_BEARING_STATES) and not fault.startswith(envelope.fault):
        return f"The model says {fault}, but the envelope spectrum has the lines of {envelope.fault}."
    return None
