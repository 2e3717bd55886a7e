"""How good and how fair a ranking of pairs is, and each node's list."""

import numpy as np
import torch
from torch import Tensor
from torch_geometric.metrics import LinkPredRecall

from evenhand.graphs.ranking.candidates import Block
from evenhand.graphs.ranking.pair_types import NO_TYPE, added_divergence

UNDEFINED = torch.tensor(torch.nan)


def hits_at(preds: Tensor, target: Tensor, k: int = 100) -> Tensor:
    """The share of the edges that score above the k-th best non-edge. NaN with fewer of those."""
    edges, non_edges = preds[target.bool()], preds[~target.bool()]
    if len(non_edges) < k:
        return UNDEFINED
    return (edges > non_edges.topk(k).values[-1]).double().mean().cpu()


def mean_reciprocal_rank(preds: Tensor, target: Tensor) -> Tensor:
    """Each edge is ranked against all the non-edges, and below half of those that tie with it."""
    edges, non_edges = preds[target.bool()], preds[~target.bool()].sort().values
    below = [torch.searchsorted(non_edges, edges, right=side) for side in (False, True)]
    return (1 + len(non_edges) - (below[0] + below[1]).double() / 2).reciprocal().mean().cpu()


def ndkl(types: np.ndarray, edge_types: np.ndarray) -> float:
    """The KL divergence of the types' shares in each prefix of a list from their shares among the
    edges, averaged with weights of 1 / log2(rank + 1). 0 is the edges' own mix at every rank.

    Both arguments come from `pair_types`. Pairs with no type are left out.
    """
    types, edge_types = types[types != NO_TYPE], edge_types[edge_types != NO_TYPE]
    if not (len(types) and len(edge_types)):
        return np.nan
    ranks = np.arange(1, len(types) + 1)
    sums = added_divergence(types, edge_types).cumsum()
    divergences = sums / ranks + np.log(len(edge_types) / ranks)
    return float(np.average(divergences.clip(0), weights=1 / np.log2(ranks + 1)))


def list_recall(lists: Block, edges: Tensor, num_nodes: int) -> Tensor:
    """The share of a node's edges that its list holds, averaged over the nodes that have any."""
    row_of = torch.full([num_nodes], -1).index_put_(
        [lists.sources], torch.arange(len(lists.sources))
    )
    source, target = torch.cat([edges, edges.flip(0)], 1).unique(dim=1)
    labels = torch.stack([row_of[source], target])[:, row_of[source] >= 0]
    if not labels.numel():
        return UNDEFINED
    recall = LinkPredRecall(k=lists.targets.shape[1])
    # An empty place holds the node itself, which is never right.
    recall.update(lists.targets.where(lists.scores.isfinite(), lists.sources[:, None]), labels)
    return recall.compute()


def same_group_share(lists: Block, groups: Tensor) -> Tensor:
    """The share of the places that go to the node's own group, where both groups are known."""
    source, target = groups[lists.open_pairs()[0]]
    return (source == target)[source.minimum(target) >= 0].double().mean()


def exposure_gaps(lists: Block, groups: Tensor, candidates: Tensor) -> Tensor:
    """Each group's share of the places, weighted by 1 / log2(rank + 1), less its share of the
    `candidates`, which marks the nodes that could be listed."""
    listed, size = groups[lists.targets], max(int(groups.max()) + 1, 1)
    counts = lists.scores.isfinite() & (listed >= 0)
    weights = 1 / torch.arange(2.0, 2 + listed.shape[1]).double().log2().expand_as(listed)
    exposure = listed[counts].bincount(weights[counts], minlength=size)
    members = groups[candidates & (groups >= 0)].bincount(minlength=size)
    return exposure / exposure.sum() - members / members.sum()
