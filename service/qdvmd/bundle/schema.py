"""`bundle.json`: everything that the front end and the verdict depend on."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

FORMAT_VERSION = 1
UNKNOWN = "unknown"
NO_SIGNAL = "no_signal"

Precision = Literal["float32", "float16", "int8"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class VmdSettings(Section):
    k: PositiveInt
    alpha: PositiveFloat
    tol: NonNegativeFloat
    max_iterations: PositiveInt


class QuantileMap(Section):
    """The paper's preprocessing: `values`, one list a channel, are mapped to `scores` along straight lines."""

    values: list[list[float]]
    scores: list[float]


class WaveformInput(Section):
    """Windows of `channels` x `window_samples`, each channel through VMD."""

    kind: Literal["waveform"] = "waveform"
    channels: list[str] = Field(min_length=1)
    sample_rate_hz: PositiveFloat
    lowpass_hz: PositiveFloat
    window_samples: int = Field(ge=16)
    keep_level: bool
    """Whether gain and offset are evidence. Otherwise each window is scaled to unit RMS, all channels alike."""
    channel_scales: list[PositiveFloat]
    """Each channel's usual RMS, so that amperes and volts can share that scale."""
    vmd: VmdSettings
    spectrum_bands: int = Field(ge=0)
    level_segments: int = Field(0, ge=0)
    """How many equal parts of a window give their level as a feature: how long an event lasts."""
    quantile_map: QuantileMap | None = None

    @property
    def bins(self) -> int:
        """How many of a window's DCT bins lie under the low-pass."""
        return round(self.window_samples * 2 * self.lowpass_hz / self.sample_rate_hz)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if len(self.channel_scales) != len(self.channels):
            raise ValueError("channel_scales needs one value a channel")
        if not max(self.spectrum_bands, 2) <= self.bins <= self.window_samples:
            raise ValueError("lowpass_hz must be at most half the rate, and leave a bin for each spectrum band")
        return self


class SnapshotInput(Section):
    """One row of readings. It uses the feature branch alone: decomposing unrelated rows means nothing."""

    kind: Literal["snapshot"] = "snapshot"
    channels: list[str] = Field(min_length=1)

    @property
    def window_samples(self) -> int:
        return 1


ModelInput = Annotated[WaveformInput | SnapshotInput, Field(discriminator="kind")]


class FeatureScaling(Section):
    """The network sees (feature - mean) / scale. A window with a feature outside low..high is unfamiliar."""

    names: list[str]
    mean: list[float]
    scale: list[PositiveFloat]
    low: list[float]
    high: list[float]

    @model_validator(mode="after")
    def _one_value_a_feature(self) -> Self:
        if {len(self.mean), len(self.scale), len(self.low), len(self.high)} != {len(self.names)}:
            raise ValueError("mean, scale, low and high each need one value a feature")
        return self


class Calibration(Section):
    """From logits, one a class and a last one for "unlike the training data", to a verdict."""

    temperature: PositiveFloat
    pooling_exponent: NonNegativeFloat
    """n windows, up to eight, count as n ** pooling_exponent independent ones."""
    max_evidence_nats: PositiveFloat
    """The most that one window can say for or against anything."""
    error_floor: float = Field(ge=0, lt=1)
    """The doubt that always remains, since validation data is finite."""
    unfamiliar_log_odds: float
    """A window is `unknown` when the log odds of the last logit against all classes exceed this."""


class Score(Section):
    """`unknown` and `no_signal` count as errors."""

    errors: int
    total: int
    macro_f1: float


class Provenance(Section):
    trained_on: str
    """The data, with its credit."""
    split: str
    seed: int
    parameters: int
    scores: dict[str, Score]


class Manifest(Section):
    format_version: Literal[1] = 1
    description: str
    classes: list[str] = Field(min_length=2)
    input: ModelInput
    features: FeatureScaling
    reads_modes: bool
    """Whether the network has a `waveforms` input beside `features`."""
    calibration: Calibration
    check_tolerances: dict[Precision, PositiveFloat]
    """How far any logit may stray from the checks', at each precision."""
    training: Provenance
    sha256: dict[str, str] = {}
    """Of each file; for `bundle.json`, of its other entries."""

    @model_validator(mode="after")
    def _outcomes_are_distinct(self) -> Self:
        if len({*self.classes, UNKNOWN, NO_SIGNAL}) != len(self.classes) + 2:
            raise ValueError(f"classes must differ from each other and from {UNKNOWN} and {NO_SIGNAL}")
        return self
