import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from benchmarks.healthy_machines import healthy_machine
from qdvmd import InputError, simulate_bearing
from qdvmd.dsp.bearings import CATALOGUE, FaultOrders
from qdvmd.dsp.envelope import analyse_envelope, envelope_spectrum

RATE_HZ = 12000
RPM = 1770
SHAFT_HZ = RPM / 60
B6203, B6205 = CATALOGUE["6203"], CATALOGUE["6205"]


def noise(seed=0, rate_hz=RATE_HZ, duration_s=2):
    return np.random.default_rng(seed).standard_normal(round(duration_s * rate_hz))


def tone(frequency_hz, rate_hz=RATE_HZ):
    return np.cos(2 * np.pi * frequency_hz * np.arange(2 * rate_hz) / rate_hz)


def impacts(frequency_hz, *, swell_hz=0.0, slip=0.0, seed=0, rate_hz=RATE_HZ, resonance_hz=3000):
    """Two seconds at an RMS of 1. `slip` is each interval's deviation, as a share of it."""
    times_s = np.cumsum(np.random.default_rng(seed).normal(1, slip, int(2.2 * frequency_hz))) / frequency_hz
    times_s = times_s[times_s < 1.999]
    force = np.zeros(2 * rate_hz)
    late, before = np.modf(times_s * rate_hz)
    strength = 1 + 0.7 * np.cos(2 * np.pi * swell_hz * times_s)
    force[before.astype(int)] += strength * (1 - late)
    force[before.astype(int) + 1] += strength * late
    pole = np.exp(2 * np.pi * resonance_hz / rate_hz * (1j - 0.05))
    ringing = lfilter([1], np.poly([pole, pole.conjugate()]).real, force)
    return ringing / ringing.std()


def simulated(fault, duration_s=2.0, **options):
    return simulate_bearing(fault, duration_s=duration_s, **options)


@pytest.mark.parametrize("speed_error", [-0.03, 0, 0.03])
@pytest.mark.parametrize("fault", ["outer_race", "inner_race", "ball", "cage"])
def test_each_part_is_named_and_the_true_speed_found(fault, speed_error):
    envelope = analyse_envelope(simulated(fault), RATE_HZ, RPM * (1 + speed_error), B6205)
    assert envelope.fault == fault
    assert envelope.rpm_refined
    assert envelope.rpm == pytest.approx(RPM, rel=0.003)


def test_the_evidence_can_be_checked_against_the_signal():
    inner_hz = B6205.inner * SHAFT_HZ
    samples = impacts(0.99 * inner_hz, swell_hz=SHAFT_HZ, slip=0.003) + noise()
    envelope = analyse_envelope(samples, RATE_HZ, RPM, B6205)
    evidence = envelope.evidence[0]
    assert (evidence.part, evidence.pattern) == ("inner_race", "harmonics")
    assert evidence.expected_hz == pytest.approx(inner_hz, rel=0.002)
    assert evidence.found_hz == pytest.approx(0.99 * inner_hz, rel=0.002)
    assert evidence.band_hz[0] < 3000 < evidence.band_hz[1]
    assert evidence.strength_db > 20
    assert {1, 2, 3} <= {line.harmonic for line in evidence.harmonics}
    assert {(1, -1), (1, 1)} <= {(line.harmonic, line.sideband) for line in evidence.sidebands}
    for line in evidence.harmonics + evidence.sidebands:
        due_hz = line.harmonic * evidence.found_hz + line.sideband * SHAFT_HZ
        assert line.frequency_hz == pytest.approx(due_hz, abs=1)
    assert f"{evidence.found_hz:.1f} Hz" in envelope.summary

    frequencies_hz, depths = envelope_spectrum(samples, RATE_HZ, RPM, B6205, envelope)
    first = evidence.harmonics[0]
    assert np.interp(first.frequency_hz, frequencies_hz, depths) == pytest.approx(first.depth)


