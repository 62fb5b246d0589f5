import subprocess
import sys
import time

import numpy as np
import pytest

from qdvmd.errors import InputError
from qdvmd.monitoring import AssetDeclaration, Chunk
from tests.monitoring.machines import LEARN_S, POINT, RATE_HZ, RPM, START_S, Sensor, declared, signal


def sensor_noise(seconds):
    return np.random.default_rng(0).normal(0, 1e-3, seconds * RATE_HZ)


def test_it_learns_for_the_stated_running_time_and_then_freezes(monitor):
    sensor = Sensor(monitor.declare("pump", declared()))
    assert sensor.status.state == "waiting"
    assert sensor.run(LEARN_S - 1) == "learning"
    assert sensor.status.commissioning.learned_s == LEARN_S - 1
    assert sensor.run(1) == "normal"
    frozen = sensor.asset.watch(POINT).baseline.to_bytes()
    assert sensor.run(10, gain=1.2) == "normal"
    assert sensor.asset.watch(POINT).baseline.to_bytes() == frozen


def test_chunking_changes_no_reading_and_no_alarm(monitor):
    samples, outcomes = np.concatenate([signal(6), signal(3, "inner_race")]), []
    for size in (len(samples), 12001, 317):
        asset = monitor.declare(f"by-{size}", declared({"unit": "g", "bearing": "6205"}))
        for start in range(0, len(samples), size):
            asset.feed(POINT, Chunk(samples[start : start + size], START_S + start / RATE_HZ, rpm=RPM))
        (alarm,) = asset.alarms()
        outcomes.append((asset.trend(POINT, "frame"), alarm.model_dump(exclude={"id", "asset"})))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize(
    ("samples", "rpm", "point", "state"),
    [
        (signal(6), 0, {}, "stopped"),
        (sensor_noise(6), None, {}, "stopped"),
        (signal(6) / 10, None, {}, "stopped"),
        (signal(6) / 2, None, {"stopped_below": 0.04}, "stopped"),
        (np.full(6 * RATE_HZ, 0.3), None, {}, "dead_sensor"),
        (sensor_noise(6), RPM, {}, "dead_sensor"),
    ],
)
def test_a_stop_or_a_dead_sensor_is_neither_learned_nor_an_alarm(monitor, samples, rpm, point, state):
    sensor = Sensor(monitor.declare("pump", declared(point)))
    for learned_s in (LEARN_S // 2, LEARN_S):
        sensor.run(LEARN_S // 2)
        assert sensor.send(samples, rpm) == state
        assert sensor.status.commissioning.learned_s == learned_s
    assert sensor.run(1) == "normal"
    assert not sensor.asset.alarms()


def test_a_lesson_begun_at_a_standstill_is_unlearned_once_the_machine_runs(monitor):
    sensor = Sensor(monitor.declare("pump", declared(learn_s=8)))
    sensor.send(sensor_noise(4))
    assert sensor.run(7) == "learning"
    assert sensor.run(1) == "normal"
    assert sensor.send(sensor_noise(3)) == "stopped"


def test_one_dead_axis_is_named_and_the_others_still_alarm(monitor):
    sensor = Sensor(monitor.declare("pump", declared({"axes": ["x", "y"]})))
    sensor.send([signal(LEARN_S), signal(LEARN_S, start_s=9)])
    assert sensor.send([signal(3), np.zeros(3 * RATE_HZ)]) == "dead_sensor"
    assert "stuck: y" in sensor.status.summary
    assert sensor.send([signal(3, "outer_race"), np.zeros(3 * RATE_HZ)]) in ("warning", "danger")


def test_a_clipped_signal_is_not_learned(monitor):
    sensor = Sensor(monitor.declare("pump", declared()))
    assert sensor.send(signal(6).clip(-0.05, 0.05)) == "learning"
    assert sensor.status.commissioning.learned_s == 0
    assert "lower the gain" in sensor.status.summary


def test_silence_is_a_state_of_its_own(sensor, monitor, monkeypatch):
    monitor.declare("pump", declared(silent_after_s=600))
    later_s = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later_s)
    assert sensor.asset.state == "silent"
    assert sensor.run(1) == "normal"
    assert not sensor.asset.alarms()


def test_a_burst_too_short_for_a_frame_says_so(sensor):
    for hour in (1, 2):
        sensor.asset.feed(POINT, Chunk(signal(0.5), START_S + 3600 * hour))
    assert "0.5 s, held no whole frame" in sensor.status.summary


def test_an_unlearned_speed_is_no_alarm_until_an_extension_has_learned_it(monitor):
    sensor = Sensor(monitor.declare("pump", declared()))
    sensor.run(LEARN_S, rpm=RPM)
    assert sensor.run(5, gain=5, rpm=2900) == "unlearned_speed"
    assert sensor.status.commissioning.speeds_rpm == [(1718, 1823)]
    sensor.asset.learn("extend", learn_s=3)
    assert sensor.run(3, gain=5, rpm=2900) == "normal"
    assert sensor.status.commissioning.speeds_rpm == [(1718, 1823), (2816, 2987)]
    assert sensor.run(3, rpm=RPM) == "normal"
    assert not sensor.asset.alarms()
    assert sensor.run(3, gain=5, rpm=RPM) == "warning"  # what is normal at one speed is not at another


@pytest.mark.parametrize(
    ("point", "asset", "fault", "source"),
    [
        ({"bearing": "6205"}, {}, "outer_race", "envelope"),
        ({"unit": "g"}, {"limits_mm_s": [0.1, 0.2, 50]}, "normal", "severity"),
    ],
)
def test_a_machine_that_is_already_bad_alarms_and_is_not_learned(monitor, point, asset, fault, source):
    sensor = Sensor(monitor.declare("pump", declared(point, **asset)))
    assert sensor.run(2 * LEARN_S, fault) == "warning"
    assert sensor.status.alarm.sources == [source]
    assert sensor.status.commissioning.learned_s == 0


def test_a_restart_after_a_repair_ends_the_alarm_and_learns_anew(sensor):
    assert sensor.run(3, gain=3) == "warning"
    with pytest.raises(InputError, match="open alarm"):
        sensor.asset.learn("extend")
    sensor.asset.learn("restart")
    assert sensor.status.state == "learning"
    assert sensor.run(LEARN_S + 3, gain=3) == "normal"
    (alarm,) = sensor.asset.alarms()
    assert alarm.cleared_s


def test_an_asset_reports_its_worst_point(monitor):
    points = {name: {"sample_rate_hz": RATE_HZ} for name in ("near", "far")}
    asset = monitor.declare("pump", AssetDeclaration(learn_s=LEARN_S, points=points))
    near, far = Sensor(asset, "near"), Sensor(asset, "far")
    near.run(LEARN_S)
    far.run(LEARN_S)
    far.run(2, gain=3)
    assert [point.state for point in asset.status().points] == ["normal", "warning"]
    assert asset.status().state == "warning"
    assert asset.status().summary.startswith("far: Unlike its normal")


def test_commissioning_needs_no_torch():
    script = (
        "import sys; from qdvmd.monitoring import Monitor; from tests.monitoring.machines import *;"
        "print(Sensor(Monitor().declare('pump', declared())).run(LEARN_S), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "normal False\n"
