import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from qdvmd import Diagnoser, InputError, simulate_bearing
from qdvmd.bundle import find_bundles
from qdvmd.dsp.simulate import FAULTS

RECORDS = {
    "inner_race_007": 106,
    "inner_race_014": 171,
    "inner_race_021": 212,
    "ball_007": 118,
    "ball_014": 186,
    "ball_021": 224,
    "outer_race_007": 133,
    "outer_race_014": 197,
    "outer_race_021": 235,
}
OUTER = simulate_bearing("outer_race")


@pytest.fixture(scope="module")
def simulated():
    return Diagnoser.load("simulated")


@pytest.fixture(scope="module")
def bearing():
    return Diagnoser.load("bearing")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fault", FAULTS)
def test_a_simulated_fault_is_named(simulated, fault, seed):
    verdict = simulated.diagnose(simulate_bearing(fault, seed=seed), 12000)
    assert (verdict.fault, verdict.windows, sum(verdict.window_counts.values())) == (fault, 23, 23)
    assert verdict.confidence == max(verdict.probabilities.values())
    assert sum(verdict.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_the_end_of_each_real_record_is_named(shared_data, precision):
    diagnoser = Diagnoser.load("bearing", precision=precision)
    for fault, record in RECORDS.items():
        samples = np.load(shared_data / "cwru" / f"{record}.npz")["DE"][-12000:]
        assert diagnoser.diagnose(samples, 12000).fault == fault
    assert diagnoser.diagnose(np.load(shared_data / "cwru" / "98.npz")["DE"][-48000:], 48000).fault == "normal"


@pytest.mark.parametrize("rig", ["hit", "mfpt"])
def test_another_rigs_faults_are_never_normal(bearing, shared_data, rig):
    rate_hz, name = {"hit": (51200, "acc"), "mfpt": (48828, "gs")}[rig]
    paths = list((shared_data / rig).glob("[IO]*.npz"))
    assert paths
    assert "normal" not in {bearing.diagnose(np.load(path)[name][:rate_hz], rate_hz).fault for path in paths}


@given(st.floats(-12, 12), st.floats(-1000, 1000))
def test_gain_and_offset_do_not_matter(simulated, log_gain, offset):
    plain = simulated.diagnose(OUTER[:2048])
    changed = simulated.diagnose((OUTER[:2048] + offset) * 10**log_gain)
    assert changed.probabilities == pytest.approx(plain.probabilities, abs=1e-3)


@pytest.mark.parametrize(("up", "down"), [(4, 1), (64, 15), (147, 40)])
def test_another_rate_is_resampled(simulated, up, down):
    verdict = simulated.diagnose(resample_poly(OUTER, up, down), 12000 * up / down)
    assert (verdict.fault, verdict.windows, verdict.sample_rate_hz) == ("outer_race", 23, 12000 * up / down)


@pytest.mark.parametrize("rate_hz", [12000, 48000])
@pytest.mark.parametrize("level", [0, 1, -2048, 1e-20])
def test_a_flat_signal_is_no_signal(bearing, level, rate_hz):
    verdict = bearing.diagnose(np.full(4096, level), rate_hz)
    assert (verdict.fault, verdict.confidence) == ("no_signal", None)


def test_a_sensor_that_sticks_is_no_signal(bearing):
    assert bearing.diagnose(np.r_[OUTER[:200], np.full(312, OUTER[199])]).fault == "no_signal"


def test_clipping_is_flagged(simulated):
    assert "clipped" not in simulated.diagnose(OUTER).warnings
    assert "clipped" in simulated.diagnose(OUTER.clip(-2 * OUTER.std(), 2 * OUTER.std())).warnings


@pytest.mark.parametrize(
    "samples",
    [
        np.random.default_rng(0).standard_normal(12000),
        *(np.sin(step * np.arange(12000)) for step in (0.026, 0.5, 1.7)),
    ],
)
def test_noise_and_sines_are_unknown(bearing, samples):
    verdict = bearing.diagnose(samples)
    assert (verdict.fault, verdict.confidence) == ("unknown", None)
    assert verdict.reason


def test_a_short_fault_is_not_averaged_away(simulated):
    healthy = simulate_bearing("normal", duration_s=10)[: 200 * 512]
    verdict = simulated.diagnose(np.r_[healthy, OUTER[: 12 * 512], healthy])
    assert verdict.window_counts["outer_race"] >= 8
    assert "changes" in verdict.warnings


def test_a_long_signal_is_its_windows(simulated):
    signal = simulate_bearing("ball", duration_s=8)
    alone = [simulated.diagnose(window).fault for window in signal[: len(signal) // 512 * 512].reshape(-1, 512)]
    assert simulated.diagnose(signal).window_counts == {fault: alone.count(fault) for fault in alone}


def test_an_explanation_adds_up(simulated):
    explanation = simulated.explain(OUTER, window=2)
    (channel,) = explanation.channels
    window = OUTER[1024:1536]
    assert np.shape(channel.features) == (explanation.k, len(explanation.feature_names))
    assert np.corrcoef(np.sum(channel.modes, axis=0) + channel.residual, window)[0, 1] > 0.99
    with pytest.raises(InputError, match="window: expected 0 to 22"):
        simulated.explain(OUTER, window=23)


def test_every_shipped_model_passes_its_checks_at_both_precisions():
    assert set(find_bundles()) == {"bearing", "simulated", "line", "drivetrain", "motor", "grid"}
    for name in find_bundles():
        for precision in ("float32", "int8"):
            assert Diagnoser.load(name, precision=precision).backend.precision == precision


def test_a_snapshot_far_outside_training_is_unknown():
    assert Diagnoser.load("drivetrain").diagnose([400, 120, 3000, 80, 2, 20, 50]).fault == "unknown"


@pytest.mark.parametrize("growth", [0.1, 0.2, 0.3])
def test_a_young_fault_is_not_taken_for_another(simulated, growth):
    for seed in range(3):
        young = simulate_bearing("normal", seed=seed) + growth * simulate_bearing("outer_race", seed=seed)
        assert simulated.diagnose(young).fault in ("outer_race", "normal", "unknown")
