"""The loop: measure a state, pay for its reward, and move the probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qdvmd.dsp.samples import Float64s
from qdvmd.errors import InputError
from qdvmd_train.qipo.estimate import estimate_rewards
from qdvmd_train.qipo.grid import ALPHA_VALUES, K_VALUES, STATES
from qdvmd_train.qipo.register import Register
from qdvmd_train.qipo.reward import Score

DEFAULT_BUDGET = 24


@dataclass(frozen=True, eq=False)
class Search:
    """The best state that was tried, and the way there. Each step decomposes the sample once."""

    k: int
    alpha: float
    decompositions: int
    states: tuple[tuple[int, float], ...]
    """The K and alpha tried at each step."""
    rewards: Float64s
    """(steps,)"""
    energies: Float64s
    """(steps,)"""
    k_probabilities: Float64s
    """(steps, len(k_values)), after each step."""
    alpha_probabilities: Float64s
    """(steps, len(alpha_values)), after each step."""
    k_values: tuple[int, ...] = K_VALUES
    alpha_values: tuple[float, ...] = ALPHA_VALUES


def search_grid(
    score: Callable[[int, float], Score], *, seed: int = 0, budget: int = DEFAULT_BUDGET, gate: bool = True
) -> Search:
    """Look for the state with the highest reward, calling `score(k, alpha)` at most `budget` times."""
    if budget < 1:
        raise InputError("budget", f"expected 1 or more, got {budget}")
    random = np.random.default_rng(seed)
    register = Register()
    scores: dict[int, Score] = {}
    history = []
    steps = min(budget, len(STATES))
    for step in range(1, steps + 1):
        state = register.measure(random, excluded=list(scores))
        scores[state] = score(*STATES[state])
        known = {tried: paid.reward for tried, paid in scores.items()}
        estimates = estimate_rewards(known, budget_left=1 - step / steps)
        register.reinforce(estimates)
        if gate:
            register.rotate(estimates, step)
        history.append(register.probabilities)

    k, alpha = STATES[max(scores, key=lambda state: scores[state].reward)]
    return Search(
        k=k,
        alpha=alpha,
        decompositions=len(scores),
        states=tuple(STATES[state] for state in scores),
        rewards=np.array([paid.reward for paid in scores.values()]),
        energies=np.array([paid.energy for paid in scores.values()]),
        k_probabilities=np.sum(history, axis=2),
        alpha_probabilities=np.sum(history, axis=1),
    )
