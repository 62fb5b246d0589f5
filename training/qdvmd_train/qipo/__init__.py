"""QIPO: the quantum-inspired search for VMD's K and alpha. docs/qipo.md explains the method."""

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.samples import Floats
from qdvmd_train.qipo.reward import Sample
from qdvmd_train.qipo.search import DEFAULT_BUDGET, Search, search_grid

__all__ = ["Search", "find_vmd_settings"]


def find_vmd_settings(
    windows: Floats,
    labels: NDArray[np.integer] | None = None,
    *,
    bins: int | None = None,
    tol: float = 1e-3,
    max_iterations: int = 499,
    seed: int = 0,
    budget: int = DEFAULT_BUDGET,
) -> Search:
    """Choose K and alpha for `windows`, (count, channels, length), decomposing them at most `budget` times.

    With `labels`, modes that tell the classes apart are rewarded. `bins` is the model's low-pass, as the
    number of lowest DCT bins that it keeps; `tol` and `max_iterations` are its stopping rule.
    """
    sample = Sample(windows, labels, bins=bins, tol=tol, max_iterations=max_iterations)
    return search_grid(sample.score, seed=seed, budget=budget)
