"""Embeddings with no training: features spread over the graph."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data

from evenhand.graphs.memo import memoized
from evenhand.graphs.sparse import SparseMatrix, adjacency, to_array

MAX_VALUES = 2**28
MAX_WIDTH, PROJECTED_WIDTH = 4096, 1024


def smoothed(graph: Data, hops: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Centred TF-IDF features, summed over 0 to `hops` hops, at unit length: [nodes, width]."""

    def build() -> Tensor:
        x = None if graph.x is None else to_array(graph.x.float())
        return _smooth(x, adjacency(graph.edge_index, graph.num_nodes, dtype), hops)

    return memoized("smoothed", [graph.edge_index, graph.x], build, (hops, dtype))


def _smooth(
    features: np.ndarray | sparse.csr_array | None, graph: SparseMatrix, hops: int
) -> Tensor:
    hop = centred_tf_idf(features, graph.shape[0]).to(graph.device, graph.dtype)
    total = hop.clone()
    for _ in range(hops):
        hop = graph @ hop
        total += hop
    return normalize(total, out=total)


def centred_tf_idf(features: np.ndarray | sparse.csr_array | None, num_nodes: int) -> Tensor:
    rows = _tf_idf(features, num_nodes)
    return rows.sub_(rows.mean(0))


def _tf_idf(features: np.ndarray | sparse.csr_array | None, num_nodes: int) -> Tensor:
    """Unit rows. Very wide features, or none, are replaced by a random projection."""
    affordable = max(MAX_VALUES // num_nodes, 64)
    width, generator = min(affordable, PROJECTED_WIDTH), torch.Generator().manual_seed(0)
    if features is None:
        return normalize(torch.randn(num_nodes, width, generator=generator))
    rarity = np.log((1 + num_nodes) / (1 + (features != 0).sum(0))) + 1
    weighted = features * rarity.astype("float32")
    if features.shape[1] > min(affordable, MAX_WIDTH):
        weighted = weighted @ torch.randn(features.shape[1], width, generator=generator).numpy()
    return normalize(torch.as_tensor(weighted.toarray() if sparse.issparse(weighted) else weighted))
