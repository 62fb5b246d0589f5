"""The requests and the lists of `/v1/assets`. The reports in them are monitoring's own."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from qdvmd.api.schemas import Samples
from qdvmd.monitoring.declaration import MAX_RPM, Id, LearningTime, Strict
from qdvmd.monitoring.reports import Alarm, AssetStatus, Step, TrendRow

LATEST_TIME_S = 1e10  # the year 2286; a time in milliseconds is past it


class ChunkOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    time_s: float | None = Field(
        None, ge=0, le=LATEST_TIME_S, description="When the first sample was taken, in Unix seconds."
    )
    sequence: int | None = Field(None, ge=0, description="One more than that of the chunk before.")
    rpm: float | None = Field(None, ge=0, le=MAX_RPM, description="The speed now; 0 when stopped.")
    sample_rate_hz: float | None = Field(None, gt=0, description="Only checked against the point's own.")


class ChunkRequest(Samples, ChunkOptions):
    pass


class Learn(Strict):
    mode: Literal["restart", "extend"] = Field(
        description="`restart` forgets the baseline and ends the open alarm; `extend` adds to the baseline."
    )
    point: Id | None = Field(None, description="By default all of them.")
    learn_s: LearningTime | None = Field(None, description="By default as declared.")


class Acknowledgement(Strict):
    note: str = Field("", max_length=1000)


class Label(Strict):
    label: str | None = Field(max_length=80, description="What was found, such as `outer race`; null for none.")


class AssetList(BaseModel):
    assets: list[AssetStatus] = Field(description="Worst first.")


class AlarmList(BaseModel):
    alarms: list[Alarm] = Field(description="Newest first.")


class Trend(BaseModel):
    step: Step
    rows: list[TrendRow] = Field(description="Oldest first.")


class KeptSignal(BaseModel):
    """The last frame behind an alarm, as a request that `/v1/diagnose` and `/v1/explain` take."""

    sample_rate_hz: float
    samples: list[list[float]] = Field(description="One list an axis.")
