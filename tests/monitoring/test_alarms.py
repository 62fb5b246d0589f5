import numpy as np
import pytest

from qdvmd.diagnosis import Diagnoser
from qdvmd.dsp.simulate import SIMULATED_MODEL
from qdvmd.errors import InputError
from qdvmd.monitoring import Chunk, Monitor, logbook
from tests.monitoring.machines import LEARN_S, POINT, RATE_HZ, START_S, Sensor, declared, signal


def test_one_bad_second_is_no_alarm_but_a_fault_that_comes_and_goes_is(sensor):
    for _ in range(3):
        assert sensor.run(1, gain=3) == "normal"
        sensor.run(3)
    for _ in range(3):
        sensor.run(1, gain=3)
        sensor.run(1)
    assert sensor.status.state == "warning"


def test_bursts_add_up_to_an_alarm(sensor):
    bursts = (Chunk(3 * signal(1, start_s=hour), START_S + 3600 * hour) for hour in (1, 2))
    assert [sensor.asset.feed(POINT, burst).state for burst in bursts] == ["normal", "warning"]
    assert sensor.status.gaps == 2


def test_an_alarm_tells_its_reason_and_keeps_its_signal(sensor):
    bad = 3 * signal(2, start_s=20)
    sensor.send(bad)
    alarm = sensor.status.alarm
    assert (alarm.level, alarm.sources, alarm.raised_s) == ("warning", ["baseline"], START_S + LEARN_S + 1)
    assert "the level is +10 dB" in alarm.reason or "the level is +9 dB" in alarm.reason
    assert alarm.evidence.anomaly.ratio == pytest.approx(3 / 2, rel=0.05)
    np.testing.assert_array_equal(np.hstack([frame.samples[0] for frame in sensor.asset.signal(alarm.id)]), bad)


def test_a_change_of_shape_alarms_at_the_same_level(sensor):
    faulty = signal(2, "outer_race")
    assert sensor.send(faulty * signal(2).std() / faulty.std()) in ("warning", "danger")


def test_knocks_while_it_learns_do_not_blunt_the_threshold(monitor, sensor):
    knocked, samples = Sensor(monitor.declare("knocked", declared())), signal(LEARN_S)
    samples[6200::RATE_HZ] += 5
    knocked.send(samples)
    for each in (sensor, knocked):
        each.send(signal(1, start_s=9) + 0.3 * signal(1, "outer_race"))
    assert knocked.status.reading.anomaly.ratio == pytest.approx(sensor.status.reading.anomaly.ratio, rel=0.1)


def test_a_warning_becomes_a_danger_that_must_be_acknowledged_again(sensor):
    sensor.run(2, gain=3)
    warning = sensor.asset.acknowledge(sensor.status.alarm.id, "told the fitter")
    assert sensor.asset.status().unacknowledged_alarms == 0
    assert sensor.run(2, gain=7) == "danger"
    (danger,) = sensor.asset.alarms()
    assert (danger.id, danger.note, danger.acknowledged_s) == (warning.id, "told the fitter", None)
    assert danger.revision > warning.revision
    assert sensor.run(10, gain=3) == "danger"


def test_an_alarm_ends_only_after_long_and_well_under_its_threshold(sensor):
    sensor.run(2, gain=3)
    assert sensor.run(25, gain=1.8) == "warning"
    assert sensor.status.reading.anomaly.ratio < 1
    assert sensor.send(signal(25), rpm=0) == "warning"
    assert sensor.run(19) == "warning"
    assert sensor.run(1) == "normal"
    assert len(sensor.asset.alarms()) == 1


@pytest.mark.parametrize("point", [{}, {"bearing": "6205"}])
def test_what_was_added_to_normal_alarms_no_more_but_another_fault_does(monitor, point):
    sensor = Sensor(monitor.declare("pump", declared(point)))
    sensor.run(LEARN_S)
    sensor.run(3, "outer_race")
    assert sensor.asset.add_to_normal(sensor.status.alarm.id).cleared_s
    assert sensor.run(5, "outer_race") == sensor.run(5) == "normal"
    assert sensor.run(3, "outer_race", gain=3) == "warning"


def test_a_zone_cannot_be_added_to_normal(monitor):
    sensor = Sensor(monitor.declare("pump", declared({"unit": "g"}, limits_mm_s=[0.01, 0.02, 0.03])))
    assert sensor.run(2) == "danger"
    with pytest.raises(InputError, match="limits_mm_s"):
        sensor.asset.add_to_normal(sensor.status.alarm.id)


def test_a_classifier_alarms_and_the_baseline_outlives_it():
    served = {SIMULATED_MODEL: Diagnoser.load(SIMULATED_MODEL)}

    def find(name):
        if name not in served:
            raise InputError("model", "it is not served")
        return served[name]

    monitor = Monitor(models=find)
    sensor = Sensor(monitor.declare("pump", declared({"model": SIMULATED_MODEL})))
    sensor.run(LEARN_S)
    sensor.run(3, "outer_race")
    assert "classifier" in sensor.status.alarm.sources
    assert sensor.status.reading.classification.fault == "outer_race"
    before = sensor.asset.watch(POINT).baseline.to_bytes()
    served["retrained"] = served.pop(SIMULATED_MODEL)
    sensor.run(1)
    assert "The classifier did not run" in sensor.asset.watch(POINT).memory.remark
    monitor.declare("pump", declared({"model": "retrained"}))
    assert sensor.run(25) == "normal"
    assert sensor.asset.watch(POINT).baseline.to_bytes() == before
    monitor.close()


def test_past_the_limit_the_oldest_unlabelled_alarm_goes_with_its_signal(sensor, monitor, monkeypatch):
    monkeypatch.setattr(logbook, "MAX_ALARMS_PER_ASSET", 2)
    ids = []
    for _ in range(3):
        sensor.run(2, gain=3)
        ids.append(sensor.status.alarm.id)
        sensor.asset.label(ids[0], "loose foot")
        sensor.run(20)
    assert [alarm.id for alarm in sensor.asset.alarms()] == [ids[2], ids[0]]
    assert not monitor.record.read("SELECT 1 FROM signals WHERE alarm = ?", ids[1])
