"""Readings summed by the minute and the hour."""

from collections import deque
from typing import NamedTuple

from qdvmd.monitoring.reports import Reading, Step, TrendRow

STEP_S: dict[Step, int] = {"minute": 60, "hour": 3600}
KEPT_ROWS: dict[Step, int] = {"frame": 600, "minute": 7 * 24 * 60, "hour": 2 * 365 * 24}


class Sums(NamedTuple):
    frames: int = 0
    rms: float = 0.0
    rpm_frames: int = 0
    rpm: float = 0.0
    velocity_frames: int = 0
    velocity: float = 0.0
    anomaly_frames: int = 0
    anomaly: float = 0.0
    peak_anomaly: float = 0.0

    @classmethod
    def of(cls, reading: Reading) -> "Sums":
        velocity = reading.severity.velocity_rms_mm_s if reading.severity else None
        anomaly = reading.anomaly.ratio if reading.anomaly else None
        return cls(
            frames=1,
            rms=reading.rms,
            rpm_frames=int(reading.rpm is not None),
            rpm=reading.rpm or 0.0,
            velocity_frames=int(velocity is not None),
            velocity=velocity or 0.0,
            anomaly_frames=int(anomaly is not None),
            anomaly=anomaly or 0.0,
            peak_anomaly=anomaly or 0.0,
        )

    def plus(self, other: "Sums") -> "Sums":
        summed = Sums._make(mine + theirs for mine, theirs in zip(self, other, strict=True))
        return summed._replace(peak_anomaly=max(self.peak_anomaly, other.peak_anomaly))

    def row(self, time_s: float) -> TrendRow:
        return TrendRow(
            time_s=time_s,
            frames=self.frames,
            rms=self.rms / self.frames,
            rpm=self.rpm / self.rpm_frames if self.rpm_frames else None,
            velocity_rms_mm_s=self.velocity / self.velocity_frames if self.velocity_frames else None,
            anomaly_ratio=self.anomaly / self.anomaly_frames if self.anomaly_frames else None,
            peak_anomaly_ratio=self.peak_anomaly if self.anomaly_frames else None,
        )


class Trend:
    """The part that is not yet in the record."""

    def __init__(self) -> None:
        self.frames: deque[tuple[float, Sums]] = deque(maxlen=KEPT_ROWS["frame"])
        self.unsaved: dict[tuple[Step, int], Sums] = {}

    def add(self, reading: Reading) -> None:
        sums = Sums.of(reading)
        self.frames.append((reading.time_s, sums))
        for step, step_s in STEP_S.items():
            key = (step, int(reading.time_s // step_s) * step_s)
            self.unsaved[key] = self.unsaved.get(key, Sums()).plus(sums)

    def rows(self, step: Step, saved: dict[int, Sums], limit: int) -> list[TrendRow]:
        if step == "frame":
            return [sums.row(time_s) for time_s, sums in list(self.frames)[-limit:]]
        for (its_step, time_s), sums in self.unsaved.items():
            if its_step == step:
                saved[time_s] = saved.get(time_s, Sums()).plus(sums)
        return [saved[time_s].row(time_s) for time_s in sorted(saved)[-limit:]]
