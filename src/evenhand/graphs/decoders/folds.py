"""Masked targets: a fold of the training edges is described by the graph without that fold."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data

from evenhand.graphs.decoders.base import non_edges_of
from evenhand.graphs.decoders.pair_features import PairFeatures
from evenhand.graphs.graph import edge_keys
from evenhand.graphs.memo import memoized
from evenhand.graphs.non_edges import is_among, pair_ends, pair_keys
from evenhand.task import derive_seed

MOST_EDGES = 10_000
# Each step draws its non-edges from a stock, whose features are computed once.
STOCK_PER_EDGE, LEAST_STOCK = 8, 16_000


@dataclass
class Fold:
    keys: Tensor  # Of its edges, sorted.
    ends: Tensor  # [2, pairs]: its edges, then the stock of non-edges.
    features: Tensor  # [pairs, count]

    @classmethod
    def of(cls, graph: Data, number: int, count: int, seed: int) -> Fold:
        """One of `count` folds. It is made when it is first asked for."""

        def build() -> Fold:
            edges = edge_keys(graph.edge_index, graph.num_nodes)
            order = torch.randperm(len(edges), generator=torch.Generator().manual_seed(seed))
            # A graph can have fewer edges than there are folds.
            keys = edges[order[number % len(edges) :: count][:MOST_EDGES]].sort().values
            generator = torch.Generator(edges.device).manual_seed(derive_seed(seed, number))
            size = max(STOCK_PER_EDGE * len(keys), LEAST_STOCK)
            stock = non_edges_of(graph).sample(size, generator)
            ends = pair_ends(torch.cat([keys, stock]), graph.num_nodes)
            return cls(keys, ends, PairFeatures(without(graph, keys))(ends).to(edges.device))

        return memoized(f"fold {number}", [graph.edge_index, graph.x], build, (count, seed))

    def pairs_in(self, graph: Data, rows: Tensor) -> Data:
        """The graph without the fold's edges, and with these rows as the pairs to score."""
        masked = without(graph, self.keys)
        masked.edge_label_index, masked.pair_features = self.ends[:, rows], self.features[rows]
        masked.edge_label = (rows < len(self.keys)).float()
        return masked


def without(graph: Data, keys: Tensor) -> Data:
    """The graph less the edges with these sorted keys."""
    rest = copy.copy(graph)
    is_masked = is_among(pair_keys(graph.edge_index, graph.num_nodes), keys)
    rest.edge_index = graph.edge_index[:, ~is_masked]
    return rest
