import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from vmdpy import VMD

import qdvmd
from qdvmd import InputError, simulate_bearing, vmd
from qdvmd.dsp.vmd import split_spectra

SIGNAL = simulate_bearing("inner_race")


def errors_against_vmdpy(windows, k=6, alpha=4000):
    errors = []
    for window in windows:
        standard = (window - window.mean()) / window.std()
        modes, _, centers = VMD(standard, alpha, 0, k, False, 1, 1e-7)
        expected = modes[np.argsort(-centers[-1])]
        errors.append(np.linalg.norm(vmd(standard, k, alpha).modes - expected) / np.linalg.norm(expected))
    return np.array(errors)


@pytest.mark.parametrize(("k", "alpha", "length"), [(6, 4000, 512), (3, 1000, 256), (8, 7000, 300)])
def test_modes_are_vmdpys(k, alpha, length):
    assert errors_against_vmdpy(SIGNAL[: 3 * length].reshape(3, length), k, alpha).max() < 1e-2


def test_modes_of_real_windows_are_vmdpys(shared_data):
    records = (97, 105, 118, 130, 169, 185, 197, 209, 222, 234, 107)
    windows = [np.load(shared_data / "cwru" / f"{record}.npz")["DE"][4096:4608] for record in records]
    errors = errors_against_vmdpy(np.array(windows, float))
    assert np.median(errors) < 1e-4
    assert errors.max() < 1e-2


@given(st.integers(2, 700), st.integers(1, 10), st.integers(0, 5000))
def test_any_length_is_the_sum_of_its_falling_modes_and_its_residual(length, k, start):
    signal = SIGNAL[start : start + length]
    found = vmd(signal, k)
    assert found.modes.shape == (k, length)
    np.testing.assert_allclose(found.modes.sum(axis=0) + found.residual, signal, atol=1e-12)
    assert (np.diff(found.center_frequencies) <= 0).all()
    assert np.isfinite(found.features).all()


@pytest.mark.parametrize("gain", [1e-30, 1e-6, 9.81, 1e30])
def test_units_do_not_matter(gain):
    plain, scaled = vmd(SIGNAL[:511]), vmd(SIGNAL[:511] * gain)
    np.testing.assert_allclose(scaled.modes / gain, plain.modes, atol=1e-4 * SIGNAL.std())


def test_a_batch_is_its_windows():
    windows = SIGNAL[:2048].reshape(4, 512)
    np.testing.assert_allclose(vmd(windows).modes, [vmd(window).modes for window in windows], atol=1e-6)


@pytest.mark.parametrize("level", [0.0, 3.5])
def test_a_constant_is_all_in_the_lowest_mode(level):
    found = vmd(np.full(64, level), k=3)
    np.testing.assert_allclose(found.modes, np.outer([0, 0, level], np.ones(64)), atol=1e-5)


def test_features_are_their_definitions():
    found = vmd(SIGNAL[:512] * 1000)
    features, modes = dict(zip(qdvmd.FEATURE_NAMES, found.features.T, strict=True)), found.modes
    np.testing.assert_allclose(features["energy"], np.square(modes).sum(axis=1), rtol=1e-4)
    np.testing.assert_allclose(features["rms"], np.sqrt(np.square(modes).mean(axis=1)), rtol=1e-4)
    np.testing.assert_allclose(features["peak"], np.abs(modes).max(axis=1), rtol=1e-4)
    np.testing.assert_allclose(features["kurtosis"], stats.kurtosis(modes, 1, fisher=False), rtol=1e-3)
    np.testing.assert_allclose(features["skewness"], stats.skew(modes, 1), atol=1e-3)
    assert found.reconstruction_error == pytest.approx(np.mean(found.residual**2))


def test_a_tone_gives_its_amplitude_and_frequency():
    features = dict(zip(qdvmd.FEATURE_NAMES, vmd(3 * np.cos(0.4 * np.arange(512)), k=1).features[0], strict=True))
    assert features["spectral_amplitude"] == pytest.approx(3, rel=0.05)
    assert features["peak_frequency"] == pytest.approx(0.4 / (2 * np.pi), abs=1e-3)
    assert features["entropy"] < 0.3


def test_memory_does_not_grow_with_iterations():
    def peak_bytes(iterations):
        tracemalloc.start()
        vmd(SIGNAL[:4096], tol=0, max_iterations=iterations)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    vmd(SIGNAL[:4096])
    assert peak_bytes(1000) < 1.1 * peak_bytes(2)


def test_threads_share_the_kernel_without_the_gil():
    assert split_spectra.targetoptions["nogil"]
    results = []
    threads = [threading.Thread(target=lambda: results.append(vmd(SIGNAL).modes)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(results, [vmd(SIGNAL).modes] * 4)


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"x": [1.0]}, "x"),
        ({"x": [1.0, np.nan, 2.0]}, "x"),
        ({"x": [[1, 2], [1]]}, "x"),
        ({"x": ["1", "2"]}, "x"),
        ({"x": np.ones((2, 2, 2))}, "x"),
        ({"k": 0}, "k"),
        ({"k": 2.5}, "k"),
        ({"alpha": -1}, "alpha"),
        ({"alpha": np.nan}, "alpha"),
        ({"tol": -1}, "tol"),
    ],
)
def test_bad_arguments_are_named(arguments, field):
    with pytest.raises(InputError) as raised:
        vmd(**{"x": SIGNAL[:64]} | arguments)
    assert raised.value.field == field
