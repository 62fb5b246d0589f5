"""What the record holds: its tables, and every statement on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qdvmd.monitoring.baseline import Baseline
from qdvmd.monitoring.declaration import AssetDeclaration
from qdvmd.monitoring.features import COLUMNS
from qdvmd.monitoring.lesson import Example
from qdvmd.monitoring.record import Record, Write
from qdvmd.monitoring.reports import Alarm, Step
from qdvmd.monitoring.stream import Frame
from qdvmd.monitoring.trend import KEPT_ROWS, STEP_S, Sums

VERSION = 1
MAX_SIGNAL_BYTES = 512 * 2**20
HEALTHY = ""
"""The `alarm` of a signal that raised none."""

_POINT_TABLES = ("points", "baselines", "examples", "alarms", "signals", "trends")
_SCHEMA = f"""
CREATE TABLE assets (asset TEXT PRIMARY KEY, declaration TEXT);
CREATE TABLE points (asset TEXT, point TEXT, memory TEXT, PRIMARY KEY (asset, point));
CREATE TABLE baselines (asset TEXT, point TEXT, regimes BLOB, PRIMARY KEY (asset, point));
CREATE TABLE examples (asset TEXT, point TEXT, duration_s REAL, rpm REAL, level_db REAL, vectors BLOB);
CREATE INDEX examples_of_point ON examples (asset, point);
CREATE TABLE alarms (id TEXT PRIMARY KEY, asset TEXT, point TEXT, labelled INT, undelivered INT, report TEXT);
CREATE TABLE signals (
    asset TEXT, point TEXT, alarm TEXT, slot INT, time_s REAL, rpm REAL, samples BLOB,
    UNIQUE (asset, point, alarm, slot)
);
CREATE TABLE trends (
    asset TEXT, point TEXT, step TEXT, time_s INT, {", ".join(Sums._fields)},
    PRIMARY KEY (asset, point, step, time_s)
) WITHOUT ROWID;
"""
_OF_POINT = "asset = ? AND point = ?"
_ADD_TO_TREND = (
    f"INSERT INTO trends VALUES (?, ?, ?, ?{', ?' * len(Sums._fields)}) "
    "ON CONFLICT (asset, point, step, time_s) DO UPDATE SET "
    + "".join(f"{name} = {name} + excluded.{name}, " for name in Sums._fields[:-1])
    + "peak_anomaly = max(peak_anomaly, excluded.peak_anomaly)"
)
# Labelled signals are the last to go, and otherwise the oldest are the first.
PRUNE_SIGNALS = Write(
    """DELETE FROM signals WHERE rowid IN (SELECT row FROM (
        SELECT signals.rowid AS row, sum(length(samples))
            OVER (ORDER BY coalesce(labelled, 0) DESC, signals.rowid DESC) AS total_bytes
        FROM signals LEFT JOIN alarms ON alarms.id = signals.alarm
    ) WHERE total_bytes > ?)""",
    (MAX_SIGNAL_BYTES,),
    key="prune signals",
    is_bulk=True,
)


def open_record(folder: Path | None) -> Record:
    return Record(folder, _SCHEMA, VERSION)


def load_assets(record: Record) -> dict[str, AssetDeclaration]:
    rows = record.read("SELECT asset, declaration FROM assets")
    return {asset: AssetDeclaration.model_validate_json(declaration) for asset, declaration in rows}


def save_asset(asset: str, declaration: AssetDeclaration) -> Write:
    return Write("REPLACE INTO assets VALUES (?, ?)", (asset, declaration.model_dump_json()))


def forget_asset(asset: str) -> Write:
    return Write("DELETE FROM assets WHERE asset = ?", (asset,))


def load_alarms(record: Record, asset: str) -> list[tuple[Alarm, bool]]:
    """In the order in which they were raised, each with whether the broker has yet to get it."""
    rows = record.read("SELECT report, undelivered FROM alarms WHERE asset = ? ORDER BY rowid", asset)
    return [(Alarm.model_validate_json(report), bool(undelivered)) for report, undelivered in rows]


def save_alarm(alarm: Alarm, undelivered: bool) -> Write:
    return Write(
        "INSERT INTO alarms VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
        "SET labelled = excluded.labelled, undelivered = excluded.undelivered, report = excluded.report",
        (alarm.id, alarm.asset, alarm.point, alarm.label is not None, undelivered, alarm.model_dump_json()),
        key=alarm.id,
    )


def forget_alarm(alarm: Alarm) -> list[Write]:
    its_signals = (alarm.asset, alarm.point, alarm.id)
    return [
        Write("DELETE FROM alarms WHERE id = ?", (alarm.id,), key=alarm.id),
        Write(f"DELETE FROM signals WHERE {_OF_POINT} AND alarm = ?", its_signals, is_bulk=True),
    ]


@dataclass(frozen=True)
class SignalKey:
    alarm: str
    slot: int
    time_s: float


@dataclass(frozen=True)
class PointTables:
    """One point's rows."""

    record: Record
    asset: str
    point: str
    axes: int

    @property
    def _key(self) -> tuple[str, str]:
        return self.asset, self.point

    def forget(self) -> list[Write]:
        return [Write(f"DELETE FROM {table} WHERE {_OF_POINT}", self._key) for table in _POINT_TABLES]

    def load_memory(self) -> str:
        rows = self.record.read(f"SELECT memory FROM points WHERE {_OF_POINT}", *self._key)
        return rows[0][0] if rows else "{}"

    def save_memory(self, memory: str) -> Write:
        return Write("REPLACE INTO points VALUES (?, ?, ?)", (*self._key, memory), key=("memory", self._key))

    def load_baseline(self) -> Baseline:
        rows = self.record.read(f"SELECT regimes FROM baselines WHERE {_OF_POINT}", *self._key)
        return Baseline.from_bytes(rows[0][0]) if rows else Baseline()

    def save_baseline(self, baseline: Baseline) -> Write:
        return Write("REPLACE INTO baselines VALUES (?, ?, ?)", (*self._key, baseline.to_bytes()))

    def load_examples(self) -> list[Example]:
        sql = f"SELECT duration_s, rpm, level_db, vectors FROM examples WHERE {_OF_POINT} ORDER BY rowid"
        return [
            Example(duration_s, rpm, level_db, np.frombuffer(vectors, "<f2").reshape(self.axes, -1, COLUMNS))
            for duration_s, rpm, level_db, vectors in self.record.read(sql, *self._key)
        ]

    def save_example(self, example: Example) -> Write:
        values = (example.duration_s, example.rpm, example.level_db, example.vectors.tobytes())
        return Write("INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?)", (*self._key, *values), is_bulk=True)

    def forget_examples(self) -> Write:
        return Write(f"DELETE FROM examples WHERE {_OF_POINT}", self._key, ("examples", self._key), is_bulk=True)

    def list_signals(self, alarm: str) -> list[SignalKey]:
        sql = f"SELECT alarm, slot, time_s FROM signals WHERE {_OF_POINT} AND alarm = ? ORDER BY rowid"
        return [SignalKey(*row) for row in self.record.read(sql, *self._key, alarm)]

    def load_signal(self, key: SignalKey) -> Frame | None:
        sql = f"SELECT time_s, rpm, samples FROM signals WHERE {_OF_POINT} AND alarm = ? AND slot = ?"
        for time_s, rpm, samples in self.record.read(sql, *self._key, key.alarm, key.slot):
            rows = np.frombuffer(samples, "<f4").reshape(self.axes, -1).copy()
            return Frame(rows, time_s, rpm_range=None if rpm is None else (rpm, rpm))
        return None

    def save_signal(self, alarm: str, slot: int, frame: Frame) -> Write:
        values = (*self._key, alarm, slot, frame.time_s, frame.rpm, frame.samples.tobytes())
        return Write("REPLACE INTO signals VALUES (?, ?, ?, ?, ?, ?, ?)", values, is_bulk=True)

    def forget_healthy_signals(self) -> Write:
        return Write(
            f"DELETE FROM signals WHERE {_OF_POINT} AND alarm = ?",
            (*self._key, HEALTHY),
            (HEALTHY, self._key),
            is_bulk=True,
        )

    def load_trend(self, step: Step, limit: int) -> dict[int, Sums]:
        sql = f"SELECT * FROM trends WHERE {_OF_POINT} AND step = ? ORDER BY time_s DESC LIMIT ?"
        return {row[3]: Sums(*row[4:]) for row in self.record.read(sql, *self._key, step, limit)}

    def add_to_trend(self, step: Step, time_s: int, sums: Sums) -> Write:
        return Write(_ADD_TO_TREND, (*self._key, step, time_s, *sums), is_bulk=True)

    def prune_trend(self) -> list[Write]:
        """By count and not by age, so that a wrong clock cannot empty it."""
        rows = f"trends WHERE {_OF_POINT} AND step = ?"
        newest_lost = f"SELECT time_s FROM {rows} ORDER BY time_s DESC LIMIT 1 OFFSET ?"
        sql = f"DELETE FROM {rows} AND time_s <= ({newest_lost})"
        return [
            Write(sql, (*self._key, step, *self._key, step, KEPT_ROWS[step]), ("prune", self._key, step), True)
            for step in STEP_S
        ]
