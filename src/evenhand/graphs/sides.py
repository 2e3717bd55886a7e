"""Graphs with kinds of node, such as users and items, where not every pair could be an edge."""

import torch
from torch import Tensor

from evenhand.files.categories import categories
from evenhand.files.tables import Table
from evenhand.graphs.kinds import UNKNOWN

SAMPLE_ROWS = 50
FEWEST_EDGES = 25  # With fewer, some column would split them all by chance.


def splits_every_edge(kinds: Tensor, edges: Tensor) -> bool:
    """Whether each edge joins the kinds 0 and 1. Self-loops do not count."""
    ends = kinds[edges[:, edges[0] != edges[1]]]
    is_split = (ends[0] == 1 - ends[1]) & (ends.amin(0) == 0)
    return len(is_split) >= FEWEST_EDGES and bool(is_split.all())


def column_of_sides(nodes: Table, edges: Tensor) -> str | None:
    """The first column of the node table whose two values the edges always join."""
    sample = edges[:, edges[0] != edges[1]][:, :SAMPLE_ROWS].numpy()
    for column in nodes.frame.columns:
        source, target = (nodes.frame[column].gather(ends) for ends in sample)
        if source.dtype.is_nested() or source.n_unique() > 4 or source.eq_missing(target).any():
            continue
        codes, names = categories(nodes.text(column))
        if len(names) == 2 and splits_every_edge(torch.tensor(codes), edges):
            return column
    return None


def evident_sides(groups: Tensor, edges: Tensor) -> tuple[str, Tensor] | None:
    """What shows two sides in a graph that does not name them, and each node's side."""
    has_no_group = (groups == UNKNOWN).long()
    if splits_every_edge(has_no_group, edges):
        return "only one end of each edge has a sensitive value", has_no_group
    by_column = torch.full_like(groups, UNKNOWN)
    by_column[edges[0]], by_column[edges[1]] = 0, 1
    # A graph with no cycles, such as a set of stars, can look so without having sides.
    has_cycles = edges.shape[1] > (by_column != UNKNOWN).sum()
    if has_cycles and not by_column[edges[0]].any():
        return "no node is both a source and a target", by_column
    return None
