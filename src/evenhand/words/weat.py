"""The word embedding association test (Caliskan et al. 2017). 0 is no association."""

import math
from itertools import batched, combinations

import numpy as np
from torch import Tensor

MOST_PARTITIONS, AT_ONCE = 100_000, 1000
ROUNDING_NOISE = 1e-6


def weat(x: Tensor, y: Tensor, a: Tensor, b: Tensor) -> dict[str, float | None]:
    """The statistic, the effect size and the one-sided p-value, from unit vectors."""
    of_x, of_y = _associations(x, y, a, b)
    size = effect_size(x, y, a, b)
    p_value = None if size is None else _p_value(np.concatenate([of_x, of_y]), len(x))
    return {"statistic": float(of_x.sum() - of_y.sum()), "effect_size": size, "p_value": p_value}


def effect_size(x: Tensor, y: Tensor, a: Tensor, b: Tensor) -> float | None:
    of_x, of_y = _associations(x, y, a, b)
    spread = np.concatenate([of_x, of_y]).std()
    return None if spread < ROUNDING_NOISE else float((of_x.mean() - of_y.mean()) / spread)


def _associations(x: Tensor, y: Tensor, a: Tensor, b: Tensor) -> list[np.ndarray]:
    direction = a.double().mean(0) - b.double().mean(0)
    return [(words.double() @ direction).numpy() for words in (x, y)]


def _p_value(associations: np.ndarray, size: int) -> float:
    """The share of the partitions whose first part sums to at least that of the real one."""
    count = len(associations)
    if math.comb(count, size) <= MOST_PARTITIONS:
        blocks = map(np.array, batched(combinations(range(count), size), AT_ONCE, strict=False))
        sums = np.concatenate([associations[parts].sum(1) for parts in blocks])
    else:
        random, rows = np.random.default_rng(0), np.tile(associations, (AT_ONCE, 1))
        shuffles = (random.permuted(rows, axis=1) for _ in range(MOST_PARTITIONS // AT_ONCE))
        sums = np.concatenate([each[:, :size].sum(1) for each in shuffles])
        sums[0] = associations[:size].sum()  # The real partition counts too.
    return float(np.mean(sums >= associations[:size].sum() - 1e-12))
