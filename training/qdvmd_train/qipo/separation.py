"""How well features tell classes apart."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from qdvmd.dsp.samples import Float64s


def class_separation(features: Float64s, labels: NDArray[np.integer]) -> float:
    """The mean share of a column's variance that the class explains, from 0 (chance) to 1.

    An average, so that a further mode earns nothing unless it says more than the others do. It is taken on
    ranks (Kruskal and Wallis's effect size), which no unit or outlier can sway.
    """
    classes, sizes = np.unique(labels, return_counts=True)
    count = len(labels)
    if not 1 < len(classes) < count:
        return 0.0
    ranks = rankdata(features, axis=0) - (count + 1) / 2
    total = np.square(ranks).sum(axis=0)
    between = (1 / sizes) @ np.square((classes[:, None] == labels) @ ranks)
    chance = (len(classes) - 1) / (count - 1)
    explained = np.divide(between, total, out=np.full_like(total, chance), where=total > 0)
    return float((explained.mean() - chance) / (1 - chance))
