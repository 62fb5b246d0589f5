"""One machine: its points, and what the operator can do to them."""

import threading
import time
from collections.abc import Callable
from typing import Literal

from qdvmd.bundle.schema import NO_SIGNAL
from qdvmd.errors import InputError
from qdvmd.monitoring import tables
from qdvmd.monitoring.baseline import Baseline, fit_regimes
from qdvmd.monitoring.declaration import AssetDeclaration
from qdvmd.monitoring.export import class_name
from qdvmd.monitoring.features import extract
from qdvmd.monitoring.inspection import ModelSource
from qdvmd.monitoring.lesson import Lesson
from qdvmd.monitoring.logbook import Logbook, dismissed, revised
from qdvmd.monitoring.record import Record
from qdvmd.monitoring.reports import (
    LEVEL_NUMBERS,
    STATES_WORST_FIRST,
    Alarm,
    AssetStatus,
    Level,
    Outcome,
    Receipt,
    State,
    Step,
    TrendRow,
)
from qdvmd.monitoring.stream import Chunk, Frame
from qdvmd.monitoring.watch import Change, Course, Watch

_VALUES_PER_TURN = 50_000  # some 10 ms of work


class Asset:
    """Any thread may call. Reading its state never waits; a change is on the disk when its method returns."""

    def __init__(
        self,
        asset_id: str,
        declaration: AssetDeclaration,
        record: Record,
        models: ModelSource,
        announce: Callable[[], None] | None,
    ) -> None:
        self.id = asset_id
        self.logbook = Logbook(record, asset_id, announce)
        self.watches: dict[str, Watch] = {}
        self._record = record
        self._models = models
        self._lock = threading.Lock()
        self._is_deleted = False
        self._adopt(declaration, {})

    def watch(self, point: str) -> Watch:
        if watch := self.watches.get(point):
            return watch
        raise InputError("point", f"expected one of {', '.join(self.watches)}, got {point[:80]!r}", cause="not_found")

    @property
    def state(self) -> State:
        return min((watch.state for watch in self.watches.values()), key=STATES_WORST_FIRST.index)

    @property
    def alarm_level(self) -> Level | None:
        return max((alarm.level for alarm in self.logbook.open.values()), key=LEVEL_NUMBERS.__getitem__, default=None)

    def status(self) -> AssetStatus:
        declaration, points = self.declaration, [watch.status() for watch in self.watches.values()]
        worst = min(points, key=lambda point: STATES_WORST_FIRST.index(point.state))
        return AssetStatus(
            id=self.id,
            name=declaration.name,
            simulated=declaration.simulated,
            state=worst.state,
            summary=worst.summary if len(points) == 1 else f"{worst.name}: {worst.summary}",
            alarm_level=worst.alarm.level if worst.alarm else None,
            unacknowledged_alarms=self.logbook.unacknowledged,
            time_s=time.time(),
            points=points,
            declaration=declaration,
        )

    def alarms(self) -> list[Alarm]:
        """Newest first."""
        return list(reversed(self.logbook.alarms.values()))

    def feed(self, point: str, chunk: Chunk) -> Receipt:
        """A chunk, judged to its end."""
        watch = self.watch(point)
        outcome, frames = watch.accept(chunk)
        while watch.stream.frames:
            self.advance(watch)
        return self.receipt(watch, outcome, frames)

    def advance(self, watch: Watch) -> None:
        """Judge a few of the waiting frames, and leave the thread and the lock to others."""
        with self._lock:
            frames, values = watch.stream.frames, 0
            if self._is_deleted or self.watches.get(watch.name) is not watch:
                frames.clear()
            while frames and values < _VALUES_PER_TURN:
                values += frames[0].samples.size
                try:
                    watch.judge(frames[0])
                finally:  # only now, since an empty queue tells a sender that its chunk has been judged
                    frames.popleft()

    @staticmethod
    def receipt(watch: Watch, outcome: Outcome, frames: int) -> Receipt:
        alarm = watch.alarm
        return Receipt(outcome=outcome, frames=frames, state=watch.state, alarm=alarm.id if alarm else None)

    def trend(self, point: str, step: Step = "minute", limit: int = 1000) -> list[TrendRow]:
        watch = self.watch(point)
        with self._lock:
            return watch.trend.rows(step, watch.rows.load_trend(step, limit), limit)

    def learn(self, mode: Literal["restart", "extend"], point: str | None = None, learn_s: float | None = None) -> None:
        with self._lock:
            self._check_exists()
            watches = list(self.watches.values()) if point is None else [self.watch(point)]
            alarms = [watch.alarm for watch in watches if watch.alarm]
            if mode == "restart":
                changes = [watch.plan(Course(learn_s=learn_s), Baseline(), Lesson()) for watch in watches]
            elif alarms:
                problem = f"{alarms[0].point} has an open alarm; add it to normal, or restart after a repair"
                raise InputError("mode", problem, cause="conflict")
            else:
                changes = [_extension(watch, learn_s) for watch in watches]
            self.logbook.commit(map(dismissed, alarms), [write for change in changes for write in change.writes])
            for watch, change in zip(watches, changes, strict=True):
                watch.apply(change)

    def acknowledge(self, alarm_id: str, note: str = "") -> Alarm:
        with self._lock:
            alarm = self.logbook[alarm_id]
            return self._revise(alarm, acknowledged_s=alarm.acknowledged_s or time.time(), note=note or alarm.note)

    def label(self, alarm_id: str, label: str | None) -> Alarm:
        if label is not None and class_name(label) in ("", NO_SIGNAL):
            raise InputError("label", f"expected a name with a letter or a digit in it, other than {NO_SIGNAL}")
        with self._lock:
            return self._revise(self.logbook[alarm_id], label=label and label.strip())

    def add_to_normal(self, alarm_id: str) -> Alarm:
        """Its kept signal becomes one more way of running, and the alarm ends."""
        with self._lock:
            self._check_exists()
            alarm = self.logbook[alarm_id]
            if alarm.added_to_normal:
                return alarm
            if alarm.sources == ["severity"]:
                problem = "a zone is not learned; declare the asset with your own limits_mm_s"
                raise InputError("alarm", problem, cause="conflict")
            watch = self.watch(alarm.point)
            rate_hz, course = watch.point.sample_rate_hz, watch.memory.course
            self._record.commit([])  # the signal may still be waiting for space
            frames = [(frame.rpm, extract(frame.samples, rate_hz).vectors) for frame in self.signal(alarm_id)]
            change = watch.plan(
                course.model_copy(update={"accepted": course.accepted.plus(alarm.evidence)}),
                watch.baseline.plus(fit_regimes(frames, least_windows=2)),
            )
            self.logbook.commit([dismissed(alarm, added_to_normal=True)], change.writes)
            watch.apply(change)
            return self.logbook[alarm_id]

    def signal(self, alarm_id: str) -> list[Frame]:
        """The frames that raised the alarm, and then those that made it worse."""
        rows = self.watch(self.logbook[alarm_id].point).rows
        if frames := [frame for key in rows.list_signals(alarm_id) if (frame := rows.load_signal(key))]:
            return frames
        raise InputError("alarm", "its signal is not in the record, for lack of space", cause="not_found")

    def mark_delivered(self, alarm: Alarm) -> None:
        with self._lock:
            if not self._is_deleted:
                self.logbook.mark_delivered(alarm)

    def checkpoint(self, prune: bool) -> None:
        with self._lock:
            for watch in () if self._is_deleted else self.watches.values():
                self._record.queue([*watch.checkpoint(), *(watch.rows.prune_trend() if prune else ())])

    def redeclare(self, declaration: AssetDeclaration, forget: bool) -> None:
        """A point keeps its past while its name, rate, axes and unit stay the same."""
        with self._lock:
            kept = {
                name: watch
                for name, watch in self.watches.items()
                if name in declaration.points and declaration.points[name].signal_kind == watch.point.signal_kind
            }
            lost = [watch for name, watch in self.watches.items() if name not in kept]
            with_alarms = {alarm.point for alarm in self.logbook.alarms.values()}
            for watch in () if forget else lost:
                if watch.baseline.regimes or watch.lesson.examples or watch.name in with_alarms:
                    problem = (
                        f"{self.id}'s point {watch.name} is gone or has another rate, axes or unit, so its "
                        f"past would be lost; to allow that, PUT /v1/assets/{self.id}?forget=true"
                    )
                    raise InputError("points", problem, cause="conflict")
            forgetting = [write for watch in lost for write in watch.rows.forget()]
            self._record.commit([*forgetting, tables.save_asset(self.id, declaration)])
            self.logbook.keep_points(kept)
            self._adopt(declaration, kept)

    def delete(self) -> None:
        with self._lock:
            forgetting = [write for watch in self.watches.values() for write in watch.rows.forget()]
            self._record.commit([*forgetting, tables.forget_asset(self.id)])
            self._is_deleted = True

    def _adopt(self, declaration: AssetDeclaration, kept: dict[str, Watch]) -> None:
        for watch in kept.values():
            watch.redeclare(declaration)
        self.declaration = declaration
        self.watches = {
            name: kept.get(name)
            or Watch(
                tables.PointTables(self._record, self.id, name, len(point.axes)),
                declaration,
                self.logbook,
                self._models,
            )
            for name, point in declaration.points.items()
        }

    def _revise(self, alarm: Alarm, **changes: object) -> Alarm:
        self._check_exists()
        self.logbook.commit([revised(alarm, **changes)])
        return self.logbook[alarm.id]

    def _check_exists(self) -> None:
        if self._is_deleted:
            raise InputError("asset", "it has just been deleted", cause="not_found")


def _extension(watch: Watch, learn_s: float | None) -> Change:
    """A lesson that is under way goes on, for `learn_s` more."""
    course = watch.memory.course
    more_s = learn_s or watch.point.learn_s or watch.asset.learn_s
    extended = Course(
        learning=course.learning or "extend",
        learn_s=watch.lesson.learned_s + more_s,
        accepted=course.accepted,
    )
    return watch.plan(extended, watch.baseline, None if course.learning else Lesson())
