"""What happens to a trained model's embeddings and scores. It is fitted on validation."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from evenhand.errors import InputError
from evenhand.graphs.kinds import ABSENT, UNKNOWN, pair_kinds
from evenhand.graphs.thresholds import Outcomes, Thresholds, best_threshold, takes_first
from evenhand.ranges import Fraction
from evenhand.subspace import Eraser, class_means, span

NEGLIGIBLE = 0.02  # A gap this small is worth no accuracy.
MOST_RERANKED_GROUPS = 50  # They make more types of pair than a list has places.


@dataclass
class Postprocess:
    """Leaves the embeddings alone, and picks one threshold."""

    def check(self, groups: Tensor) -> None:
        """Refuse a graph with these nodes' groups now, and not after the training."""

    def check_pairs(self, labels: np.ndarray, groups: np.ndarray) -> None:
        """The same for the validation pairs, with their ends' groups, [2, pairs]."""

    def eraser(self, z: Tensor, groups: Tensor) -> Eraser | None:
        """What to do to embeddings like `z`, [nodes, width], before pairs are scored."""
        return None

    def warning(self, width: int, groups: Tensor) -> str | None:
        """Why the figures mean nothing, if they do not, for embeddings of this width."""
        return None

    def thresholds(self, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Thresholds:
        """From the scores and labels of pairs, [pairs], and their ends' groups, [2, pairs]."""
        threshold = best_threshold(scores, labels)
        return Thresholds(threshold, threshold, threshold)


@dataclass
class Neutralize(Postprocess):
    """Projects the span of the groups' mean embeddings out."""

    strength: Fraction = 0.5

    def eraser(self, z: Tensor, groups: Tensor) -> Eraser | None:
        is_known = groups >= 0
        if not is_known.any():
            raise InputError("postprocess=neutralize needs the nodes' groups")
        basis = span(class_means(z[is_known], groups[is_known]))
        return Eraser(basis, self.strength * basis, basis.new_zeros(len(basis)))

    def warning(self, width: int, groups: Tensor) -> str | None:
        count = int(groups.max()) + 1
        if count < width or not self.strength:
            return None
        return (
            f"the means of {count:,} groups span all {width:,} dimensions, so "
            "postprocess=neutralize only shrinks the embeddings, and at strength 1 leaves noise; "
            "use fewer groups or a larger model.width"
        )


@dataclass
class GroupThresholds(Postprocess):
    """One threshold for pairs within a group and one for pairs across groups.

    Args:
        max_dp, max_eo: The mixed gaps to stay within, at any cost. None aims at a share instead.
        dp_share, eo_share: How much to leave of the gaps that one threshold gives.
        max_cost: The most accuracy to give up for those shares, as a share of the larger gap.
    """

    max_dp: Fraction | None = None
    max_eo: Fraction | None = None
    dp_share: Fraction = 0.7
    eo_share: Fraction = 0.15
    max_cost: Fraction = 0.08

    def check(self, groups: Tensor) -> None:
        if (groups == ABSENT).any() and groups.max() > 1:
            raise InputError("postprocess=thresholds takes two groups if only one side has groups")

    def check_pairs(self, labels: np.ndarray, groups: np.ndarray) -> None:
        if not _counts(labels, groups).all():
            raise InputError(
                "postprocess=thresholds needs validation edges and non-edges both within and "
                "across groups; raise data.val_share"
            )

    def thresholds(self, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Thresholds:
        self.check_pairs(labels, groups)
        kinds, common = pair_kinds(groups), best_threshold(scores, labels)
        known = kinds != UNKNOWN
        outcomes = Outcomes.of(scores[known], labels[known], takes_first(kinds)[known])
        plain = outcomes.plain()
        # Twice the standard error that a difference of two rates can have.
        noise = (1 / _counts(labels, groups)).sum(0).max() ** 0.5
        dp, eo = (
            _Aim(outcomes.dp, outcomes.dp[plain], self.max_dp, self.dp_share),
            _Aim(outcomes.eo, outcomes.eo[plain], self.max_eo, self.eo_share),
        )
        if dp.is_met_already(noise) and eo.is_met_already(noise):
            return Thresholds(common, common, common)
        is_allowed = dp.is_allowed() & eo.is_allowed()
        affordable = outcomes.accuracy[plain] - self.max_cost * max(dp.own, eo.own)
        is_allowed &= outcomes.accuracy >= min(affordable, outcomes.accuracy[is_allowed].max())
        # EO comes first, since DP is cheapest to lower by opening an EO gap the other way.
        for excess in (eo.excess(), dp.excess()):
            is_allowed &= excess == excess[is_allowed].min()
        return Thresholds(common, *outcomes.most_accurate(is_allowed))


@dataclass
class _Aim:
    """What is asked of one gap: to keep a `limit`, or else to be a `share` of the model's `own`."""

    gaps: np.ndarray  # For each two thresholds.
    own: float
    limit: float | None
    share: float

    def is_met_already(self, noise: float) -> bool:
        return self.own <= (NEGLIGIBLE + noise if self.limit is None else self.limit)

    def is_allowed(self) -> np.ndarray:
        return self.gaps <= (1 if self.limit is None else self.limit)

    def excess(self) -> np.ndarray:
        aim = max(self.share * self.own, NEGLIGIBLE) if self.limit is None else self.limit
        return (self.gaps - aim).clip(0)


@dataclass
class Rerank(Postprocess):
    """Leaves the scores, and changes the order of the ranked lists.

    A list of pairs gets the training edges' mix of groups at every rank. In the nodes' own lists,
    each group's exposure comes within `max_exposure_gap` of its share of the nodes.
    """

    max_exposure_gap: Fraction = 0.01

    def check(self, groups: Tensor) -> None:
        if not 0 < (count := int(groups.max()) + 1) <= MOST_RERANKED_GROUPS:
            raise InputError(
                f"postprocess=rerank takes up to {MOST_RERANKED_GROUPS} groups, and the graph has "
                f"{count:,}; merge some"
            )


def _counts(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[across or within, non-edges or edges]"""
    kinds = pair_kinds(groups)
    cells = (2 * takes_first(kinds) + labels)[kinds != UNKNOWN]
    return np.bincount(cells, minlength=4).reshape(2, 2)
