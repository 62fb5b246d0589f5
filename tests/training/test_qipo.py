from functools import cache
from math import log

import numpy as np
import pytest
from scipy.stats import kruskal

from benchmarks.qipo import cwru_records, draw_windows, tone_mixture
from qdvmd.errors import InputError
from qdvmd_train.qipo import find_vmd_settings
from qdvmd_train.qipo.grid import SHAPE, STATES
from qdvmd_train.qipo.register import Register
from qdvmd_train.qipo.reward import Sample, Score
from qdvmd_train.qipo.search import search_grid
from qdvmd_train.qipo.separation import class_separation


def tones(frequencies, amplitudes, count=24):
    random = np.random.default_rng(0)
    turns = np.array(frequencies)[:, None] * np.arange(512) + random.random((count, 1, len(frequencies), 1))
    signal = np.array(amplitudes) @ np.sin(2 * np.pi * turns)
    return (signal + random.normal(0, 0.02, signal.shape)).astype(np.float32)


def hill(k, alpha):
    return Score(reward=-(log(k / 7) ** 2) - 0.2 * log(alpha / 3000) ** 2, energy=1 / k, separation=0.0)


@pytest.mark.parametrize("count", [3, 6])
@pytest.mark.parametrize("noise", [0.0, 0.2])
def test_k_is_the_number_of_tones(count, noise):
    mixtures = [tone_mixture(count, seed, noise=noise) for seed in range(20)]
    assert [find_vmd_settings(windows).k for windows in mixtures].count(count) >= 19


def test_tones_crowded_away_from_the_starting_centres_are_still_counted():
    assert find_vmd_settings(tones([0.02, 0.06, 0.11], [1, 1, 1])).k == 3


def test_white_noise_earns_no_further_modes():
    assert find_vmd_settings(np.random.default_rng(0).normal(size=(24, 1, 512))).k == 2


def test_tones_above_the_low_pass_do_not_count():
    windows = tones([0.03, 0.11, 0.2, 0.31, 0.38, 0.46], [1] * 6)
    assert find_vmd_settings(windows).k == 6
    assert find_vmd_settings(windows, bins=256).k == 3


