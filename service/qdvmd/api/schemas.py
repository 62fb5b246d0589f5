"""The shapes of requests and replies."""

from typing import Annotated, Self, cast

from pydantic import BaseModel, ConfigDict, Field

from qdvmd.bundle.schema import Provenance, WaveformInput
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.physical import MachineFacts
from qdvmd.diagnosis.windows import lowest_rate_hz
from qdvmd.dsp.severity import MACHINE_LIMITS_MM_S

Numbers = Annotated[list[float], Field(fail_fast=True)]
Channels = Annotated[list[Numbers], Field(fail_fast=True)]


class DiagnoseOptions(BaseModel):
    # A misspelt option must not pass unnoticed: a rate that is ignored gives a wrong verdict.
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    sample_rate_hz: float | None = Field(
        None, gt=0, description="By default the model's own rate. Any other is resampled."
    )
    model: str | None = Field(None, description="By default `bearing`, or the only model served.")
    rpm: float | None = Field(None, gt=0, description="Shaft speed; a nameplate speed will do.")
    bearing: str | int | dict[str, float] | None = Field(
        None,
        description=(
            "With `rpm`, adds `envelope`. A catalogue name such as `6205`, or a geometry: "
            "`elements`, `element_diameter`, `pitch_diameter` and `contact_angle_deg`."
        ),
    )
    orders: str | dict[str, float] | None = Field(
        None,
        description="In place of `bearing`: `outer`, `inner`, `ball`, `cage`, in multiples of shaft speed.",
    )
    unit: str | None = Field(None, description="The samples' unit, such as `g` or `mm/s`. Adds `severity`.")
    machine: str | None = Field(None, description=f"For the zone: {', '.join(MACHINE_LIMITS_MM_S)}.")
    limits_mm_s: str | Numbers | None = Field(None, description="Your own zone limits A/B, B/C and C/D.")

    def facts(self) -> MachineFacts:
        given = self.model_fields_set & MachineFacts.__optional_keys__
        return cast(MachineFacts, {name: getattr(self, name) for name in given})


class ExplainOptions(DiagnoseOptions):
    window: int = Field(0, ge=0, description="The window to take apart, counted from 0.")


class Samples(BaseModel):
    samples: Numbers | Channels = Field(
        union_mode="left_to_right",
        description="One window or a longer signal, as a list of numbers, or as one list a channel.",
    )


class DiagnoseRequest(Samples, DiagnoseOptions):
    pass


class ExplainRequest(Samples, ExplainOptions):
    pass


class Problem(BaseModel):
    """RFC 9457 problem details."""

    title: str
    status: int
    detail: str = Field(description="What was wrong, and what was expected.")
    field: str = Field(description="The part of the request at fault.")
    cause: str = Field(description="The label of `qdvmd_errors_total` that counted it.")


class Status(BaseModel):
    status: str


class ModelInfo(BaseModel):
    name: str
    hash: str
    description: str
    kind: str = Field(description="`waveform`, or `snapshot` for a model that reads one row of readings.")
    classes: list[str]
    channels: list[str]
    window_samples: int
    sample_rate_hz: float | None = None
    lowest_rate_hz: float | None = None
    k: int | None = None
    alpha: float | None = None
    backend: str
    precision: str
    training: Provenance

    @classmethod
    def of(cls, diagnoser: Diagnoser) -> Self:
        manifest = diagnoser.manifest
        model_input = manifest.input
        info = cls(
            name=diagnoser.name,
            hash=diagnoser.bundle.hash,
            description=manifest.description,
            kind=model_input.kind,
            classes=manifest.classes,
            channels=model_input.channels,
            window_samples=model_input.window_samples,
            backend=diagnoser.backend.name,
            precision=diagnoser.backend.precision,
            training=manifest.training,
        )
        if isinstance(model_input, WaveformInput):
            info.sample_rate_hz, info.lowest_rate_hz = model_input.sample_rate_hz, lowest_rate_hz(model_input)
            info.k, info.alpha = model_input.vmd.k, model_input.vmd.alpha
        return info


class ModelList(BaseModel):
    default: str | None
    models: list[ModelInfo]
