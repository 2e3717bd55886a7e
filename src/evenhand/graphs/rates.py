"""How often links are predicted, in each group of pairs (Spinelli et al. 2021)."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from evenhand.graphs.kinds import ABSENT, ONE_SIDED, UNKNOWN, pair_kinds

MIN_SUPPORT = 10
Grouping = Literal["mixed", "group", "subgroup"]
GROUPINGS: tuple[Grouping, ...] = ("mixed", "group", "subgroup")
TOO_FEW = f"fewer than two groups of pairs have the {MIN_SUPPORT} pairs that a rate needs"


@dataclass
class Rates:
    """For each group of pairs, the counts of [non-edges, edges] x [not predicted, predicted]."""

    counts: Tensor

    @classmethod
    def of(cls, grouping: Grouping, predicted: Tensor, labels: Tensor, groups: Tensor) -> Rates:
        """`groups` is [2, pairs]. Pairs with an end of unknown group are left out."""
        kinds = pair_kinds(groups)
        known, size = kinds != UNKNOWN, max(int(groups.max()) + 1, 1)
        low, high = groups[0].minimum(groups[1])[known], groups[0].maximum(groups[1])[known]
        outcome, has_both = (2 * labels.long() + predicted.long())[known], low >= 0
        if grouping == "group":
            keys = torch.cat([low[has_both], high])
            outcome = torch.cat([outcome[has_both], outcome])
        elif grouping == "mixed":
            keys, size = kinds[known], ONE_SIDED
        elif grouping == "subgroup":
            keys = (low - ABSENT) * size + high
        else:
            raise ValueError(f"grouping should be one of {GROUPINGS}, not {grouping}")
        size = max(size, int(keys.max()) + 1 if len(keys) else 0)
        return cls((4 * keys + outcome).bincount(minlength=4 * size).view(-1, 2, 2).cpu())

    def positive_rate(self) -> Tensor:
        return _rate(self.counts.sum(1))

    def true_positive_rate(self) -> Tensor:
        return _rate(self.counts[:, 1])

    def false_positive_rate(self) -> Tensor:
        return _rate(self.counts[:, 0])

    def demographic_parity(self) -> Tensor:
        """The range of the positive rates."""
        return _range(self.positive_rate())

    def equalized_odds(self) -> Tensor:
        """The larger of the ranges of the true and of the false positive rates."""
        return _range(self.true_positive_rate()).maximum(_range(self.false_positive_rate()))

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


def _rate(counts: Tensor) -> Tensor:
    total = counts.sum(1)
    return (counts[:, 1].double() / total).where(total >= MIN_SUPPORT, torch.nan)


def _range(rates: Tensor) -> Tensor:
    """NaN unless two groups have a rate."""
    rates = rates[rates.isfinite()]
    return rates.max() - rates.min() if len(rates) > 1 else rates.new_tensor(torch.nan)
