"""Draw pairs of nodes that are no edges, but could be."""

import torch
from torch import Tensor

from evenhand.errors import InputError


def pair_keys(ends: Tensor, num_nodes: int) -> Tensor:
    """One number for each unordered pair."""
    return ends[0].minimum(ends[1]) * num_nodes + ends[0].maximum(ends[1])


def pair_ends(keys: Tensor, num_nodes: int) -> Tensor:
    return torch.stack([keys // num_nodes, keys % num_nodes])


def is_among(keys: Tensor, sorted_keys: Tensor) -> Tensor:
    """Several times faster than `torch.isin`."""
    if not len(sorted_keys):
        return torch.zeros_like(keys, dtype=torch.bool)
    places = torch.searchsorted(sorted_keys, keys).clamp(max=len(sorted_keys) - 1)
    return sorted_keys[places] == keys


class NonEdges:
    """The pairs of two nodes whose keys are not among the sorted `edge_keys`.

    With `node_type`, [nodes], a pair's two types are those of some edge, and are drawn as often
    as the edges have them. Otherwise a model would score well by telling users from items.
    `count` is how many such pairs there are.
    """

    def __init__(self, edge_keys: Tensor, num_nodes: int, node_type: Tensor | None = None) -> None:
        self.edge_keys, self.num_nodes, self.is_typed = edge_keys, num_nodes, node_type is not None
        pairs = num_nodes * (num_nodes - 1) // 2
        if node_type is not None:
            _, types, self.sizes = node_type.unique(return_inverse=True, return_counts=True)
            self.members, self.starts = types.argsort(), self.sizes.cumsum(0) - self.sizes
            self.edge_types = types[pair_ends(edge_keys, num_nodes)]
            kinds = len(self.sizes)
            first, second = pair_ends(pair_keys(self.edge_types, kinds).unique(), kinds)
            is_same, size = (first == second).long(), self.sizes
            pairs = int((size[first] * (size[second] - is_same) // (1 + is_same)).sum())
        self.count = pairs - len(edge_keys)

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """The keys of `count` of them, which may repeat."""
        edge_keys = self.edge_keys
        if not (len(edge_keys) and self.count):
            raise InputError("the graph needs both an edge and a non-edge")
        found = edge_keys.new_empty(0)
        while len(found) < count:
            ends = self._draw(count - len(found) + 64, generator)
            keys = pair_keys(ends, self.num_nodes)[ends[0] != ends[1]]
            found = torch.cat([found, keys[~is_among(keys, edge_keys)]])
        return found[:count]

    def _draw(self, count: int, generator: torch.Generator | None) -> Tensor:
        def below(limit: int, *shape: int) -> Tensor:
            return torch.randint(limit, shape, generator=generator, device=self.edge_keys.device)

        if not self.is_typed:
            return below(self.num_nodes, 2, count)
        types = self.edge_types[:, below(len(self.edge_keys), count)]
        return self.members[self.starts[types] + below(2**62, 2, count) % self.sizes[types]]
