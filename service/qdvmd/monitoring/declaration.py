"""What the user says of a machine, in a TOML file or a request."""

import math
import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from qdvmd.diagnosis.physical import fault_orders, zone_limits
from qdvmd.dsp.bearings import FaultOrders
from qdvmd.dsp.severity import MACHINE_LIMITS_MM_S, Limits, assess_severity
from qdvmd.errors import InputError
from qdvmd.monitoring.features import window_samples

MAX_ASSETS = 256
MAX_PLANT_AXES = 512
MAX_POINTS_PER_ASSET = 16
MAX_AXES_PER_POINT = 6
MAX_FRAME_VALUES = 1_000_000
MAX_PLANT_FRAME_VALUES = 16_000_000
"""One frame of every axis of every asset. Memory follows this, whatever the rates."""
MAX_RPM = 200_000

# An id is part of a URL, a topic, a metric label and a file name.
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
Id = Annotated[str, Field(pattern=ID_PATTERN)]
Text = Annotated[str, Field(max_length=200)]
LearningTime = Annotated[float, Field(ge=1, le=90 * 86400)]
NamedNumbers = Annotated[dict[Text, float], Field(max_length=4)]

_LEAST_FRAME_WINDOWS = 2
_ENVELOPE_TURNS = 10
_SLOW_RPM = 600  # below it severity is measured from 2 Hz, which takes 2 s
_LONGEST_FRAME_S = 30


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, frozen=True)


class PointDeclaration(Strict):
    """One sensor. Its axes are sampled together."""

    sample_rate_hz: float = Field(ge=100, le=200_000)
    axes: list[Id] = Field(["x"], min_length=1, max_length=MAX_AXES_PER_POINT)
    unit: Text | None = Field(None, description="Such as `g` or `mm/s`. Adds severity. Leave out for a current.")
    bearing: Text | int | NamedNumbers | None = Field(
        None, description="A catalogue name such as `6205`, or a geometry. Adds envelope analysis."
    )
    orders: Text | NamedNumbers | None = Field(None, description="In place of `bearing`.")
    model: Text | None = Field(None, description="A served classifier that knows this machine.")
    learn_s: LearningTime | None = Field(None, description="In place of the asset's.")
    frame_s: float | None = Field(
        None,
        ge=0.05,
        le=_LONGEST_FRAME_S,
        description="The signal behind one judgement: 1 s, or more for a slow shaft. A burst must hold one.",
    )
    stopped_below: float | None = Field(
        None, ge=0, description="The RMS, in the samples' unit, under which the machine stands still."
    )

    @property
    def least_frame_samples(self) -> int:
        return _LEAST_FRAME_WINDOWS * window_samples(self.sample_rate_hz)

    @property
    def signal_kind(self) -> tuple[float, list[str], str | None]:
        """What a baseline holds for."""
        return self.sample_rate_hz, self.axes, self.unit

    @property
    def fault_orders(self) -> FaultOrders | None:
        return fault_orders({"bearing": self.bearing, "orders": self.orders})


class AssetDeclaration(Strict):
    """A machine and its measuring points."""

    name: Text = Field("", description="Free text, shown beside the id.")
    simulated: bool = False
    rpm: float | None = Field(None, ge=1, le=MAX_RPM, description="The speed of a chunk that states none.")
    machine: Text | None = Field(None, description=f"For the zone: {', '.join(MACHINE_LIMITS_MM_S)}.")
    limits_mm_s: list[float] | None = Field(
        None, min_length=3, max_length=3, description="Your own zone limits A/B, B/C and C/D."
    )
    learn_s: LearningTime = Field(3600, description="Seconds of healthy running signal to learn from.")
    persistence_s: float | None = Field(
        None,
        gt=0,
        le=86400,
        description="Seconds of bad signal before an alarm. By default `learn_s` / 100, from 2 to 30.",
    )
    silent_after_s: float | None = Field(
        None, ge=1, le=90 * 86400, description="By default a minute for a stream, and 2.5 hours for bursts."
    )
    points: dict[Id, PointDeclaration] = Field(min_length=1, max_length=MAX_POINTS_PER_ASSET)

    @model_validator(mode="after")
    def _can_be_watched(self) -> Self:
        for name, point in self.points.items():
            try:
                self._check_point(point)
            except InputError as error:
                raise ValueError(f"point {name}: {error}") from None
        return self

    @property
    def zone_limits(self) -> Limits | None:
        return zone_limits({"limits_mm_s": self.limits_mm_s})

    @property
    def frame_values(self) -> int:
        return sum(self.frame_samples(point) * len(point.axes) for point in self.points.values())

    @property
    def axes(self) -> int:
        return sum(len(point.axes) for point in self.points.values())

    def persistence_frames(self, point: PointDeclaration) -> int:
        frame_s = self.frame_samples(point) / point.sample_rate_hz
        # The more signal a point gets, the more of it an alarm can afford to wait for.
        usual_s = max(min((point.learn_s or self.learn_s) / 100, 30), 2, 2 * frame_s)
        return max(math.ceil((self.persistence_s or usual_s) / frame_s - 1e-3), 1)

    def frame_samples(self, point: PointDeclaration) -> int:
        if point.frame_s is not None:
            return round(point.frame_s * point.sample_rate_hz)
        frame_s = point.least_frame_samples / point.sample_rate_hz
        if self.rpm is not None and self.rpm < _SLOW_RPM:
            frame_s = max(frame_s, 2, min(_ENVELOPE_TURNS * 60 / self.rpm, _LONGEST_FRAME_S))
        return math.ceil(math.ceil(frame_s) * point.sample_rate_hz)

    def _check_point(self, point: PointDeclaration) -> None:
        if len({axis.lower() for axis in point.axes}) < len(point.axes):
            raise InputError("axes", "expected each name once")
        samples, least, most = (
            self.frame_samples(point),
            point.least_frame_samples,
            MAX_FRAME_VALUES // len(point.axes),
        )
        if not least <= samples <= most:
            raise InputError("frame_s", f"expected {least} to {most} samples' worth, got {samples}")
        if point.fault_orders and self.rpm is None:
            raise InputError("rpm", "expected the asset's speed, which a bearing's fault frequencies depend on")
        if point.unit is not None:
            # With no samples, this only checks the names and the limits.
            assess_severity([0], 1, point.unit, machine=self.machine, limits_mm_s=self.zone_limits)
        elif (self.machine or self.limits_mm_s) and not any(other.unit for other in self.points.values()):
            raise InputError("unit", "expected the samples' unit, such as g, to judge severity")


class _AssetsFile(Strict):
    assets: dict[Id, AssetDeclaration] = Field(max_length=MAX_ASSETS)


def read_assets(path: Path) -> dict[str, AssetDeclaration]:
    """The tables `[assets.ID]` and `[assets.ID.points.NAME]` of a TOML file."""
    try:
        return _AssetsFile.model_validate(tomllib.loads(path.read_text("utf-8-sig"))).assets
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
        raise InputError(str(path), "; ".join(faults).replace("Value error, ", "")) from None
    except (OSError, ValueError) as error:
        raise InputError(str(path), f"cannot be read as TOML: {error}") from None
