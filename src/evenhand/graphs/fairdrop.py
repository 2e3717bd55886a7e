"""FairDrop (Spinelli et al. 2021): train on a graph with fewer edges within groups."""

import torch
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from evenhand.graphs.graph import edge_keys
from evenhand.graphs.memo import memoized
from evenhand.graphs.non_edges import pair_ends, pair_keys


class FairDrop(BaseTransform):
    """Keeps an edge across groups with probability 1/2 + delta, and one within with 1/2 - delta.

    There is one draw for both directions of an edge. Self-loops stay, and `edge_attr` and
    `edge_weight` follow the edges.

    Args:
        delta: From 0, which drops edges evenly, to 0.5, which drops all those within a group.
        groups: The name of the node attribute, [nodes]. An edge with a negative group at one end
            is kept with probability 1/2.
        generator: A generator on the CPU; by default the global one.
    """

    def __init__(
        self, delta: float, groups: str = "groups", generator: torch.Generator | None = None
    ) -> None:
        if not 0 <= delta <= 0.5:
            raise ValueError(f"delta should be from 0 to 0.5, not {delta}")
        self.delta, self.groups, self.generator = delta, groups, generator

    def forward(self, data: Data) -> Data:
        if self.groups not in data:
            raise ValueError(f"FairDrop needs the node attribute `{self.groups}`")
        edge_index, num_nodes = data.edge_index, data.num_nodes
        keys = edge_keys(edge_index, num_nodes)
        if not len(keys):
            return data
        source, target = data[self.groups][pair_ends(keys, num_nodes)]
        is_known = source.minimum(target) >= 0
        lean = torch.where(source == target, -self.delta, self.delta) * is_known
        draws = torch.rand(len(keys), generator=self.generator).to(keys.device)
        is_kept = draws < 0.5 + lean
        is_kept[(draws - lean).argmin()] = True  # A loss needs one edge.

        def find_keys() -> torch.Tensor:
            places = torch.searchsorted(keys, pair_keys(edge_index, num_nodes))
            return places.clamp(max=len(keys) - 1)

        mask = is_kept[memoized("places", [edge_index], find_keys, num_nodes)]
        mask |= edge_index[0] == edge_index[1]
        data.edge_index = edge_index[:, mask]
        for name in ("edge_attr", "edge_weight"):
            if name in data:
                data[name] = data[name][mask]
        return data

    def __repr__(self) -> str:
        return f"FairDrop({self.delta})"
