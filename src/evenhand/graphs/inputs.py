"""A layer's input: dense or sparse, with the column statistics that GraphNorm needs."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch_geometric.data import Data

from evenhand.graphs.memo import memoized
from evenhand.graphs.sparse import SparseMatrix, from_scipy, full_precision, to_scipy

SPARSE_BELOW = 0.2  # The share of non-zero features under which the sparse product is faster.


class Statistics(NamedTuple):
    mean: Tensor
    variance: Tensor


def node_features(
    graph: Data, dtype: torch.dtype, dense: bool = False, length: float | None = None
) -> Tensor:
    """The graph's `x`, sparse if it is mostly zeros. With none, each node gets one of its own.

    With `length`, one factor scales all features so that this is the rows' root mean square length.
    """
    x = graph.x

    def convert() -> Tensor | None:
        if x is None:
            # A node that was added after the training has no weights of its own.
            trained = graph.get("num_trained_nodes", graph.num_nodes)
            identity = from_scipy(sparse.eye_array(graph.num_nodes, trained, format="csr"))
            return identity.to(graph.edge_index.device, dtype)
        converted = x.to(dtype)
        if length and (norm := converted.norm()):
            converted = converted * (length * len(x) ** 0.5 / norm)
        if dense:
            converted = converted.to_dense()
        elif x.layout == torch.strided and x.count_nonzero() <= SPARSE_BELOW * x.numel():
            converted = converted.to_sparse()
        return None if converted is x else converted

    owner = graph.edge_index if x is None else x
    features = memoized("features", [owner], convert, (dtype, dense, length, graph.num_nodes))
    return x if features is None else features


def as_operand(x: Tensor) -> Tensor | SparseMatrix:
    """What multiplies a weight matrix fastest."""
    if x.layout == torch.strided or x.requires_grad:
        return x.to_dense()
    dtype = full_precision(x.dtype)
    return memoized("operand", [x], lambda: SparseMatrix(to_scipy(x.to(dtype)), dtype, x.device))


def column_statistics(x: Tensor) -> Statistics:
    def compute() -> Statistics:
        values = as_operand(x)
        if isinstance(values, Tensor):
            mean = values.mean(0)
            return Statistics(mean, (values - mean).square().mean(0))
        moments = np.stack([values.matrix.mean(0), values.matrix.power(2).mean(0)])
        mean, squares = torch.as_tensor(moments).to(x.device, values.dtype)
        return Statistics(mean, (squares - mean.square()).clamp(min=0))

    return memoized("statistics", [x], compute)
