"""The pairs that can be recommended, and blocks of their scores."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from scipy import sparse
from torch import Tensor

from evenhand.graphs.graph import edge_keys, neighbour_matrix
from evenhand.graphs.non_edges import is_among, pair_keys

BLOCK_VALUES, LEAST_BLOCK_ROWS = 2**20, 32
STRIDE = 64


class Block(NamedTuple):
    """Some nodes' candidates, on the CPU. One that is not open has a score of minus infinity."""

    sources: Tensor  # [sources]
    targets: Tensor  # [sources, candidates], or [1, candidates] if the sources share them
    scores: Tensor  # [sources, candidates]

    def best(self, k: int, by: Tensor | None = None) -> Block:
        """Each source's `k` best candidates in order, by their scores or by other values."""
        places = _top_columns(self.scores if by is None else by, min(k, self.scores.shape[1]))
        targets = self.targets.expand_as(self.scores)
        return Block(self.sources, targets.gather(1, places), self.scores.gather(1, places))

    def open_pairs(self, where: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The ends, [2, pairs], and the scores, row by row."""
        is_wanted = self.scores > -torch.inf if where is None else where
        rows, places = is_wanted.nonzero().T
        targets = self.targets.expand_as(self.scores)[rows, places]
        return torch.stack([self.sources[rows], targets]), self.scores[rows, places]

    @classmethod
    def joined(cls, blocks: list[Block]) -> Block:
        """Of blocks in which each source has candidates of its own."""
        return cls(*map(torch.cat, zip(*blocks, strict=True)))


class OpenPairs:
    """The pairs of two nodes that are no known links. With `node_type`, [nodes], only those of two
    types that some link joins."""

    def __init__(self, known: Tensor, num_nodes: int, node_type: Tensor | None = None) -> None:
        known = known.cpu()
        self.num_nodes, self.keys = num_nodes, edge_keys(known, num_nodes)
        self.closed = neighbour_matrix(known, num_nodes) + sparse.eye_array(num_nodes, format="csr")
        types = torch.zeros(num_nodes) if node_type is None else node_type.cpu()
        kinds, self.types = types.unique(return_inverse=True)
        self.can_join = torch.zeros(len(kinds), len(kinds), dtype=torch.bool)
        source, target = self.types[known[:, known[0] != known[1]]]
        self.can_join[source, target] = self.can_join[target, source] = True

    def contain(self, ends: Tensor) -> Tensor:
        """Whether each of these pairs, [2, pairs], is open."""
        is_known = is_among(pair_keys(ends, self.num_nodes), self.keys)
        return self.can_join[*self.types[ends]] & (ends[0] != ends[1]) & ~is_known

    def block(self, sources: Tensor, targets: Tensor, scores: Tensor) -> Block:
        """From the scores of all `sources` with all `targets`, which it overwrites."""
        scores = scores.cpu()
        scores[self.closed[sources.numpy()][:, targets.numpy()].nonzero()] = -torch.inf
        if not self.can_join.all():
            cannot_join = ~self.can_join[:, self.types[targets]]
            scores.masked_fill_(cannot_join[self.types[sources]], -torch.inf)
        return Block(sources, targets[None], scores)

    def targets_of(self, sources: Tensor) -> Tensor:
        """Whether each node is of a type that one of the sources can join."""
        return self.can_join[self.types[sources].unique()].any(0)[self.types]


def in_blocks(sources: Tensor, width: int) -> Iterator[Tensor]:
    """As many sources at a time as fit into a block with `width` values for each."""
    size, most = LEAST_BLOCK_ROWS, max(BLOCK_VALUES // width, LEAST_BLOCK_ROWS)
    while len(sources):
        yield sources[:size]
        # A search for the best pairs sorts the whole first block, and little of the later ones.
        sources, size = sources[size:], min(2 * size, most)


def _top_columns(values: Tensor, k: int) -> Tensor:
    """`topk`'s indices. The best values lie in the k runs of columns with the highest maxima, and
    finding maxima is several times faster than `topk`."""
    runs = values.shape[1] // STRIDE
    if runs < 4 * k:
        return values.topk(k).indices
    maxima = values[:, : runs * STRIDE].unflatten(1, (runs, STRIDE)).amax(2)
    columns = (maxima.topk(k).indices[..., None] * STRIDE + torch.arange(STRIDE)).flatten(1)
    rest = torch.arange(runs * STRIDE, values.shape[1]).expand(len(values), -1)
    columns = torch.cat([columns, rest], 1)
    return columns.gather(1, values.gather(1, columns).topk(k).indices)
