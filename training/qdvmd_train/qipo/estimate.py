"""A reward for every state, from the few that have been decomposed."""

import numpy as np

from qdvmd.dsp.samples import Float64s
from qdvmd_train.qipo.grid import SHAPE, STATES

# Set, like the register's constants, on other landscapes than those that the benchmark reports.
_LOG_K_REACH = 0.3
_LOG_ALPHA_REACH = 2.0
_ROUGHNESS = 1e-3
_OPTIMISM = 3.0


def _similarity() -> Float64s:
    """Matern's 3/2 covariance between every two states."""
    places = np.log(STATES) / (_LOG_K_REACH, _LOG_ALPHA_REACH)
    distances: Float64s = np.sqrt(3) * np.linalg.norm(places[:, None] - places, axis=-1)
    return (1 + distances) * np.exp(-distances) + _ROUGHNESS * np.eye(len(STATES))


_SIMILARITY = _similarity()


def estimate_rewards(known: dict[int, float], budget_left: float) -> Float64s:
    """A Gaussian process through the rewards `known` by state number, plus the benefit of the doubt.

    That benefit fades with `budget_left`, a share from 1 to 0, so the search explores first and then settles.
    The result is in deviations of the known rewards, so that the search behaves alike on any data.
    """
    states, rewards = list(known), np.array(list(known.values()))
    standard = (rewards - rewards.mean()) / (rewards.std() or 1)
    to_known = _SIMILARITY[states]
    weights = np.linalg.solve(to_known[:, states], to_known)
    doubt = np.sqrt(np.maximum(_SIMILARITY.diagonal() - (weights * to_known).sum(axis=0), 0))
    estimates: Float64s = standard @ weights + _OPTIMISM * np.sqrt(budget_left) * doubt
    return estimates.reshape(SHAPE)
