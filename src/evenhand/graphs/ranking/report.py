"""The ranking figures of a run. Each is NaN where it is undefined."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from evenhand.graphs.graph import edge_keys, groups_of
from evenhand.graphs.non_edges import is_among, pair_ends, pair_keys
from evenhand.graphs.ranking.candidates import Block
from evenhand.graphs.ranking.metrics import exposure_gaps, list_recall, ndkl, same_group_share
from evenhand.graphs.ranking.pair_types import best_first, fair_order, pair_types
from evenhand.graphs.ranking.ranker import LIST_LENGTH, TOP_PAIRS, BestPairs, Ranker

# A metric's name, its value, and what to say if that is NaN.
Figures = Iterator[tuple[str, float | Tensor, str]]

TOO_FEW_PAIRS = f"fewer than {TOP_PAIRS:,} pairs to rank"
NO_GROUPS = "no listed pair has the groups that it needs"
TOO_LARGE = "the graph has more pairs than model.max_ranked_pairs"
LIST_FIGURES = ("top10/recall", "top10/same_group_share", "top10/exposure_gap")
ALL_PAIRS_FIGURES = (f"all_pairs/precision_at_{TOP_PAIRS}", f"all_pairs/ndkl_at_{TOP_PAIRS}")


def training_types(graph: Data) -> np.ndarray:
    """The type of each training edge."""
    edges = pair_ends(edge_keys(graph.edge_index, graph.num_nodes), graph.num_nodes)
    return pair_types(groups_of(graph)[edges].cpu().numpy())


def top_pairs(
    prefix: str,
    scores: Tensor,
    labels: Tensor,
    groups: Tensor,
    edge_types: np.ndarray,
    reranks: bool,
) -> Figures:
    """Of one list of pairs, with their ends' groups, [2, pairs]."""
    values, types = scores.double().cpu().numpy(), pair_types(groups.cpu().numpy())
    top = (fair_order(values, types, edge_types) if reranks else best_first(values))[:TOP_PAIRS]
    is_full = len(top) == TOP_PAIRS
    precision = labels.cpu().numpy()[top].mean() if is_full else np.nan
    yield f"{prefix}/precision_at_{TOP_PAIRS}", precision, TOO_FEW_PAIRS
    divergence = ndkl(types[top], edge_types) if is_full else np.nan
    yield f"{prefix}/ndkl_at_{TOP_PAIRS}", divergence, NO_GROUPS if is_full else TOO_FEW_PAIRS


def whole_graph(ranker: Ranker, test_edges: Tensor, most_pairs: int, reranks: bool) -> Figures:
    """Of each node's list, and of the best among all the open pairs."""
    size, groups, sources = ranker.graph.num_nodes, ranker.groups, ranker.sample(most_pairs)
    best, parts = BestPairs(groups, TOP_PAIRS, of_each_type=reranks), []
    for block in ranker.blocks(sources):
        parts.append(ranker.lists_of(block, LIST_LENGTH))
        if len(sources) == size:
            best.add(block)
    lists = Block.joined(parts)
    recall, same_group, exposure = LIST_FIGURES
    yield recall, list_recall(lists, test_edges, size), "no listed node has a test edge"
    yield same_group, same_group_share(lists, groups), NO_GROUPS
    gaps = exposure_gaps(lists, groups, ranker.open_pairs.targets_of(sources))
    yield exposure, gaps.abs().max(), NO_GROUPS
    if len(sources) < size:
        yield from undefined(ALL_PAIRS_FIGURES, TOO_LARGE)
        return
    labels = is_among(pair_keys(best.ends, size), edge_keys(test_edges, size))
    edge_types = training_types(ranker.graph)
    yield from top_pairs("all_pairs", best.scores, labels, groups[best.ends], edge_types, reranks)


def undefined(names: tuple[str, ...], why: str) -> Figures:
    return ((name, torch.nan, why) for name in names)