@pytest.mark.parametrize("speed_error", [-0.03, -0.015, 0, 0.015, 0.03])
@pytest.mark.parametrize(("fault", "order", "swell"), [("outer_race", B6203.outer, 0), ("inner_race", B6203.inner, 1)])
def test_orders_near_a_whole_number_are_not_taken_for_the_shaft(fault, order, swell, speed_error):
    samples = impacts(order * SHAFT_HZ, swell_hz=swell * SHAFT_HZ) + noise() + tone(SHAFT_HZ)
    envelope = analyse_envelope(samples, RATE_HZ, RPM * (1 + speed_error), B6203)
    assert (envelope.fault, envelope.rpm) == (fault, pytest.approx(RPM, rel=0.003))


@pytest.mark.parametrize("rate_hz", [3200, 4000, 6400])
@pytest.mark.parametrize("slip", [0, 0.005])
def test_impacts_are_named_at_a_mems_rate(rate_hz, slip):
    ringing = impacts(B6205.outer * SHAFT_HZ, slip=slip, rate_hz=rate_hz, resonance_hz=900)
    assert analyse_envelope(ringing + noise(0, rate_hz) / 2, rate_hz, RPM, B6205).fault == "outer_race"


def drive_tones(spacing_hz):
    return sum(tone(4000 + step * spacing_hz) for step in range(-2, 3))


# Each mimic comes with the speed that puts it on a fault frequency, or nearest to one.
MIMICS = {
    "a knock each turn": (RPM, B6203, lambda seed: impacts(SHAFT_HZ)),
    "an uneven knock": (RPM, B6203, lambda seed: impacts(SHAFT_HZ, slip=0.005, seed=seed)),
    "a rub at half speed": (RPM, B6205, lambda seed: impacts(SHAFT_HZ / 2)),
    "four vanes, and no other sign of the shaft": (1.02 * RPM, B6203, lambda seed: impacts(4 * SHAFT_HZ)),
    "five vanes, and no other sign of the shaft": (0.98 * RPM, B6203, lambda seed: impacts(5 * SHAFT_HZ)),
    "a rectifier on 50 Hz": (6000 / B6205.outer, B6205, lambda seed: impacts(100.15)),
    "a rectifier on 60 Hz": (7200 / B6205.inner, B6205, lambda seed: impacts(119.8)),
    "a drive's switching tones": (RPM, B6205, lambda seed: drive_tones(B6205.outer * SHAFT_HZ)),
    "a sound bearing's faint lines": (
        RPM,
        B6205,
        lambda seed: noise(seed + 99) * (1 + 0.1 * sum(tone(k * B6205.outer * SHAFT_HZ) for k in (1, 2))),
    ),
}


@pytest.mark.parametrize("mimic", MIMICS)
def test_other_sources_of_lines_accuse_no_part(mimic):
    rpm, orders, source = MIMICS[mimic]
    for seed in range(8):
        assert analyse_envelope(source(seed) + noise(seed) / 3, RATE_HZ, rpm, orders).fault is None


def test_a_fault_is_named_beside_a_knock_and_a_drive():
    fault = impacts(B6205.outer * SHAFT_HZ, slip=0.005, resonance_hz=1500)
    samples = fault + impacts(SHAFT_HZ, resonance_hz=4500) + drive_tones(120) + noise() / 2
    assert analyse_envelope(samples, RATE_HZ, RPM, B6205).fault == "outer_race"


def test_varied_healthy_machines_are_not_accused():
    machines = map(healthy_machine, range(150))
    faults = [analyse_envelope(m.samples, m.sample_rate_hz, m.nameplate_rpm, m.orders).fault for m in machines]
    assert faults == [None] * 150


@pytest.mark.parametrize("samples", [noise(), np.zeros(2 * RATE_HZ), noise(duration_s=0.05)])
def test_finding_nothing_is_never_called_healthy(samples):
    envelope = analyse_envelope(samples, RATE_HZ, RPM, B6205)
    assert envelope.fault is None
    assert not any(word in envelope.summary.lower() for word in ("healthy", "normal", "good"))


