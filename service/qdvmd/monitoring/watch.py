"""One measuring point over time: each frame is inspected, then learned or weighed towards an alarm."""

import time
import uuid
from collections import deque
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from qdvmd.monitoring import tables
from qdvmd.monitoring.alarming import Accepted, Finding, Persistence, could_judge, findings_of
from qdvmd.monitoring.baseline import Baseline
from qdvmd.monitoring.declaration import AssetDeclaration
from qdvmd.monitoring.inspection import Inspection, Inspector, ModelSource
from qdvmd.monitoring.lesson import Lesson
from qdvmd.monitoring.logbook import Logbook, revised
from qdvmd.monitoring.record import Write
from qdvmd.monitoring.reports import (
    LEVEL_NUMBERS,
    Activity,
    Alarm,
    Commissioning,
    Level,
    Outcome,
    PointStatus,
    Reading,
    Source,
    State,
)
from qdvmd.monitoring.stream import BURST_PATIENCE_S, Chunk, Frame, Stream
from qdvmd.monitoring.trend import Trend

FRAMES_KEPT_PER_LEVEL = 4
HEALTHY_FRAMES_KEPT = 48

_HEALTHY_FRAMES_PER_LESSON = 16
_HEALTHY_FRAME_EVERY_S = 86400
_NOTHING_LEARNED = Baseline()
_AS_NORMAL = "As its normal."


class Course(BaseModel, frozen=True):
    """What the operator has asked the point to learn, and to accept."""

    learning: Literal["restart", "extend"] | None = "restart"
    learn_s: float | None = None
    accepted: Accepted = Accepted()


class Memory(BaseModel):
    """All that a point keeps over a restart, beside its baseline, examples and alarms."""

    course: Course = Course()
    persistence: Persistence = Persistence()
    activity: Activity = "waiting"
    remark: str = "Waiting for a whole frame of signal."
    last_sample_s: float | None = None
    patience_s: float = BURST_PATIENCE_S
    gaps: int = 0
    repeats: int = 0
    healthy_frames_kept: int = 0
    healthy_frame_s: float = 0.0


@dataclass(frozen=True)
class Change:
    """An operator's change to a point. It is applied only once its writes are on the disk."""

    course: Course
    baseline: Baseline
    writes: list[Write]
    lesson: Lesson | None = None


