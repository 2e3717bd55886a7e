"""Scores that count a pair's common neighbours."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from evenhand.graphs.decoders.base import Decoder
from evenhand.graphs.decoders.products import row_products
from evenhand.graphs.graph import neighbour_matrix
from evenhand.graphs.ranking.candidates import Block, OpenPairs, in_blocks


class CommonNeighbours(Decoder):
    """The sum, over a pair's common neighbours, of a `weight` of their degrees."""

    def __init__(self, weight: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, z: Tensor, graph: Data, ends: Tensor) -> Tensor:
        links = neighbour_matrix(graph.edge_index, graph.num_nodes)
        weighted = (links * self.weight(links.sum(1))).tocsr()
        return row_products(weighted, links, ends.cpu()).to(z.device)

    def blocks(
        self, z: Tensor, graph: Data, sources: Tensor, open_pairs: OpenPairs, k: int
    ) -> Iterator[Block]:
        links = neighbour_matrix(graph.edge_index, graph.num_nodes)
        # Most scores are 0, and the nodes' order should not decide among those.
        nodes = torch.randperm(graph.num_nodes, generator=torch.Generator().manual_seed(0))
        onward = (links * self.weight(links.sum(1))[:, None]).tocsr()[:, nodes.numpy()]
        for some in in_blocks(sources, graph.num_nodes):
            scores = (links[some.numpy()] @ onward).toarray()
            yield open_pairs.block(some, nodes, torch.from_numpy(scores))


def adamic_adar_weight(degrees: np.ndarray) -> np.ndarray:
    return 1 / np.log(degrees.clip(2))


def resource_allocation_weight(degrees: np.ndarray) -> np.ndarray:
    return 1 / degrees.clip(1)
