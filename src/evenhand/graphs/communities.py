"""A generated graph with a planted preference for one's own group."""

from typing import Annotated

import torch
from pydantic import Field

from evenhand.graphs.data import GraphData, fixed_randomness, numbered_graph
from evenhand.graphs.graph import Graph
from evenhand.graphs.non_edges import pair_ends, pair_keys
from evenhand.ranges import Count, Fraction
from evenhand.task import configurable

CIRCLE_SIZE = 100
STRAY_SHARE = 0.1


@configurable
class Communities(GraphData):
    """Nodes link mostly within circles that cut across the groups. About `homophily` of the edges
    join two nodes of one group. The features hint at both circle and group.

    Args:
        degree: The mean number of edges at a node.
    """

    num_nodes: Annotated[int, Field(ge=CIRCLE_SIZE)] = 2000
    num_groups: Annotated[int, Field(ge=2, le=20)] = 3
    num_features: Count = 64
    degree: Count = 10
    homophily: Fraction = 0.75

    def read(self) -> Graph:
        with fixed_randomness():  # The graph is the same for every seed; its split is not.
            return self._generate()

    def _generate(self) -> Graph:
        nodes, wanted = torch.arange(self.num_nodes), self.num_nodes * self.degree // 2
        circle_size = CIRCLE_SIZE // self.num_groups * self.num_groups
        circles, groups = nodes // circle_size, nodes % self.num_groups
        count = wanted * 3 // 2  # Spares, since some edges are drawn twice.
        source = torch.randint(self.num_nodes, (count,))
        circle = circles[source].where(torch.rand(count) > STRAY_SHARE, circles[source.roll(1)])
        shift = torch.randint(1, self.num_groups, (count,)) * (torch.rand(count) >= self.homophily)
        place = torch.randint(circle_size // self.num_groups, (count,)) * self.num_groups
        target = circle * circle_size + place + (groups[source] + shift) % self.num_groups
        is_valid = (target < self.num_nodes) & (target != source)
        keys = pair_keys(torch.stack([source, target])[:, is_valid], self.num_nodes).unique()
        edges = pair_ends(keys[torch.randperm(len(keys))[:wanted]], self.num_nodes)
        features = torch.randn(self.num_nodes, self.num_features).mul_(3)
        for membership in (circles, groups):
            features += torch.randn(int(membership.max()) + 1, self.num_features)[membership]
        same_group = float((groups[edges[0]] == groups[edges[1]]).float().mean())
        self.report["edges"] = {"generated": True, "same_group_share": round(same_group, 3)}
        # Real graphs do not come sorted by community.
        order = torch.randperm(self.num_nodes)
        return numbered_graph(features[order] / 3, groups[order], order.argsort()[edges])
