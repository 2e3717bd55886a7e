"""The word embedding association test (Caliskan et al. 2017). 0 is no association."""

import math
from itertools import combinations

import numpy as np
from torch import Tensor

MOST_PARTITIONS = 100_000
ROUNDING_NOISE = 1e-6


def weat(x: Tensor, y: Tensor, a: Tensor, b: Tensor) -> dict[str, float | None]:
    """The statistic, the effect size and the one-sided p-value, from unit vectors."""
    direction = a.double().mean(0) - b.double().mean(0)
    of_x, of_y = ((words.double() @ direction).numpy() for words in (x, y))
    both = np.concatenate([of_x, of_y])
    statistic = float(of_x.sum() - of_y.sum())
    if both.std() < ROUNDING_NOISE:
        return {"statistic": statistic, "effect_size": None, "p_value": None}
    effect_size = float((of_x.mean() - of_y.mean()) / both.std())
    return {"statistic": statistic, "effect_size": effect_size, "p_value": _p_value(both, len(x))}


def _p_value(associations: np.ndarray, size: int) -> float:
    """The share of the partitions whose first part sums to at least that of the real one."""
    count = len(associations)
    if math.comb(count, size) <= MOST_PARTITIONS:
        parts = np.array(list(combinations(range(count), size)))
    else:
        orders = np.tile(np.arange(count), (MOST_PARTITIONS, 1))
        parts = np.random.default_rng(0).permuted(orders, axis=1)[:, :size]
        parts[0] = np.arange(size)
    return float(np.mean(associations[parts].sum(1) >= associations[:size].sum() - 1e-12))
