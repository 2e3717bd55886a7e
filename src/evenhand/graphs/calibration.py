"""What a post-processing has learned from the validation pairs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.graphs.decoders import Decoder
from evenhand.graphs.graph import groups_of
from evenhand.graphs.postprocess import GroupThresholds, Postprocess
from evenhand.graphs.sparse import full_precision
from evenhand.graphs.thresholds import Thresholds
from evenhand.specs import to_spec
from evenhand.subspace import Eraser

CROSS_FITS = 5


class Embedded(NamedTuple):
    graph: Data
    z: Tensor


@dataclass
class Calibration:
    """An eraser for the embeddings, thresholds for the scores, and the groups' bonuses in the
    nodes' lists. By default it changes nothing.

    `postprocess` is the spec of what it was fitted for, or None if that is still to do. Each of
    `cross_fitted` was fitted without one part of the validation pairs.
    """

    eraser: Eraser | None = None
    thresholds: Thresholds = field(default_factory=lambda: Thresholds(0.0, 0.0, 0.0))
    postprocess: dict[str, Any] | None = None
    cross_fitted: list[Thresholds] = field(default_factory=list)
    bonuses: list[float] | None = None

    @classmethod
    def fit(
        cls,
        postprocess: Postprocess,
        decoder: Decoder,
        batches: Sequence[Embedded],
        more_edges: Iterable[Embedded] = (),
    ) -> Calibration:
        """From validation batches. `more_edges` has others that the model has not seen."""
        groups = torch.cat([groups_of(batch.graph) for batch in batches])
        postprocess.check(groups)
        all_nodes = batches[0].z if len(batches) == 1 else torch.cat([z for _, z in batches])
        eraser = postprocess.eraser(_widened(all_nodes), groups)
        calibration = cls(eraser, postprocess=to_spec(postprocess))
        parts = []
        for graph, z in chain(batches, more_edges):
            for ends, is_edge in _calibration_pairs(graph):
                scores = decoder(calibration.embeddings(z), graph, ends)
                parts.append((scores, is_edge, groups_of(graph)[ends], _part_of(ends)))
        *pairs, part = (torch.cat(each, -1).cpu().numpy() for each in zip(*parts, strict=True))
        calibration.thresholds = postprocess.thresholds(*pairs)
        if isinstance(postprocess, GroupThresholds):
            for left_out in range(CROSS_FITS):
                others = [values[..., part != left_out] for values in pairs]
                calibration.cross_fitted.append(_thresholds_of_few(postprocess, *others))
        return calibration

    def embeddings(self, z: Tensor) -> Tensor:
        return self.eraser(_widened(z)) if self.eraser else _widened(z)

    def margins(self, scores: Tensor, ends: Tensor, groups: Tensor, is_fitted: bool) -> Tensor:
        """Each pair's score less its threshold. With `is_fitted`, these are validation's pairs,
        and each gets thresholds that it had no part in."""
        of_ends = groups[ends].cpu().numpy()
        thresholds = self.thresholds.of_pairs(of_ends)
        if is_fitted and self.cross_fitted:
            choices = [each.of_pairs(of_ends) for each in self.cross_fitted]
            thresholds = np.choose(_part_of(ends).cpu().numpy(), choices)
        return (scores.double() - torch.from_numpy(thresholds).to(scores.device)).to(scores.dtype)

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Calibration:
        parts: dict[str, Any] = {
            "eraser": state["eraser"] and Eraser(**state["eraser"]),
            "thresholds": Thresholds(**state["thresholds"]),
            "cross_fitted": [Thresholds(**each) for each in state.get("cross_fitted", [])],
        }
        return cls(**state | parts)


def labelled_pairs(batch: Data) -> tuple[Tensor, Tensor]:
    """A batch's pairs, [2, pairs], and whether each is an edge."""
    if "edge_label_index" not in batch or "edge_label" not in batch:
        raise InputError("a batch to score needs edge_label_index and edge_label")
    return batch.edge_label_index, batch.edge_label > 0


def labelled_edges(batch: Data) -> Tensor:
    ends, is_edge = labelled_pairs(batch)
    return ends[:, is_edge]


def _calibration_pairs(batch: Data) -> list[tuple[Tensor, Tensor]]:
    """The labelled pairs, and then the spare non-edges."""
    pairs, spare = [labelled_pairs(batch)], batch.get("spare_index")
    if spare is not None and spare.numel():
        pairs.append((spare, spare.new_zeros(spare.shape[1], dtype=torch.bool)))
    return pairs


def _thresholds_of_few(postprocess: Postprocess, *pairs: np.ndarray) -> Thresholds:
    """On a tiny graph, a part can lack a kind of pair. It then gets one threshold."""
    with suppress(InputError):
        return postprocess.thresholds(*pairs)
    return Postprocess().thresholds(*pairs)


def _part_of(ends: Tensor) -> Tensor:
    """The same in either direction, and unrelated to any pattern in the nodes' numbers."""
    return (ends[0] * ends[1] + 40503 * ends.sum(0)) % 65521 % CROSS_FITS


def _widened(z: Tensor) -> Tensor:
    return z.to(full_precision(z.dtype))
