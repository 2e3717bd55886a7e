"""What a decoder is, and the dot product."""

import copy
import functools
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import Data

from evenhand.graphs.graph import edge_keys
from evenhand.graphs.memo import memoized
from evenhand.graphs.non_edges import NonEdges, is_among, pair_ends, pair_keys
from evenhand.graphs.ranking.candidates import Block, OpenPairs, in_blocks
from evenhand.graphs.sparse import pair_scores


class Decoder(nn.Module):
    """A subclass needs only `forward`. Its weights are trained with the encoder's."""

    ranks_every_pair = True  # If not, `blocks` scores a shortlist of each node's candidates.

    def build(self, width: int, num_features: int, seed: int) -> None:
        """Make the layers, for embeddings of this width."""

    def forward(self, z: Tensor, graph: Data, ends: Tensor) -> Tensor:
        """The logit of each pair in `ends`, [2, pairs], from the embeddings, [nodes, width]."""
        raise NotImplementedError

    def blocks(
        self, z: Tensor, graph: Data, sources: Tensor, open_pairs: OpenPairs, k: int
    ) -> Iterator[Block]:
        """The scores of the sources' candidates for a list of `k`. Here every node is one."""
        nodes = torch.arange(graph.num_nodes)
        for some in in_blocks(sources, graph.num_nodes):
            ends = torch.cartesian_prod(some, nodes).T.to(z.device)
            scores = torch.cat([self(z, graph, chunk) for chunk in ends.split(2**16, 1)])
            yield open_pairs.block(some, nodes, scores.view(len(some), -1).float())

    def masked(self, batch: Data, graph: Data, step: int) -> Data:
        """A copy of `graph`, which is what FairDrop has left of `batch`, to pass messages over."""
        return copy.copy(graph)

    def add_targets(self, batch: Data, graph: Data) -> None:
        """Give the masked graph the step's `edge_label_index` and `edge_label`: its edges, then as
        many fresh non-edges. An edge of the batch that it has lost is not predicted."""
        size = batch.num_nodes
        known, edges = edge_keys(batch.edge_index, size), edge_keys(graph.edge_index, size)
        if "edge_label_index" in batch:
            asked = pair_keys(batch.edge_label_index, size)
            asked = asked[batch.edge_label > 0] if "edge_label" in batch else asked
            edges = asked[is_among(asked, edges) | ~is_among(asked, known)]
        keys = torch.cat([edges, non_edges_of(batch).sample(len(edges))])
        graph.edge_label_index = pair_ends(keys, size)
        graph.edge_label = (torch.arange(len(keys), device=keys.device) < len(edges)).float()

    def losses(self, z: Tensor, graph: Data) -> dict[str, Tensor]:
        """The terms of the loss on the step's targets, by name."""
        scores = self(z, graph, graph.edge_label_index)
        return {"link": binary_cross_entropy_with_logits(scores, graph.edge_label.to(scores.dtype))}

    def optimizer_groups(self) -> list[dict]:
        """Its parameters, with any of Adam's settings that are not the encoder's."""
        return [{"params": list(self.parameters())}]

    def unseen_edges(self, graph: Data) -> Iterator[Data]:
        """Graphs that each lack some training edges that no encoder has been fitted to. Those are
        their `edge_label_index`, and can be scored as if they were held out."""
        yield from ()


class Dot(Decoder):
    """z_u . z_v"""

    def forward(self, z: Tensor, graph: Data, ends: Tensor) -> Tensor:
        return pair_scores(z, ends)

    def blocks(
        self, z: Tensor, graph: Data, sources: Tensor, open_pairs: OpenPairs, k: int
    ) -> Iterator[Block]:
        nodes = torch.arange(len(z))
        for some in in_blocks(sources, len(z)):
            with torch.autocast(z.device.type, enabled=False):  # Half precision would tie scores.
                scores = z[some] @ z.T
            yield open_pairs.block(some, nodes, scores)


def non_edges_of(graph: Data) -> NonEdges:
    size, node_type = graph.num_nodes, graph.get("node_type")
    build = functools.partial(NonEdges, edge_keys(graph.edge_index, size), size, node_type)
    return memoized("non-edges", [graph.edge_index, node_type], build, size)
