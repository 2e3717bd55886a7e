"""Accuracy, AUC and the dyadic fairness gaps, as functions and as torchmetrics.

All take `preds`, [pairs], where a value above `threshold` predicts a link; `target`, [pairs], 1
for an edge; and `groups`, [2, pairs], the groups of each pair's ends, or -1 where unknown.

A gap of 0 is parity. It is NaN unless two groups of pairs have enough pairs for a rate.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection
from torchmetrics.functional.classification import binary_auroc
from torchmetrics.utilities import dim_zero_cat

from evenhand.graphs.ranking.metrics import hits_at, mean_reciprocal_rank
from evenhand.graphs.rates import GROUPINGS, TOO_FEW, Grouping, Rates


def demographic_parity_gap(
    preds: Tensor,
    target: Tensor,
    groups: Tensor,
    grouping: Grouping = "mixed",
    threshold: float = 0.5,
) -> Tensor:
    """The range of the positive rates among the groups of pairs."""
    return Rates.of(grouping, preds > threshold, target, groups).demographic_parity()


def equalized_odds_gap(
    preds: Tensor,
    target: Tensor,
    groups: Tensor,
    grouping: Grouping = "mixed",
    threshold: float = 0.5,
) -> Tensor:
    """The larger of the ranges of the true and of the false positive rates."""
    return Rates.of(grouping, preds > threshold, target, groups).equalized_odds()


def accuracy(preds: Tensor, target: Tensor, threshold: float = 0.5) -> Tensor:
    return ((preds > threshold) == target.bool()).double().mean().cpu()


def auc(preds: Tensor, target: Tensor) -> Tensor:
    # torchmetrics would squash the scores with a sigmoid, which ties the large ones.
    low, high = preds.double().aminmax()
    scaled = (preds - low).double().div(high - low + 1e-30).clamp(0, 1)
    return binary_auroc(scaled, target.long(), validate_args=False)


class PairMetric(Metric):
    """Collects the pairs of every `update`, and computes `measure` over them all.

    Args:
        grouping: `mixed` is within a group or across, `group` puts a pair under each end's
            group, and `subgroup` is by both ends' groups.
        threshold: 0.5 suits probabilities and hard predictions, and 0 suits logits.
    """

    full_state_update = False
    is_differentiable = False
    preds: list[Tensor]
    target: list[Tensor]
    groups: list[Tensor]

    def __init__(self, grouping: Grouping = "mixed", threshold: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grouping, self.threshold = grouping, threshold
        for state in ("preds", "target", "groups"):
            self.add_state(state, [], dist_reduce_fx="cat")

    def update(self, preds: Tensor, target: Tensor, groups: Tensor) -> None:
        if groups.shape != (2, len(preds)):
            raise ValueError(f"groups should have the shape [2, pairs], not {list(groups.shape)}")
        self.preds.append(preds.detach())
        self.target.append(target)
        self.groups.append(groups.T)

    def compute(self) -> Tensor:
        preds, target, groups = map(dim_zero_cat, (self.preds, self.target, self.groups))
        return self.measure(preds, target, groups.T)

    def measure(self, preds: Tensor, target: Tensor, groups: Tensor) -> Tensor:
        raise NotImplementedError


class DemographicParityGap(PairMetric):
    """See `demographic_parity_gap`."""

    higher_is_better = False

    def measure(self, preds: Tensor, target: Tensor, groups: Tensor) -> Tensor:
        return demographic_parity_gap(preds, target, groups, self.grouping, self.threshold)


class EqualizedOddsGap(PairMetric):
    """See `equalized_odds_gap`."""

    higher_is_better = False

    def measure(self, preds: Tensor, target: Tensor, groups: Tensor) -> Tensor:
        return equalized_odds_gap(preds, target, groups, self.grouping, self.threshold)


class PerfectParityGap(PairMetric):
    """The demographic parity gap of a predictor that is always right."""

    def measure(self, preds: Tensor, target: Tensor, groups: Tensor) -> Tensor:
        return demographic_parity_gap(target, target, groups, self.grouping)


class Utility(PairMetric):
    """Any `function` of `preds` and `target` alone whose higher values are better."""

    higher_is_better = True

    def __init__(self, function: Callable[[Tensor, Tensor], Tensor], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.function = function

    def measure(self, preds: Tensor, target: Tensor, groups: Tensor) -> Tensor:
        return self.function(preds, target)


class HitsAtK(Utility):
    """See `hits_at`."""

    def __init__(self, k: int = 100, **kwargs: Any) -> None:
        super().__init__(partial(hits_at, k=k), **kwargs)
        self.k = k


class MeanReciprocalRank(Utility):
    """See `mean_reciprocal_rank`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(mean_reciprocal_rank, **kwargs)


class FairAccuracy(PairMetric):
    """Accuracy less a quarter of each of the two gaps."""

    higher_is_better = True

    def measure(self, preds: Tensor, target: Tensor, groups: Tensor) -> Tensor:
        rates = Rates.of(self.grouping, preds > self.threshold, target, groups)
        gaps = rates.demographic_parity() + rates.equalized_odds()
        return accuracy(preds, target, self.threshold) - gaps / 4


def link_metrics() -> MetricCollection:
    """All that a run reports, for scores that have had their thresholds subtracted."""
    metrics: dict[str, Any] = {
        "accuracy": Utility(partial(accuracy, threshold=0)),
        "auc": Utility(auc),
        "hits_at_100": HitsAtK(),
        "mrr": MeanReciprocalRank(),
    }
    for grouping in GROUPINGS:
        metrics[f"dp_{grouping}"] = DemographicParityGap(grouping, threshold=0)
        metrics[f"eo_{grouping}"] = EqualizedOddsGap(grouping, threshold=0)
    metrics |= {"dp_mixed_perfect": PerfectParityGap(), "fair_accuracy": FairAccuracy(threshold=0)}
    return MetricCollection(metrics, compute_groups=False)


def why_undefined(name: str) -> str:
    return "fewer than 100 non-edges to rank against" if "hits_at" in name else TOO_FEW


def score_pairs(margins: Tensor, labels: Tensor, groups: Tensor) -> dict[str, float | None]:
    """`link_metrics` on one set of pairs, with None for an undefined value."""
    metrics = link_metrics()
    metrics.update(margins, labels, groups)
    return {k: None if torch.isnan(v) else float(v) for k, v in metrics.compute().items()}
