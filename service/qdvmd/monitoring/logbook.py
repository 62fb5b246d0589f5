"""One asset's alarms. Each is on the disk, or known not to fit there, before anyone can see it."""

import time
from collections.abc import Callable, Iterable

from qdvmd.errors import InputError
from qdvmd.monitoring import tables
from qdvmd.monitoring.record import Record, Write
from qdvmd.monitoring.reports import Alarm

MAX_ALARMS_PER_ASSET = 200


class Logbook:
    """Changed under the asset's lock. Its mappings are replaced whole, so reading needs none.

    With `announce`, a changed alarm stays `undelivered` until a broker is said to have it.
    """

    def __init__(self, record: Record, asset: str, announce: Callable[[], None] | None) -> None:
        self._record = record
        self._announce = announce
        saved = tables.load_alarms(record, asset)
        self._undelivered = frozenset(alarm.id for alarm, undelivered in saved if undelivered)
        self._show({alarm.id: alarm for alarm, _ in saved})

    def __getitem__(self, alarm_id: str) -> Alarm:
        if alarm := self.alarms.get(alarm_id):
            return alarm
        raise InputError("alarm", f"this asset has none with the id {alarm_id[:80]!r}", cause="not_found")

    @property
    def undelivered(self) -> list[Alarm]:
        ids = self._undelivered
        return [alarm for alarm in self.alarms.values() if alarm.id in ids] if ids else []

    def commit(self, alarms: Iterable[Alarm], writes: Iterable[Write] = ()) -> None:
        """An operator's change: saved, or refused."""
        alarms = list(alarms)
        self._record.commit([*writes, *map(self._saving, alarms)])
        self._enter(alarms, self.alarms)

    def report(self, alarm: Alarm, writes: Iterable[Write]) -> None:
        """The machine's own change, which stands even while it cannot be saved."""
        kept = dict(self.alarms)
        self._record.queue([self._saving(alarm), *writes])
        if alarm.id not in kept and len(kept) >= MAX_ALARMS_PER_ASSET:
            ended = (old for old in kept.values() if old.cleared_s is not None)
            oldest = min(ended, key=lambda old: (old.id in self._undelivered, old.label is not None))
            self._record.queue(tables.forget_alarm(kept.pop(oldest.id)))
        self._record.flush()
        self._enter([alarm], kept)

    def mark_delivered(self, alarm: Alarm) -> None:
        """Saved at leisure: if that is lost, the alarm is only sent again."""
        if (current := self.alarms.get(alarm.id)) and current.revision == alarm.revision:
            self._undelivered -= {alarm.id}
            self._record.queue([tables.save_alarm(current, undelivered=False)])

    def keep_points(self, points: Iterable[str]) -> None:
        kept = set(points)
        self._show({alarm.id: alarm for alarm in self.alarms.values() if alarm.point in kept})

    def _saving(self, alarm: Alarm) -> Write:
        return tables.save_alarm(alarm, undelivered=self._announce is not None)

    def _enter(self, alarms: list[Alarm], among: dict[str, Alarm]) -> None:
        changed = {alarm.id: alarm for alarm in alarms}
        self._show(among | changed)
        if self._announce:
            self._undelivered = frozenset((self._undelivered | changed.keys()) & self.alarms.keys())
            self._announce()

    def _show(self, alarms: dict[str, Alarm]) -> None:
        self.alarms = alarms
        self.open = {alarm.point: alarm for alarm in alarms.values() if alarm.cleared_s is None}
        self.unacknowledged = sum(alarm.acknowledged_s is None for alarm in alarms.values())


def revised(alarm: Alarm, **changes: object) -> Alarm:
    return alarm.model_copy(update=changes | {"revision": alarm.revision + 1})


def dismissed(alarm: Alarm, **changes: object) -> Alarm:
    """Ended, and so also seen, by the operator."""
    now_s = time.time()
    return revised(alarm, cleared_s=alarm.cleared_s or now_s, acknowledged_s=alarm.acknowledged_s or now_s, **changes)