@pytest.mark.parametrize("rpm", [120, 600, RPM, 3550])
def test_the_length_that_a_short_signal_is_told_is_enough(rpm):
    short = analyse_envelope(noise()[:100], RATE_HZ, rpm, B6205)
    assert f"at least {short.needed_duration_s:g} s" in short.summary
    assert short.evidence == ()
    samples = simulated("outer_race", short.needed_duration_s, rpm=rpm)
    assert analyse_envelope(samples, RATE_HZ, rpm, B6205).needed_duration_s is None
    assert analyse_envelope(samples[:-2], RATE_HZ, rpm, B6205).needed_duration_s == short.needed_duration_s


def test_too_low_a_rate_is_told_the_rate():
    envelope = analyse_envelope(noise(), 400, RPM, B6205)
    assert envelope.needed_sample_rate_hz == 799
    assert "at least 799 Hz" in envelope.summary
    assert analyse_envelope(noise(), 799, RPM, B6205).evidence


def test_a_fault_late_in_a_long_signal_is_found_and_placed():
    samples = np.concatenate([simulated("normal", 16), simulated("inner_race", 4)])
    envelope = analyse_envelope(samples, RATE_HZ, RPM, B6205)
    assert (envelope.fault, envelope.segments_with_fault, envelope.segments) == ("inner_race", 2, 10)
    assert envelope.span_s[0] >= 16


def test_one_segment_in_many_is_mentioned_but_names_nothing():
    samples = np.concatenate([simulated("normal", 18), simulated("inner_race")])
    envelope = analyse_envelope(samples, RATE_HZ, RPM, B6205)
    assert envelope.fault is None
    assert "1 of 10 segments" in envelope.summary


def test_only_the_parts_given_are_looked_for():
    envelope = analyse_envelope(simulated("outer_race"), RATE_HZ, RPM, FaultOrders(inner=B6205.inner))
    assert (envelope.fault, [each.part for each in envelope.evidence]) == (None, ["inner_race"])


@given(st.integers(-20, 20), st.floats(-1000, 1000))
def test_gain_and_offset_change_nothing(exponent, offset):
    samples = (simulated("outer_race", 1.0) + offset) * 10.0**exponent
    evidence = analyse_envelope(samples, RATE_HZ, RPM, B6205).evidence[0]
    assert (evidence.part, evidence.pattern) == ("outer_race", "harmonics")


@given(
    length=st.integers(1, 40_000),
    rate_hz=st.sampled_from([100, 1000, 3200, 12000, 97656]),
    rpm=st.floats(30, 30_000),
    part=st.sampled_from(["outer", "inner", "ball"]),
    order=st.floats(0.1, 40),
    period=st.integers(2, 3000),
    noise_level=st.sampled_from([0, 0.01, 1]),
)
def test_any_signal_gives_plain_finite_json(length, rate_hz, rpm, part, order, period, noise_level):
    samples = (np.arange(length) % period == 0) + noise_level * noise(0, length, 1)
    for orders in (FaultOrders(**{part: order}), FaultOrders(cage=0.4), B6203):
        envelope = analyse_envelope(samples, rate_hz, rpm, orders)
        assert json.loads(json.dumps(asdict(envelope), allow_nan=False))["summary"].endswith(".")


@pytest.mark.parametrize(
    ("samples", "rate_hz", "rpm", "message"),
    [
        (noise(), RATE_HZ, 0, "rpm: "),
        (noise(), RATE_HZ, float("nan"), "rpm: "),
        (noise(), -1, RPM, "sample_rate_hz: "),
        (noise().reshape(2, -1), RATE_HZ, RPM, "one channel"),
        (np.append(noise(duration_s=4), np.nan), RATE_HZ, RPM, "counting from sample 24000"),
    ],
)
def test_bad_input_is_named(samples, rate_hz, rpm, message):
    with pytest.raises(InputError, match=message):
        analyse_envelope(samples, rate_hz, rpm, B6205)
