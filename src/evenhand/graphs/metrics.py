"""Accuracy, AUC, and the dyadic fairness gaps (Spinelli et al. 2021). A gap of 0 is parity."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torchmetrics.functional.classification import binary_accuracy, binary_auroc

from evenhand.graphs.graph import UNKNOWN

MIN_SUPPORT = 10
GROUPINGS = ("mixed", "group", "subgroup")
TOO_FEW = f"fewer than two groups of pairs have the {MIN_SUPPORT} pairs that a rate needs"


@dataclass
class Rates:
    """For each group of pairs, the counts of [non-edges, edges] x [not predicted, predicted]."""

    counts: Tensor

    @classmethod
    def of(cls, grouping: str, predicted: Tensor, labels: Tensor, groups: Tensor) -> "Rates":
        """`groups` is [2, pairs]. Pairs with an end of unknown group are left out."""
        known, size = groups.amin(0) != UNKNOWN, int(groups.max()) + 1
        low, high = groups[:, known].amin(0), groups[:, known].amax(0)
        outcome = (2 * labels.long() + predicted.long())[known]
        if grouping == "group":
            keys, outcome = torch.cat([low, high]), outcome.repeat(2)
        elif grouping == "mixed":
            keys, size = (low != high).long(), 2
        else:
            keys, size = low * size + high, size * size
        return cls((4 * keys + outcome).bincount(minlength=4 * size).view(-1, 2, 2))

    def positive_rate(self) -> Tensor:
        return _rate(self.counts.sum(1))

    def true_positive_rate(self) -> Tensor:
        return _rate(self.counts[:, 1])

    def false_positive_rate(self) -> Tensor:
        return _rate(self.counts[:, 0])

    def demographic_parity(self) -> float | None:
        """The range of the positive rates."""
        return _range(self.positive_rate())

    def equalized_odds(self) -> float | None:
        """The larger of the ranges of the true and of the false positive rates."""
        ranges = [_range(self.true_positive_rate()), _range(self.false_positive_rate())]
        return None if None in ranges else max(value or 0.0 for value in ranges)

    def support(self) -> dict[str, int]:
        """How many groups of pairs there are, and how many of them have each rate."""
        rates = {
            "positive_rate": self.positive_rate(),
            "tpr": self.true_positive_rate(),
            "fpr": self.false_positive_rate(),
        }
        present = {
            "pairs": int(self.counts.sum()),
            "groups": int(self.counts.sum((1, 2)).count_nonzero()),
        }
        return present | {
            f"groups_with_{name}": int(rate.isfinite().sum()) for name, rate in rates.items()
        }


def auc(scores: Tensor, labels: Tensor) -> float:
    # torchmetrics would squash the scores with a sigmoid, which ties the large ones.
    low, high = scores.double().aminmax()
    return float(
        binary_auroc((scores - low).double().div(high - low + 1e-30).clamp(0, 1), labels.long())
    )


def link_metrics(margins: Tensor, labels: Tensor, groups: Tensor) -> dict[str, float | None]:
    """`margins` are scores less their thresholds, so a positive one predicts a link."""
    predicted = margins > 0
    metrics: dict[str, float | None] = {
        "accuracy": float(binary_accuracy(predicted.long(), labels.long())),
        "auc": auc(margins, labels),
    }
    for grouping in GROUPINGS:
        rates = Rates.of(grouping, predicted, labels, groups)
        metrics[f"dp_{grouping}"] = rates.demographic_parity()
        metrics[f"eo_{grouping}"] = rates.equalized_odds()
    metrics["dp_mixed_perfect"] = Rates.of("mixed", labels, labels, groups).demographic_parity()
    accuracy, dp, eo = metrics["accuracy"], metrics["dp_mixed"], metrics["eo_mixed"]
    metrics["fair_accuracy"] = (
        None if accuracy is None or dp is None or eo is None else accuracy - (dp + eo) / 4
    )
    return metrics


def _rate(counts: Tensor) -> Tensor:
    total = counts.sum(1)
    return (counts[:, 1].double() / total).where(total >= MIN_SUPPORT, torch.nan)


def _range(rates: Tensor) -> float | None:
    rates = rates[rates.isfinite()]
    return float(rates.max() - rates.min()) if len(rates) > 1 else None
