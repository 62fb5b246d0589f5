import shutil
import sqlite3
from contextlib import closing

import pytest

from qdvmd.errors import InputError
from qdvmd.monitoring import Chunk, Monitor, record, tables, trend
from qdvmd.monitoring.record import FILE_NAME
from tests.monitoring.machines import LEARN_S, POINT, START_S, Sensor, declared, signal


@pytest.fixture
def monitor(tmp_path):
    with closing(Monitor(tmp_path / "state")) as monitor:
        yield monitor


def after_a_crash(monitor):
    """A monitor on what the disk holds at this moment."""
    folder = monitor.record.path.parent
    return closing(Monitor(shutil.copytree(folder, folder.with_name("copy"), dirs_exist_ok=True)))


def transactions(monitor):
    """SQLite's file change counter."""
    return int.from_bytes(monitor.record.path.read_bytes()[24:28])


def test_a_service_with_no_assets_writes_nothing(tmp_path):
    Monitor(tmp_path / "state").close()
    assert not list(tmp_path.iterdir())


def test_a_baseline_and_an_alarm_are_on_the_disk_as_soon_as_they_show(sensor, monitor):
    with after_a_crash(monitor) as copy:
        assert copy["pump"].state == "normal"
    sensor.run(2, gain=3)
    with after_a_crash(monitor) as copy:
        assert copy["pump"].alarms() == sensor.asset.alarms()
        assert copy["pump"].trend(POINT) == sensor.asset.trend(POINT)
        assert Sensor(copy["pump"], sent_s=9).run(2, gain=7) == "danger"


def test_a_lesson_goes_on_from_its_last_checkpoint(monitor):
    Sensor(monitor.declare("pump", declared())).run(LEARN_S - 1)
    monitor.checkpoint()
    with after_a_crash(monitor) as copy:
        assert Sensor(copy["pump"], sent_s=9).run(1) == "normal"


def test_healthy_running_writes_only_at_checkpoints(sensor, monitor):
    before = transactions(monitor)
    sensor.run(70)
    monitor.maintain()
    assert transactions(monitor) == before
    monitor.checkpoint()
    monitor.checkpoint()
    assert transactions(monitor) == before + 1
    assert [row.frames for row in sensor.asset.trend(POINT)] == [60, 14]


def test_trends_and_signals_are_bounded(sensor, monitor, monkeypatch):
    monkeypatch.setitem(trend.KEPT_ROWS, "minute", 3)
    monkeypatch.setattr(tables, "PRUNE_SIGNALS", tables.PRUNE_SIGNALS._replace(values=(3 * signal(1).nbytes,)))
    sensor.run(2, gain=3)
    alarm = sensor.asset.label(sensor.status.alarm.id, "loose foot")
    sensor.run(20)
    for day in range(1, 6):
        sensor.asset.feed(POINT, Chunk(signal(1, start_s=day), START_S + day * 86401))
    monitor.checkpoint()
    assert [(row.time_s - START_S) // 86400 for row in sensor.asset.trend(POINT)] == [3, 4, 5]
    assert monitor.record.read("SELECT count(*) FROM signals") == [(3,)]
    assert len(sensor.asset.signal(alarm.id)) == 2


def test_deleting_an_asset_leaves_no_row(sensor, monitor):
    sensor.run(3, gain=3)
    monitor.delete("pump")
    monitor.checkpoint()
    for (table,) in monitor.record.read("SELECT name FROM sqlite_master WHERE type = 'table'"):
        assert not monitor.record.read(f"SELECT 1 FROM {table}")


def test_while_a_backup_holds_the_file_changes_are_refused_and_alarms_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "_BUSY_S", 0)
    with closing(Monitor(tmp_path)) as monitor, closing(sqlite3.connect(tmp_path / FILE_NAME)) as backup:
        sensor = Sensor(monitor.declare("pump", declared()))
        sensor.run(LEARN_S)
        backup.executescript("BEGIN; SELECT * FROM assets")
        assert sensor.run(2, gain=3) == "warning"
        with pytest.raises(InputError) as refusal:
            sensor.asset.acknowledge(sensor.status.alarm.id)
        assert (refusal.value.cause, sensor.status.alarm.acknowledged_s) == ("overloaded", None)
        backup.rollback()
        monitor.maintain()
        assert backup.execute("SELECT id FROM alarms").fetchall() == [(sensor.status.alarm.id,)]


def test_two_services_cannot_share_a_record(sensor, monitor):
    with pytest.raises(InputError, match="another qdvmd"):
        Monitor(monitor.record.path.parent)


def test_a_record_of_another_format_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    before = (tmp_path / FILE_NAME).read_bytes()
    with pytest.raises(InputError, match="has format 99"):
        Monitor(tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == before


@pytest.mark.parametrize("sound_bytes", [0, 4096])
def test_a_damaged_record_says_what_to_do(sensor, monitor, tmp_path, sound_bytes):
    saved = monitor.record.path.read_bytes()
    (tmp_path / FILE_NAME).write_bytes(saved[:sound_bytes].ljust(len(saved), b"\xff"))
    with pytest.raises(InputError, match="restore a backup"):
        Monitor(tmp_path)
