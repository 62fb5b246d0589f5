"""The benchmark's trials, the long ones shortened."""

import pytest

from benchmarks.monitoring_crashes import crash_repeatedly
from benchmarks.monitoring_months import FAULT_FROM_DAY, watch_month
from benchmarks.monitoring_rigs import watch_rig


@pytest.mark.parametrize(("rig", "equal_rms"), [("cwru", True), ("hit", True), ("hit", False)])
def test_a_rig_alarms_on_its_faults_and_not_on_its_healthy_half(shared_data, rig, equal_rms):
    found = watch_rig(shared_data, rig, equal_rms=equal_rms, bearing=None)
    assert found.false_alarms == 0
    assert found.windows_over_threshold < 0.01 * found.healthy_windows
    assert len(found.missed) <= 0.02 * found.fault_records


def test_a_healthy_month_raises_no_alarm():
    month = watch_month(0, degrades=False, every_h=5)
    assert not month.alarms
    assert month.states.count("normal") > len(month.states) / 2
    assert "stopped" in month.states


def test_a_failing_month_gives_one_warning_and_then_one_danger():
    month = watch_month(1, degrades=True, every_h=5)
    assert month.levels == ["none", "warning", "danger"]
    assert month.first_day("warning") > FAULT_FROM_DAY


@pytest.mark.tools
def test_kill_9_loses_nothing_that_was_confirmed(tmp_path):
    found = crash_repeatedly(tmp_path, kills=2)
    assert found.confirmed >= 2
    assert not found.lost
