"""What happens to a trained model's embeddings and scores. It is fitted on validation."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from evenhand.errors import InputError
from evenhand.graphs.kinds import ABSENT, UNKNOWN, pair_kinds
from evenhand.graphs.thresholds import Thresholds, best_threshold, fair_thresholds, takes_first
from evenhand.ranges import Fraction
from evenhand.subspace import Eraser, class_means, span


@dataclass
class Postprocess:
    """Leaves the embeddings alone, and picks one threshold."""

    def check(self, groups: Tensor) -> None:
        """Refuse a graph with these nodes' groups now, and not after the training."""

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
    """One threshold for pairs within a group and one for pairs across groups."""

    max_dp: Fraction = 0.435
    max_eo: Fraction = 0.045

    def check(self, groups: Tensor) -> None:
        if (groups == ABSENT).any() and groups.max() > 1:
            raise InputError("postprocess=thresholds takes two groups if only one side has groups")

    def thresholds(self, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Thresholds:
        kinds = pair_kinds(groups)
        known, is_same = kinds != UNKNOWN, takes_first(kinds)
        if np.bincount((2 * is_same + labels)[known], minlength=4).min() == 0:
            raise InputError(
                "postprocess=thresholds needs validation edges and non-edges both within and "
                "across groups; raise data.val_share"
            )
        same, across = fair_thresholds(
            scores[known], labels[known], is_same[known], self.max_dp, self.max_eo
        )
        return Thresholds(best_threshold(scores, labels), same, across)