def test_a_faint_tone_gets_a_mode_only_when_it_tells_the_classes_apart():
    windows = np.concatenate([tones([0.05, 0.2, faint], [1, 1, 0.15]) for faint in (0.36, 0.42)])
    assert find_vmd_settings(windows).k == 2
    assert find_vmd_settings(windows, np.arange(48) // 24).k == 3
    assert find_vmd_settings(windows, np.arange(48) % 2).k == 2


def test_imbalance_between_channels_separates_classes():
    windows = tones([0.1, 0.3], [1, 1], count=96).reshape(48, 2, 512)
    labels = np.arange(48) % 2
    assert Sample(windows, labels).score(2, 4000.0).separation == pytest.approx(0, abs=0.03)
    windows[labels == 1, 0] *= 2
    assert Sample(windows, labels).score(2, 4000.0).separation > 0.15


def test_separation_is_the_kruskal_wallis_effect_size():
    labels = np.repeat([2, 5, 9], [10, 20, 30])
    feature = np.random.default_rng(0).normal(labels, 3)
    statistic = kruskal(*(feature[labels == label] for label in (2, 5, 9))).statistic
    assert class_separation(feature[:, None], labels) == pytest.approx((statistic - 2) / (60 - 3))


def test_more_features_alone_do_not_raise_separation():
    labels = np.arange(60) % 3
    features = np.random.default_rng(0).normal(labels[:, None], 1, (60, 4))
    separation = class_separation(features, labels)
    assert class_separation(np.tile(features, 2), labels) == pytest.approx(separation)
    assert class_separation(np.c_[features, np.ones((60, 4))], labels) == pytest.approx(separation / 2)


@pytest.mark.parametrize("labels", [np.zeros(6, int), np.arange(6)])
def test_labels_that_compare_nothing_give_no_separation(labels):
    assert class_separation(np.arange(6.0)[:, None], labels) == 0


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_units_and_flat_windows_change_nothing(gain):
    windows, labels = tone_mixture(3, 0), np.arange(8) % 2
    padded = np.concatenate([np.full_like(windows, 5), windows * np.float32(gain)])
    expected = Sample(windows, labels).score(3, 4000.0)
    assert Sample(padded, np.tile(labels, 2)).score(3, 4000.0).reward == pytest.approx(expected.reward, abs=1e-4)


def test_a_flat_channel_does_not_dilute_the_energy():
    windows = tone_mixture(6, 0)
    padded = np.concatenate([windows, np.zeros_like(windows)], axis=1)
    assert Sample(padded).score(3, 4000.0).energy == pytest.approx(Sample(windows).score(3, 4000.0).energy)


@pytest.mark.parametrize("length", [2, 8, 33])
def test_very_short_windows_have_finite_rewards(length):
    windows = np.random.default_rng(0).normal(size=(12, 2, length))
    assert np.isfinite(find_vmd_settings(windows, np.arange(12) % 2).rewards).all()


@pytest.mark.parametrize(("budget", "spent"), [(1, 1), (24, 24), (500, 72)])
def test_the_search_pays_once_for_each_state_within_its_budget(budget, spent):
    paid = []

    def counted(k, alpha):
        paid.append((k, alpha))
        return hill(k, alpha)

    search = search_grid(counted, budget=budget)
    assert search.states == tuple(paid)
    assert search.decompositions == len(paid) == len(set(paid)) == spent
    assert (search.k, search.alpha) == max(paid, key=lambda state: hill(*state).reward)


def test_the_history_settles_on_the_best_state():
    search = search_grid(hill)
    assert (search.k, search.alpha) == (7, 3000)
    assert search.rewards.tolist() == [hill(*state).reward for state in search.states]
    assert search.energies.tolist() == [1 / k for k, _ in search.states]
    assert search.k_probabilities.sum(axis=1) == pytest.approx(np.ones(24))
    assert search.alpha_probabilities.sum(axis=1) == pytest.approx(np.ones(24))
    assert search.k_values[search.k_probabilities[-1].argmax()] == 7
    assert search.alpha_values[search.alpha_probabilities[-1].argmax()] == 3000


def test_a_seed_fixes_the_path():
    assert search_grid(hill, seed=1).states == search_grid(hill, seed=1).states != search_grid(hill).states


def test_the_gate_alone_moves_probability_towards_reward():
    rewards = np.zeros(SHAPE)
    rewards[4, 4] = 0.5
    register = Register()
    register.rotate(rewards, step=1)
    assert register.probabilities.sum() == pytest.approx(1)
    assert register.probabilities[4, 4] > 1.5 / len(STATES)
    assert register.probabilities[4, 3] < 1 / len(STATES)


def test_the_gate_changes_the_path():
    assert search_grid(hill).states != search_grid(hill, gate=False).states


@pytest.mark.parametrize(
    ("field", "arguments"),
    [
        ("windows", {"windows": np.ones((4, 512))}),
        ("windows", {"windows": np.ones((4, 1, 512))}),
        ("windows", {"windows": np.full((4, 1, 512), np.nan)}),
        ("labels", {"labels": np.arange(3)}),
        ("bins", {"bins": 513}),
        ("budget", {"budget": 0}),
    ],
)
def test_bad_arguments_are_named(field, arguments):
    with pytest.raises(InputError) as error:
        find_vmd_settings(**{"windows": tone_mixture(3, 0)} | arguments)
    assert error.value.field == field


def test_on_cwru_a_third_of_the_grid_comes_within_one_percent_of_its_best(shared_data):
    windows, labels = draw_windows(cwru_records(shared_data / "cwru"), 512)
    assert len(set(labels)) == 10
    score = cache(Sample(windows, labels, bins=384).score)
    rewards = [score(*state).reward for state in STATES]
    shortfalls = [max(rewards) - search_grid(score, seed=seed).rewards.max() for seed in range(100)]
    assert np.sum(shortfalls <= 0.01 * np.ptp(rewards)) >= 95
