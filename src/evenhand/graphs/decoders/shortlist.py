"""The few candidates of each node that are worth a costly score."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
lazy from sklearn.cluster import MiniBatchKMeans

from evenhand.graphs.decoders.pair_features import PairFeatures
from evenhand.graphs.ranking.candidates import Block, OpenPairs, in_blocks

POPULARITY = 0.2  # The power of a candidate's degree that its likeness is multiplied by.
POOL_NODES, CELL_NODES = 20_000, 1000
BATCH_PAIRS = 2**16


def shortlists(
    features: PairFeatures, sources: Tensor, open_pairs: OpenPairs, length: int
) -> Iterator[Block]:
    """For each source, up to half of `length` nodes that walks of three steps reach most often,
    and then those that are most like it. The blocks' scores only mark which places are filled."""
    structure, vectors = features.structure, features.likeness()
    popularity = (structure.degrees + 1) ** POPULARITY
    for members, pool in _cells(vectors, sources, open_pairs):
        candidates = vectors[pool] * popularity[pool, None]
        place_in_pool = torch.full([len(vectors)], -1).index_put_([pool], torch.arange(len(pool)))
        for batch in members.split(BATCH_PAIRS // length + 1):
            parts = []
            for some in in_blocks(batch, len(pool)):
                walks = structure.step_to_non_hubs[some.numpy()] @ structure.two_steps
                rows, ranks, reached = _most_reached(walks, some, open_pairs, length // 2)
                likeness, places = (vectors[some] @ candidates.T).float(), place_in_pool[reached]
                likeness[rows[places >= 0], places[places >= 0]] = -torch.inf
                block = open_pairs.block(some, pool, likeness).best(length)
                # The reached nodes take the places of the least alike.
                block.targets[rows, -1 - ranks], block.scores[rows, -1 - ranks] = reached, 0
                parts.append(block)
            yield Block.joined(parts)


def _most_reached(
    walks: csr_array, sources: Tensor, open_pairs: OpenPairs, count: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The row, the rank within it and the column of each row's highest open entries."""
    entries = walks.tocoo()
    rows, columns = (torch.from_numpy(each).long() for each in (entries.row, entries.col))
    is_open = open_pairs.contain(torch.stack([sources[rows], columns]))
    rows, columns = rows[is_open], columns[is_open]
    # The entries are at most 1, so that one sort orders by row, and then by value.
    order = torch.from_numpy(np.argsort(2.0 * rows.numpy() - entries.data[is_open.numpy()]))
    ranks = torch.arange(len(rows)) - torch.searchsorted(rows, rows)
    is_high = ranks < count
    return rows[is_high], ranks[is_high], columns[order][is_high]


def _cells(
    vectors: Tensor, sources: Tensor, open_pairs: OpenPairs
) -> Iterator[tuple[Tensor, Tensor]]:
    """Sources that are alike, and the nodes to search for them. A large graph is clustered and
    only the nodes near a cluster are searched, so that the time grows with the nodes' number."""
    if len(vectors) <= POOL_NODES:
        yield sources, torch.arange(len(vectors))
        return
    kmeans = MiniBatchKMeans(len(vectors) // CELL_NODES, init="random", n_init=1, random_state=0)
    kmeans.set_params(batch_size=4096, max_iter=3).fit(vectors.numpy())
    centres, clusters = torch.from_numpy(kmeans.cluster_centers_), torch.from_numpy(kmeans.labels_)
    cells = clusters[sources] * len(open_pairs.can_join) + open_pairs.types[sources]
    for cell in cells.unique():
        members = sources[cells == cell]
        nearness = vectors @ centres[clusters[members[0]]]
        nearness[~open_pairs.targets_of(members)] = -torch.inf
        yield members, nearness.topk(POOL_NODES, sorted=False).indices
