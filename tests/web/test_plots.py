import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from qdvmd import Diagnoser
from qdvmd.diagnosis import plots
from qdvmd.diagnosis.plots import mean_spectrum, thin_waveform
from qdvmd.diagnosis.stopwatch import Stopwatch


@given(length=st.integers(1, 5000), most_points=st.integers(1, 300), place=st.floats(0, 1))
def test_thinning_keeps_a_lone_impact_in_its_place(length, most_points, place):
    samples, at = np.zeros(length), int(place * (length - 1))
    samples[at] = -7
    waveform = thin_waveform(samples, most_points)
    assert len(waveform.low) == len(waveform.high) <= most_points
    assert np.flatnonzero(waveform.low).tolist() == [at // waveform.step_samples]
    assert min(waveform.low) == -7


@pytest.mark.parametrize("length", [4096, 300_000])
def test_a_tone_on_an_offset_reads_as_its_rms(length):
    samples = 100 + 3 * np.sin(2 * np.pi * 1500 * np.arange(length) / 12000)
    spectrum = mean_spectrum(samples, 12000)
    assert np.argmax(spectrum.amplitudes) * spectrum.step_hz == 1500
    assert max(spectrum.amplitudes) == pytest.approx(3 / np.sqrt(2))


def test_the_spectrum_of_noise_is_scipys():
    samples = np.random.default_rng(0).normal(size=40 * 8192)
    _, power = welch(samples, nperseg=8192, scaling="spectrum")
    assert mean_spectrum(samples, 1).amplitudes[2:-1] == pytest.approx(np.sqrt(power[2:-1]), rel=1e-3)


@pytest.mark.parametrize("most_rows", [100, 7])
def test_rows_along_a_table_are_never_pooled(monkeypatch, most_rows):
    monkeypatch.setattr(plots, "_MOST_ROWS", most_rows)
    diagnoser = Diagnoser.load("drivetrain")
    rows = np.resize(diagnoser.bundle.checks.windows[1:], (50, len(diagnoser.manifest.input.channels))).T
    evidence = diagnoser.score(diagnoser.prepare(rows, None, {}, Stopwatch()).windows)
    timeline = plots.verdicts_along(diagnoser, evidence)
    assert timeline.faults == [diagnoser.diagnose(row).fault for row in rows.T[:: timeline.step_windows]]
    assert len(set(timeline.faults)) > 1
