"""What happens to a trained model's embeddings and scores. It is fitted on validation."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from evenhand.errors import InputError
from evenhand.graphs.graph import UNKNOWN
from evenhand.graphs.thresholds import Thresholds, best_threshold, fair_thresholds
from evenhand.ranges import Fraction
from evenhand.subspace import Eraser, span


@dataclass
class Postprocess:
    """Leaves the embeddings alone, and picks one threshold."""

    def embeddings(self, z: Tensor, groups: Tensor) -> Tensor:
        return z

    def warning(self, width: int, groups: Tensor) -> str | None:
        """Why the figures mean nothing, if they do not, for embeddings of this width."""
        return None

    def thresholds(self, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Thresholds:
        threshold = best_threshold(scores, labels)
        return Thresholds(threshold, threshold, threshold)


@dataclass
class Neutralize(Postprocess):
    """Projects the span of the groups' mean embeddings out."""

    strength: Fraction = 0.5

    def embeddings(self, z: Tensor, groups: Tensor) -> Tensor:
        # Row 0 collects the nodes of unknown group.
        sums = torch.zeros(int(groups.max()) + 2, z.shape[1]).index_add_(0, groups - UNKNOWN, z)
        means = sums[1:] / (groups - UNKNOWN).bincount()[1:, None]
        return Eraser.orthogonal(span(means))(z, self.strength)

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

    def thresholds(self, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Thresholds:
        known, is_same = groups.min(0) != UNKNOWN, groups[0] == groups[1]
        if np.bincount((2 * is_same + labels)[known], minlength=4).min() == 0:
            raise InputError(
                "postprocess=thresholds needs validation edges and non-edges both within and "
                "across groups; raise data.val_share"
            )
        same, across = fair_thresholds(
            scores[known], labels[known], is_same[known], self.max_dp, self.max_eo
        )
        return Thresholds(best_threshold(scores, labels), same, across)
