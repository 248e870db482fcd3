"""Statistics of many resamples at once. Every array is seeds x draws x sources x pools."""

import numpy as np
from scipy import special, stats

__all__ = ["CHEAP", "fpr_of_the_pick", "spearman"]

#: The predictors that need no training on a pool.
CHEAP = ["se", "cr", "cd", "protectiveness", "mean_confidence", "feature_variance", "class_count"]


def _flat(values: np.ndarray) -> np.ndarray:
    """Seeds x draws x all the pools, whatever their source."""
    return values.reshape(*values.shape[:2], -1)


def spearman(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each draw's rank correlation, as a mean over the seeds. It is 0 if one side is constant."""

    def unit_ranks(values: np.ndarray) -> np.ndarray:
        ranks = stats.rankdata(_flat(values), axis=-1)
        centred = ranks - ranks.mean(-1, keepdims=True)
        return centred / np.linalg.norm(centred, axis=-1, keepdims=True).clip(min=1e-12)

    return (unit_ranks(first) * unit_ranks(second)).sum(-1).mean(0)


def fpr_of_the_pick(merit: np.ndarray, fpr: np.ndarray, candidates: int) -> np.ndarray:
    """A pool is picked if none of the other candidates ranks higher. Ties share the chance."""
    below = stats.rankdata(_flat(merit), "min", axis=-1) - 1
    not_above = stats.rankdata(_flat(merit), "max", axis=-1)
    ways = special.comb(not_above, candidates) - special.comb(below, candidates)
    chance = ways / (not_above - below) / special.comb(below.shape[-1], candidates)
    return (chance * _flat(fpr)).sum(-1).mean(0)