class Watch:
    """`accept` and the status may be called from any thread; the rest needs the asset's lock."""

    def __init__(
        self, rows: tables.PointTables, asset: AssetDeclaration, logbook: Logbook, models: ModelSource
    ) -> None:
        self.name = rows.point
        self.rows = rows
        self.point = point = asset.points[self.name]
        self.stream = Stream(point.sample_rate_hz, point.axes, asset.frame_samples(point))
        self.memory = Memory.model_validate_json(rows.load_memory())
        self.baseline = rows.load_baseline()
        self.lesson = Lesson(rows.load_examples() if self.memory.course.learning else [])
        self.trend = Trend()
        self.reading: Reading | None = None
        self._logbook = logbook
        self._models = models
        self._since_s = time.time()
        self._gaps_before = self.memory.gaps
        self._saved_memory = self.memory.model_dump_json()
        self._bad_frames: deque[Frame] = deque(maxlen=FRAMES_KEPT_PER_LEVEL)
        self.redeclare(asset)

    def redeclare(self, asset: AssetDeclaration) -> None:
        """With the same kind of signal."""
        point = asset.points[self.name]
        self.asset, self.point = asset, point
        self._inspector = Inspector(asset, point, self._models)
        self._needed_frames = asset.persistence_frames(point)
        if asset.frame_samples(point) != self.stream.shape[1]:
            self.stream = Stream(point.sample_rate_hz, point.axes, asset.frame_samples(point))

    @property
    def alarm(self) -> Alarm | None:
        return self._logbook.open.get(self.name)

    @property
    def gaps_since_start(self) -> int:
        """The saved count may fall back a little in a crash, which Prometheus would take for a flood."""
        return self.memory.gaps - self._gaps_before

    @property
    def learn_s(self) -> float:
        return self.memory.course.learn_s or self.point.learn_s or self.asset.learn_s

    @property
    def commissioned_ratio(self) -> float:
        return min(self.lesson.learned_s / self.learn_s, 0.999) if self.memory.course.learning else 1.0

    @property
    def activity(self) -> Activity:
        memory = self.memory
        pause_s = time.time() - (memory.last_sample_s or self._since_s)
        return "silent" if pause_s > (self.asset.silent_after_s or memory.patience_s) else memory.activity

    @property
    def state(self) -> State:
        return alarm.level if (alarm := self.alarm) else self.activity

    def status(self) -> PointStatus:
        memory, activity, alarm, ratio = self.memory, self.activity, self.alarm, self.commissioned_ratio
        summary = memory.remark
        if activity == "silent":
            summary = "No samples are arriving."
        elif burst_s := self.stream.short_burst_s:
            summary = f"The last burst, of {burst_s:.3g} s, held no whole frame; send more, or lower `frame_s`."
        if alarm:
            summary = alarm.reason if activity in ("normal", "learning") else f"{alarm.reason} {summary}"
        return PointStatus(
            name=self.name,
            state=alarm.level if alarm else activity,
            activity=activity,
            summary=summary,
            commissioning=Commissioning(
                ratio=ratio,
                learned_s=ratio * self.learn_s,
                learn_s=self.learn_s,
                speeds_rpm=self.baseline.speeds_rpm,
            ),
            reading=self.reading,
            alarm=alarm,
            last_sample_s=memory.last_sample_s,
            gaps=memory.gaps,
            repeats=memory.repeats,
        )

    def accept(self, chunk: Chunk) -> tuple[Outcome, int]:
        memory, now_s = self.memory, time.time()
        outcome, frames = self.stream.add(chunk, now_s)
        if outcome == "repeat":
            memory.repeats += 1
        else:
            memory.gaps += outcome == "after_gap"
            memory.last_sample_s, memory.patience_s = now_s, self.stream.patience_s
        return outcome, frames

    def judge(self, frame: Frame) -> None:
        memory, learning = self.memory, self.memory.course.learning
        baseline = _NOTHING_LEARNED if learning == "restart" else self.baseline
        running_db = self.lesson.running_db if learning == "restart" else baseline.quietest_db
        seen = self._inspector.inspect(frame, baseline, running_db)
        self.reading = seen.reading
        if seen.condition in ("stopped", "dead_sensor"):
            memory.activity, memory.remark = (
                "stopped" if seen.condition == "stopped" else "dead_sensor",
                seen.remark,
            )
            return
        self.trend.add(seen.reading)
        findings = findings_of(seen.reading, memory.course.accepted, extending=learning == "extend")
        self._weigh(frame, seen, findings)
        is_well = seen.condition == "running" and memory.persistence.is_clear and not self.alarm
        is_whole = not (seen.reading.clipped or seen.features.stuck_shares.any())
        is_due = abs(frame.time_s - memory.healthy_frame_s) >= _HEALTHY_FRAME_EVERY_S
        if learning and is_well and is_whole:
            self._learn(frame, seen)
        elif is_well and is_whole and is_due and seen.reading.anomaly and not findings:
            self._keep_healthy(frame)
        memory.activity, remark = self._describe(frame, seen, findings)
        memory.remark = f"{remark} {seen.remark}".strip()

    def checkpoint(self) -> list[Write]:
        """What has changed since the last one."""
        writes = [self.rows.add_to_trend(*key, sums) for key, sums in self.trend.unsaved.items()]
        self.trend.unsaved = {}
        if (memory := self.memory.model_dump_json()) != self._saved_memory:
            self._saved_memory = memory
            writes.append(self.rows.save_memory(memory))
        return writes

    def plan(self, course: Course, baseline: Baseline, lesson: Lesson | None = None) -> Change:
        memory = self.memory.model_copy(update={"course": course, "persistence": Persistence()})
        writes = [self.rows.save_memory(memory.model_dump_json()), self.rows.save_baseline(baseline)]
        if lesson is not None:
            writes.append(self.rows.forget_examples())
            if course.learning == "restart":
                writes.append(self.rows.forget_healthy_signals())
        return Change(course, baseline, writes, lesson)

    def apply(self, change: Change) -> None:
        memory = self.memory
        memory.course, memory.persistence, self.baseline = change.course, Persistence(), change.baseline
        self._saved_memory = ""  # the change has written another
        self._bad_frames.clear()
        if change.lesson is not None:
            self.lesson, self.reading = change.lesson, None
        if memory.activity in ("normal", "learning", "unlearned_speed"):
            memory.activity = "learning" if change.course.learning else memory.activity
            memory.remark = "Waiting for the next frame."

    def _weigh(self, frame: Frame, seen: Inspection, findings: dict[Source, Finding]) -> None:
        persistence, alarm = self.memory.persistence, self.alarm
        lasting = persistence.count(findings, self._needed_frames)
        if any(finding.level for finding in findings.values()):
            self._bad_frames.append(frame)
        elif persistence.is_clear:
            self._bad_frames.clear()
        if lasting:
            self._raise(seen.reading, findings, lasting)
        elif alarm and not findings and seen.condition == "running":
            can_see = all(could_judge(seen.reading, source) for source in alarm.sources)
            if can_see and persistence.count_calm(self._needed_frames):
                self._logbook.report(revised(alarm, cleared_s=frame.time_s), self.checkpoint())

    def _raise(self, reading: Reading, findings: dict[Source, Finding], lasting: dict[Source, Level]) -> None:
        level: Level = "danger" if "danger" in lasting.values() else "warning"
        old = self.alarm
        is_worse = old is None or LEVEL_NUMBERS[level] > LEVEL_NUMBERS[old.level]
        if old and not is_worse and (level != old.level or lasting.keys() <= set(old.sources)):
            return
        reason = " ".join(finding.reason for source, finding in findings.items() if source in lasting)
        sources = sorted({*lasting, *(old.sources if old else ())})
        if old is None:
            alarm = Alarm(
                id=uuid.uuid4().hex[:16],
                revision=1,
                asset=self.rows.asset,
                point=self.name,
                level=level,
                reason=reason,
                sources=sources,
                evidence=reading,
                raised_s=reading.time_s,
            )
        else:
            escalation = {"level": level, "escalated_s": reading.time_s, "acknowledged_s": None} if is_worse else {}
            alarm = revised(old, reason=reason, sources=sources, evidence=reading, **escalation)
        writes = self.checkpoint()
        if is_worse:
            first_slot = LEVEL_NUMBERS[level] * FRAMES_KEPT_PER_LEVEL
            writes += [self.rows.save_signal(alarm.id, *kept) for kept in enumerate(self._bad_frames, first_slot)]
            self._bad_frames.clear()
        self._logbook.report(alarm, writes)

    def _learn(self, frame: Frame, seen: Inspection) -> None:
        lesson, rows, learn_s = self.lesson, self.rows, self.learn_s
        share_s = learn_s / _HEALTHY_FRAMES_PER_LESSON
        shares_before = lesson.learned_s // share_s
        if example := lesson.add(seen.features, frame.rpm, frame.samples.shape[1] / self.point.sample_rate_hz, learn_s):
            rows.record.queue([rows.save_example(example)])
        if lesson.learned_s // share_s > shares_before:
            self._keep_healthy(frame)
        if lesson.learned_s < learn_s * (1 - 1e-9):
            return
        if self.point.stopped_below is None and lesson.drop_standstill():
            resaved = map(rows.save_example, lesson.examples)
            rows.record.queue([rows.forget_examples(), rows.forget_healthy_signals(), *resaved])
        elif regimes := lesson.conclude():
            self.baseline, self.lesson = self.baseline.plus(regimes), Lesson()
            memory = self.memory
            memory.course = memory.course.model_copy(update={"learning": None})
            memory.activity, memory.remark = "normal", _AS_NORMAL
            rows.record.queue([rows.save_baseline(self.baseline), rows.forget_examples(), *self.checkpoint()])
            rows.record.flush()

    def _keep_healthy(self, frame: Frame) -> None:
        memory = self.memory
        slot = memory.healthy_frames_kept % HEALTHY_FRAMES_KEPT
        self.rows.record.queue([self.rows.save_signal(tables.HEALTHY, slot, frame)])
        memory.healthy_frames_kept += 1
        memory.healthy_frame_s = frame.time_s

    def _describe(self, frame: Frame, seen: Inspection, findings: dict[Source, Finding]) -> tuple[Activity, str]:
        reading = seen.reading
        if seen.condition == "dead_axis":
            return "dead_sensor", ""
        clipped = " The signal is clipped, and is not learned; lower the gain." if reading.clipped else ""
        doubt = next((finding.reason for finding in findings.values() if finding.level), "")
        doubt = doubt and f" Not yet for long enough to alarm: {doubt}"
        if self.memory.course.learning:
            return (
                "learning",
                f"Learning its normal: {self.lesson.learned_s:.0f} of {self.learn_s:g} s.{clipped}{doubt}",
            )
        if seen.condition == "changing_speed":
            return "unlearned_speed", ""
        if not any(regime.covers(frame.rpm) for regime in self.baseline.regimes):
            return "unlearned_speed", f"It has not learned {reading.rpm:.0f} rpm; extend the baseline.{doubt}"
        return "normal", (doubt.strip() or _AS_NORMAL) + clipped
