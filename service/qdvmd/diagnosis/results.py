"""What the pipeline returns. HTTP and `--json` give these same fields."""

from dataclasses import dataclass

from qdvmd.dsp.envelope import Envelope
from qdvmd.dsp.severity import Severity


@dataclass
class Verdict:
    """`fault` is a class, `unknown` (unlike the training data) or `no_signal` (flat or stuck)."""

    fault: str
    confidence: float | None
    """The calibrated probability of `fault`. None when it is not a class."""
    probabilities: dict[str, float]
    """Of every class. All equal when `fault` is not a class."""
    windows: int
    window_counts: dict[str, int]
    """How many windows, each judged alone, went to each outcome."""
    reason: str | None
    """Why there is no class, and what to do next."""
    warnings: dict[str, str]
    """By kind: `clipped`, `changes` (a stretch has another outcome), `disagreement` (with `envelope`)."""
    envelope: Envelope | None
    severity: Severity | None
    sample_rate_hz: float | None
    """The rate that the samples were taken to have."""
    model: str
    model_hash: str


@dataclass
class ChannelModes:
    """One channel of one window, in the signal's units, after the model's low-pass and without its mean."""

    channel: str
    modes: list[list[float]]
    """In falling centre frequency."""
    center_frequencies_hz: list[float]
    residual: list[float]
    reconstruction_error: float
    """The mean square of the residual."""
    features: list[list[float]]
    """One row a mode, with the columns of `feature_names`. The peak frequency is in hertz."""


@dataclass
class Explanation:
    """The verdict on the whole signal, and what the model saw in one window of it."""

    verdict: Verdict
    window: int
    model_rate_hz: float
    k: int
    alpha: float
    feature_names: list[str]
    channels: list[ChannelModes]
