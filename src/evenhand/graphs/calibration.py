"""What a post-processing has learned from the validation pairs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.graphs.graph import groups_of
from evenhand.graphs.postprocess import Postprocess
from evenhand.graphs.sparse import full_precision, pair_scores
from evenhand.graphs.thresholds import Thresholds
from evenhand.specs import to_spec
from evenhand.subspace import Eraser


@dataclass
class Calibration:
    """An eraser for the embeddings and thresholds for the scores. By default it changes nothing.

    `postprocess` is the spec of what it was fitted for, or None if that is still to do.
    """

    eraser: Eraser | None = None
    thresholds: Thresholds = field(default_factory=lambda: Thresholds(0.0, 0.0, 0.0))
    postprocess: dict[str, Any] | None = None

    @classmethod
    def fit(
        cls, postprocess: Postprocess, embeddings: Sequence[Tensor], batches: Sequence[Data]
    ) -> "Calibration":
        """From validation batches, and the embeddings of each."""
        groups = [groups_of(batch) for batch in batches]
        postprocess.check(torch.cat(groups))
        all_nodes = embeddings[0] if len(batches) == 1 else torch.cat(list(embeddings))
        eraser = postprocess.eraser(_widened(all_nodes), torch.cat(groups))
        calibration = cls(eraser, postprocess=to_spec(postprocess))
        scores, labels, end_groups = [], [], []
        for z, batch, of_nodes in zip(embeddings, batches, groups, strict=True):
            ends, is_edge = _calibration_pairs(batch)
            scores.append(pair_scores(calibration.embeddings(z), ends).cpu().numpy())
            labels.append(is_edge.cpu().numpy())
            end_groups.append(of_nodes[ends].cpu().numpy())
        calibration.thresholds = postprocess.thresholds(
            np.concatenate(scores), np.concatenate(labels), np.concatenate(end_groups, 1)
        )
        return calibration

    def embeddings(self, z: Tensor) -> Tensor:
        return self.eraser(_widened(z)) if self.eraser else _widened(z)

    def margins(self, z: Tensor, ends: Tensor, groups: Tensor) -> Tensor:
        """Each pair's score less its threshold, from what `embeddings` has returned."""
        scores = pair_scores(z, ends)
        thresholds = torch.from_numpy(self.thresholds.of_pairs(groups[ends].cpu().numpy()))
        return (scores.double() - thresholds.to(scores.device)).to(scores.dtype)

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Calibration":
        eraser = state["eraser"] and Eraser(**state["eraser"])
        return cls(eraser, Thresholds(**state["thresholds"]), state["postprocess"])


def labelled_pairs(batch: Data) -> tuple[Tensor, Tensor]:
    """A batch's pairs, [2, pairs], and whether each is an edge."""
    if "edge_label_index" not in batch or "edge_label" not in batch:
        raise InputError("a batch to score needs edge_label_index and edge_label")
    return batch.edge_label_index, batch.edge_label > 0


def _calibration_pairs(batch: Data) -> tuple[Tensor, Tensor]:
    ends, is_edge = labelled_pairs(batch)
    if "spare_index" in batch:
        ends = torch.cat([ends, batch.spare_index], 1)
        is_edge = torch.cat([is_edge, is_edge.new_zeros(batch.spare_index.shape[1])])
    return ends, is_edge


def _widened(z: Tensor) -> Tensor:
    return z.to(full_precision(z.dtype))
