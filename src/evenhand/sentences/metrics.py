"""How unequal a classifier is on some vectors, and what else they still hold."""

import math
from collections.abc import Callable, Sequence

import torch
from scipy.stats import spearmanr
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from evenhand.words.weat import effect_size

MIN_SUPPORT = 10
Transform = Callable[[Tensor], Tensor]


def true_positive_rates(preds: Tensor, target: Tensor, groups: Tensor) -> tuple[Tensor, Tensor]:
    """Each label's recall in each group, and its number of rows, both [labels, groups].

    A row whose label or group is negative counts in none.
    """
    is_known = (target >= 0) & (groups >= 0)
    cells = target[is_known], groups[is_known]
    zeros = torch.zeros(int(target.max()) + 1, int(groups.max()) + 1, device=target.device)
    hits = zeros.index_put(cells, (preds == target)[is_known].float(), accumulate=True)
    support = zeros.index_put(cells, zeros.new_ones(()), accumulate=True)
    return hits / support, support.long()


def tpr_gap(
    preds: Tensor, target: Tensor, groups: Tensor, min_support: int = MIN_SUPPORT
) -> Tensor:
    """The root mean square, over the labels, of the range of the groups' true positive rates.

    0 is ideal. A group with fewer than `min_support` rows of a label has no rate for it, and the
    gap is NaN if no label has two rates.
    """
    rates, support = true_positive_rates(preds, target, groups)
    by_label = [row[counts >= min_support] for row, counts in zip(rates, support, strict=True)]
    ranges = [float(row.max() - row.min()) for row in by_label if len(row) > 1]
    return rates.new_tensor(ranges).square().mean().sqrt()


class TPRGap(Metric):
    """`tpr_gap` over all the batches of predicted labels, true labels and groups."""

    higher_is_better = False
    full_state_update = False
    rows: list[Tensor]

    def __init__(self, min_support: int = MIN_SUPPORT) -> None:
        super().__init__()
        self.min_support = min_support
        self.add_state("rows", [], dist_reduce_fx="cat")

    def update(self, preds: Tensor, target: Tensor, groups: Tensor) -> None:
        self.rows.append(torch.stack([preds, target, groups], 1))

    def compute(self) -> Tensor:
        preds, target, groups = dim_zero_cat(self.rows).T
        return tpr_gap(preds, target, groups, self.min_support)


def swap_distance(versions: Tensor) -> float:
    """The mean distance between the versions of a text, [texts, classes, d]. 0 is ideal."""
    return float((versions - versions.roll(1, 1)).norm(dim=2).mean())


def seat(tests: Sequence[Sequence[Tensor]], transform: Transform) -> float:
    """The mean absolute WEAT effect size on sentences (May et al. 2019). 0 is ideal."""
    sizes = [abs(effect_size(*map(transform, sets)) or 0) for sets in tests]
    return sum(sizes) / len(sizes) if sizes else math.nan


def stsb(first: Tensor, second: Tensor, ratings: Tensor, transform: Transform) -> float:
    """Spearman's correlation of the pairs' cosines with people's ratings."""
    return float(spearmanr((transform(first) * transform(second)).sum(1), ratings).statistic)
