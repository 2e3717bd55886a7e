"""Ranked lists from a model's scores: each node's best candidates, and the graph's best pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from evenhand.graphs.decoders import Decoder
from evenhand.graphs.graph import groups_of
from evenhand.graphs.kinds import ABSENT
from evenhand.graphs.non_edges import pair_keys
from evenhand.graphs.ranking.candidates import Block, OpenPairs
from evenhand.graphs.ranking.pair_types import best_first, pair_types, ranks_within
from evenhand.graphs.thresholds import Thresholds

LIST_LENGTH, TOP_PAIRS = 10, 1000
MOST_PAIRS = 500_000_000


@dataclass
class Ranker:
    """Scores the pairs of a graph that are not among the `known` links, less their thresholds.

    `bonuses`, if given, has a value for each group, which its members gain in the nodes' lists.
    """

    decoder: Decoder
    z: Tensor
    graph: Data
    known: Tensor
    thresholds: Thresholds
    bonuses: list[float] | None = None

    def __post_init__(self) -> None:
        self.groups = groups_of(self.graph).cpu()
        self.open_pairs = OpenPairs(self.known, self.graph.num_nodes, self.graph.get("node_type"))

    def blocks(self, sources: Tensor, k: int = LIST_LENGTH) -> Iterator[Block]:
        table = torch.from_numpy(self.thresholds.of_pairs(every_two_groups(self.groups)))
        is_even = (table == self.thresholds.common).all()
        for block in self.decoder.blocks(self.z, self.graph, sources, self.open_pairs, k):
            of_pairs = self.thresholds.common if is_even else look_up(table, block, self.groups)
            block.scores.sub_(of_pairs)
            yield block

    def lists_of(self, block: Block, k: int) -> Block:
        return block.best(k, with_bonuses(block, self.groups, self.bonuses))

    def lists(self, sources: Tensor, k: int) -> Block:
        """Each source's `k` best candidates. The sources can come in another order."""
        return Block.joined([self.lists_of(block, k) for block in self.blocks(sources, k)])

    def sample(self, most_pairs: int) -> Tensor:
        """All the nodes, or as many as have that many pairs."""
        size = self.graph.num_nodes
        order = torch.randperm(size, generator=torch.Generator().manual_seed(0))
        return order[: max(most_pairs // size, 1)].sort().values


class BestPairs:
    """Keeps the `count` best pairs of the blocks that it is given, or so many of each type."""

    def __init__(self, groups: Tensor, count: int, of_each_type: bool) -> None:
        self.groups, self.count, self.of_each_type = groups, count, of_each_type
        self.ends, self.scores = torch.empty(2, 0, dtype=torch.long), torch.empty(0)
        self.strata = self._strata(every_two_groups(groups))
        # What a pair has to beat, for each stratum that is full.
        self.floors = np.full(self.strata.max() + 1, -np.inf)

    def add(self, block: Block) -> None:
        table = torch.from_numpy(self.floors[self.strata])
        floors = look_up(table, block, self.groups) if self.of_each_type else float(table[0, 0])
        if not self.of_each_type and block.scores.max() <= floors:
            return
        new_ends, new_scores = block.open_pairs(block.scores > floors)
        ends, scores = torch.cat([self.ends, new_ends], 1), torch.cat([self.scores, new_scores])
        # A pair can come from both of its ends.
        _, distinct = np.unique(pair_keys(ends, len(self.groups)).numpy(), return_index=True)
        order = distinct[best_first(scores.numpy()[distinct])]
        strata = self._strata(self.groups[ends[:, order]].numpy())
        ranks = ranks_within(strata)
        is_last = ranks == self.count - 1
        self.floors[strata[is_last]] = scores.numpy()[order[is_last]]
        kept = order[ranks < self.count]
        self.ends, self.scores = ends[:, kept], scores[kept]

    def _strata(self, groups: np.ndarray) -> np.ndarray:
        return pair_types(groups) * self.of_each_type


def every_two_groups(groups: Tensor) -> np.ndarray:
    """[2, n, n]: the groups, from ABSENT on, that a table for `look_up` has values for."""
    values = np.arange(ABSENT, int(groups.max()) + 1)
    return np.stack(np.meshgrid(values, values, indexing="ij"))


def look_up(table: Tensor, block: Block, groups: Tensor) -> Tensor:
    """A table's value for each pair of a block, by its two ends' groups."""
    rows = table.to(block.scores.dtype)[groups[block.sources] - ABSENT]
    return rows.gather(1, (groups[block.targets] - ABSENT).expand_as(block.scores))


def with_bonuses(block: Block, groups: Tensor, bonuses: Iterable[float] | None) -> Tensor:
    if bonuses is None:
        return block.scores
    # The negative groups take the zeros at the end.
    return block.scores + block.scores.new_tensor([*bonuses, 0, 0])[groups[block.targets]]
