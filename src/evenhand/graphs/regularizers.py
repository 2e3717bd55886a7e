"""The three diversity terms of G-FAME++ (Liu et al. 2023)."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus
from torch_geometric.data import Data

from evenhand.graphs.layers import ExpertLayer
from evenhand.graphs.sparse import adjacency
from evenhand.graphs.terms import Outputs, Regularizers
from evenhand.ranges import Count, Positive, Weight

# Results of version 0.1.0 name `Regularizers` by this module.
__all__ = ["EmbeddingDiversity", "ExpertDiversity", "LayerDiversity", "Regularizers"]


@dataclass
class EmbeddingDiversity:
    """-mean_i log(sum over i's neighbours of e^(cos/t) / sum over all other nodes of e^(cos/t)).

    The mean is over a sample of `anchors`; on a large graph the lower sum is over `contrasts`.
    """

    log_name: ClassVar[str] = "embedding_diversity"
    weight: Weight = 1.0
    temperature: Positive = 1.0
    hops: Literal[1, 2] = 1
    anchors: Count = 256
    contrasts: Count = 1024

    def __call__(self, outputs: Outputs, batch: Data) -> Tensor:
        z = outputs[-1]
        graph = adjacency(batch.edge_index, len(z), z.dtype).matrix  # With a loop on every node.
        anchors = _sample(np.flatnonzero(np.diff(graph.indptr) > 1), self.anchors)
        if not len(anchors):
            return z.new_zeros(())
        contrasts = _sample(np.arange(len(z)), max(self.contrasts, 2))
        near = (graph[anchors] if self.hops == 1 else graph[anchors] @ graph).tocoo()
        is_other = anchors[near.row] != near.col
        owner = torch.as_tensor(near.row[is_other], device=z.device).long()
        parts = [anchors, near.col[is_other], contrasts]
        rows = normalize(z.index_select(0, torch.as_tensor(np.concatenate(parts), device=z.device)))
        own, neighbours, others = rows.split([len(part) for part in parts])
        own = own / self.temperature
        close = (own[owner] * neighbours).sum(1)
        # A logsumexp over each anchor's neighbours, shifted by their largest value.
        peak = close.new_empty(len(own))
        peak.scatter_reduce_(0, owner, close.detach(), "amax", include_self=False)
        upper = torch.zeros_like(peak).index_add(0, owner, (close - peak[owner]).exp()).log() + peak
        is_self = torch.as_tensor(anchors[:, None] == contrasts, device=z.device)
        lower = (own @ others.T).masked_fill_(is_self, -torch.inf).logsumexp(1)
        return self.weight * ((lower - upper).mean() + np.log(len(z) / len(contrasts)))


@dataclass
class LayerDiversity:
    """Over ordered pairs of layers a, b: mean |cos(a_i, b_i)| + mean softplus(a_i.m_i - a_i.b_i),
    where m_i is the mean of b over the other nodes."""

    log_name: ClassVar[str] = "layer_diversity"
    weight: Weight = 1.0

    def __call__(self, outputs: Outputs, batch: Data) -> Tensor:
        total = outputs[0].new_zeros(())
        for a, b in combinations(outputs, 2):
            own = (a * b).sum(1)
            total = total + 2 * (own.abs() / (a.norm(dim=1) * b.norm(dim=1)).clamp(min=1e-8)).mean()
            for first, second in ((a, b), (b, a)):
                others = (first @ second.sum(0) - own) / (len(own) - 1)
                total = total + softplus(others - own).mean()
        return self.weight * total


@dataclass
class ExpertDiversity:
    """Minus the least distance between two experts' unit-length weights, summed over layers."""

    log_name: ClassVar[str] = "expert_diversity"
    weight: Weight = 1.0

    def __call__(self, outputs: Outputs, batch: Data) -> Tensor:
        total = outputs[0].new_zeros(())
        layers = [layer for layer in outputs.layers if isinstance(layer, ExpertLayer)]
        for experts in (layer.experts.flatten(1) for layer in layers if layer.num_experts > 1):
            products = experts @ experts.T
            lengths = products.diagonal().sqrt()
            cosines = (products / lengths / lengths[:, None]).fill_diagonal_(-1)
            total = total - (2 - 2 * cosines.max()).clamp(min=1e-12).sqrt()
        return self.weight * total


def _sample(values: np.ndarray, count: int) -> np.ndarray:
    return values if len(values) <= count else values[torch.randperm(len(values))[:count].numpy()]
