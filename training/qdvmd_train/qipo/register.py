"""The amplitudes over the states, and what the paper does to them."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

from qdvmd.dsp.samples import Float64s
from qdvmd_train.qipo.grid import SHAPE

_GAMMA = 8.0
_LEAST_SHARE_OF_PEAK = 1e-2
_LAMBDA = 2.0
_STEADY_STEPS = 8
_LAMBDA_DECAY = 0.9
_WALK_TIME = 0.1


def _walk(size: int) -> NDArray[np.complex128]:
    """The unitary of a short quantum walk along a line of states."""
    neighbours = np.eye(size, k=1) + np.eye(size, k=-1)
    laplacian = np.diag(neighbours.sum(axis=1)) - neighbours
    return np.asarray(expm(-1j * _WALK_TIME * laplacian))


_K_WALK, _ALPHA_WALK = map(_walk, SHAPE)


class Register:
    """A probability and a phase for each state, all equal at first."""

    def __init__(self) -> None:
        self.probabilities: Float64s = np.full(SHAPE, 1 / np.prod(SHAPE))
        self._phases: Float64s = np.zeros(SHAPE)

    def measure(self, random: np.random.Generator, excluded: list[int]) -> int:
        """Draw a state's number by its probability."""
        weights = self.probabilities.flatten()
        weights[excluded] = 0
        return int(random.choice(weights.size, p=weights / weights.sum()))

    def reinforce(self, rewards: Float64s) -> None:
        """p <- p exp(gamma R), after a truncation that lets a state recover from an early misjudgement."""
        truncated = np.maximum(self.probabilities, _LEAST_SHARE_OF_PEAK * self.probabilities.max())
        weights = truncated * np.exp(_GAMMA * (rewards - rewards.max()))
        self.probabilities = weights / weights.sum()

    def rotate(self, rewards: Float64s, step: int) -> None:
        """Turn each amplitude by R lambda(t), then let neighbours interfere: a turn alone does nothing."""
        strength = _LAMBDA * _LAMBDA_DECAY ** max(step - _STEADY_STEPS, 0)
        turned = np.sqrt(self.probabilities) * np.exp(1j * (self._phases + strength * rewards))
        amplitudes = _K_WALK @ turned @ _ALPHA_WALK
        self.probabilities = np.square(np.abs(amplitudes))
        self._phases = np.angle(amplitudes)
