"""What monitoring tells, in the same shapes over HTTP and MQTT. Times are Unix seconds."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from qdvmd.dsp.envelope import Envelope
from qdvmd.dsp.severity import Severity
from qdvmd.monitoring.declaration import AssetDeclaration

Level = Literal["warning", "danger"]
Activity = Literal["dead_sensor", "silent", "unlearned_speed", "learning", "waiting", "normal", "stopped"]
State = Literal["danger", "warning", Activity]
Source = Literal["baseline", "envelope", "severity", "classifier"]
Outcome = Literal["joined", "after_gap", "repeat"]
Step = Literal["frame", "minute", "hour"]

STATES_WORST_FIRST: tuple[State, ...] = get_args(State)
LEVEL_NUMBERS: dict[Level | None, int] = {None: 0, "warning": 1, "danger": 2}


class Report(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)


class Anomaly(Report):
    """How far a frame is from the learned normal, on its worst axis."""

    ratio: float = Field(description="1 is the warning threshold, and 3 the danger threshold.")
    axis: str
    windows: int
    windows_over_threshold: int
    level_change_db: float
    changes: list[str] = Field(description="What changed most, in words. Empty under the threshold.")


class Classification(Report):
    model: str
    fault: str
    confidence: float | None
    is_fault: bool = Field(description="False for the healthy class, `unknown` and `no_signal`.")


class Reading(Report):
    """All that was seen in one frame. Each part is from its worst axis, and null where it did not run."""

    time_s: float
    rpm: float | None
    rms: float = Field(description="Without the mean, in the samples' unit.")
    clipped: bool = False
    anomaly: Anomaly | None = None
    envelope: Envelope | None = None
    envelope_axis: str | None = None
    severity: Severity | None = None
    severity_axis: str | None = None
    classification: Classification | None = None


class Alarm(Report):
    """One event at one point. Its level only rises; it ends when the signal has long been well again."""

    id: str
    revision: int = Field(description="Grows with each change. With `id`, it tells a repeated message.")
    asset: str
    point: str
    level: Level
    reason: str
    sources: list[Source]
    evidence: Reading = Field(description="The frame that raised it, or last made it worse.")
    raised_s: float
    escalated_s: float | None = None
    cleared_s: float | None = Field(None, description="Null while it is open.")
    acknowledged_s: float | None = None
    note: str = ""
    label: str | None = None
    added_to_normal: bool = False


class Commissioning(Report):
    ratio: float = Field(description="From 0 to 1. At 1 the baseline is frozen.")
    learned_s: float
    learn_s: float
    speeds_rpm: list[tuple[float, float]] = Field(description="The ranges that the baseline covers.")


class PointStatus(Report):
    name: str
    state: State = Field(description="The level of the open alarm, or else `activity`.")
    activity: Activity
    summary: str
    commissioning: Commissioning
    reading: Reading | None = Field(description="The latest frame.")
    alarm: Alarm | None = Field(description="The open one.")
    last_sample_s: float | None = Field(description="When the last chunk arrived, by the service's clock.")
    gaps: int
    repeats: int


class AssetStatus(Report):
    id: str
    name: str
    simulated: bool
    state: State = Field(description="That of its worst point.")
    summary: str
    alarm_level: Level | None
    unacknowledged_alarms: int
    time_s: float = Field(description="When this was true.")
    points: list[PointStatus]
    declaration: AssetDeclaration


class TrendRow(Report):
    """Means over the frames of one step in which the machine ran."""

    time_s: float
    frames: int
    rms: float
    rpm: float | None
    velocity_rms_mm_s: float | None
    anomaly_ratio: float | None
    peak_anomaly_ratio: float | None


class Receipt(Report):
    """What became of one chunk."""

    outcome: Outcome = Field(description="A repeat is dropped.")
    frames: int = Field(description="How many it completed.")
    state: State
    alarm: str | None = Field(description="The id of the point's open alarm.")
