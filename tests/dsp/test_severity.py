import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qdvmd import InputError
from qdvmd.dsp.severity import assess_severity

RATE_HZ = 12000
G_MM_S2 = 9806.65


def sine(frequency_hz, duration_s=1.0, rate_hz=RATE_HZ):
    return np.sin(2 * np.pi * frequency_hz * np.arange(round(duration_s * rate_hz)) / rate_hz)


def at_velocity(rms_mm_s, duration_s=1.0, **facts):
    return assess_severity(rms_mm_s * np.sqrt(2) * sine(80, duration_s), RATE_HZ, "mm/s", **facts)


@pytest.mark.parametrize("rate_hz", [3200, RATE_HZ, 51200])
@pytest.mark.parametrize("offset_g", [0, 1])
def test_one_g_at_50_hz(offset_g, rate_hz):
    severity = assess_severity(sine(50, rate_hz=rate_hz) + offset_g, rate_hz, "g")
    assert severity.velocity_rms_mm_s == pytest.approx(22.07, abs=0.01)
    assert severity.band_hz == (10, 1000)


@given(st.floats(12, 990), st.floats(1, 5))
def test_any_tone_in_the_band_integrates_rightly(frequency_hz, duration_s):
    severity = assess_severity(sine(frequency_hz, duration_s), RATE_HZ, "g")
    assert severity.velocity_rms_mm_s == pytest.approx(G_MM_S2 / (2 * np.pi * frequency_hz * 2**0.5), rel=0.01)


def test_tones_outside_the_band_and_drift_do_not_count():
    samples = sine(50, 2) + sine(3, 2) + 10 * sine(1500, 2) + np.linspace(0, 1, 2 * RATE_HZ)
    assert assess_severity(samples, RATE_HZ, "g").velocity_rms_mm_s == pytest.approx(22.07, rel=0.01)


def test_the_band_starts_at_2_hz_below_600_rpm():
    slow, fast = (assess_severity(sine(5, 4), RATE_HZ, "g", rpm=rpm) for rpm in (599, 600))
    assert (slow.band_hz, fast.band_hz) == ((2, 1000), (10, 1000))
    assert slow.velocity_rms_mm_s == pytest.approx(220.7, rel=0.01)
    assert fast.velocity_rms_mm_s < 1


@pytest.mark.parametrize(
    ("unit", "amplitude"),
    [
        ("G", 1),
        ("mg", 1000),
        ("m/s^2", 9.80665),
        ("m/s²", 9.80665),
        ("m s-2", 9.80665),
        ("mm/s2", G_MM_S2),
        ("mm/sec", 31.2155),
        ("m/s", 0.0312155),
        ("ips", 1.22896),
    ],
)
def test_every_unit_gives_the_same_velocity(unit, amplitude):
    assert assess_severity(amplitude * sine(50), RATE_HZ, unit).velocity_rms_mm_s == pytest.approx(22.07, abs=0.01)


@pytest.mark.parametrize(
    ("machine", "limits"),
    [
        ("medium_rigid", (1.4, 2.8, 4.5)),
        ("medium_flexible", (2.3, 4.5, 7.1)),
        ("large_rigid", (2.3, 4.5, 7.1)),
        ("Large flexible", (3.5, 7.1, 11.0)),
    ],
)
def test_zones_change_at_the_standards_limits(machine, limits):
    found = [at_velocity(limit * side, machine=machine, rpm=1500) for limit in limits for side in (0.99, 1.01)]
    assert "".join(severity.zone for severity in found) == "ABBCCD"
    assert all(each.standard == "ISO 20816-3" and each.standard in each.summary for each in found)


def test_own_limits_hold_outside_the_standard_and_do_not_cite_it():
    severity = at_velocity(2.5, machine="small", rpm=40_000, limits_mm_s=(1, 2, 3))
    assert (severity.zone, severity.standard) == ("C", None)
    assert "ISO" not in severity.summary


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({}, "neither the kind of machine"),
        ({"machine": "small"}, "above 15 kW"),
        ({"machine": "large_rigid", "rpm": 100, "duration_s": 2}, "120 to 30000 rpm"),
        ({"machine": "large_rigid", "rpm": 31_000}, "120 to 30000 rpm"),
        ({"machine": "large_rigid", "duration_s": 0.25}, "at least 0.4 s"),
        ({"machine": "large_rigid", "rpm": 300}, "at least 2 s"),
    ],
)
def test_outside_the_scope_there_is_a_velocity_but_no_zone(facts, reason):
    severity = at_velocity(3, **facts)
    assert (severity.zone, severity.velocity_rms_mm_s) == (None, pytest.approx(3, rel=0.01))
    assert reason in severity.summary


def test_a_rate_that_misses_part_of_the_band_gives_no_zone():
    severity = assess_severity(sine(50, rate_hz=1000), 1000, "g", machine="large_rigid")
    assert (severity.zone, severity.band_hz) == (None, (10, 450))
    assert "2223 Hz" in severity.summary


def test_a_dead_sensor_is_not_in_zone_a():
    severity = assess_severity(np.ones(RATE_HZ), RATE_HZ, "g", machine="large_rigid")
    assert (severity.zone, severity.velocity_rms_mm_s) == (None, 0)
    assert "flat" in severity.summary


def test_a_few_samples_give_no_velocity():
    assert assess_severity([0, 1, 0], RATE_HZ, "g").velocity_rms_mm_s is None


@pytest.mark.parametrize(
    ("field", "value"),
    [("unit", "V"), ("machine", "pump"), ("limits_mm_s", (3, 2, 1)), ("rpm", -1), ("sample_rate_hz", np.inf)],
)
def test_bad_options_are_named(field, value):
    with pytest.raises(InputError, match=f"{field}: "):
        assess_severity(sine(50), **{"sample_rate_hz": RATE_HZ, "unit": "g", field: value})
