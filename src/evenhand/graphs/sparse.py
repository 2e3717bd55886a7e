"""The two products that a step spends its time in, with their gradients."""

import functools
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from evenhand.graphs.memo import memoized

# Values gathered at once: few enough to stay in the processor's cache.
CHUNK_VALUES = 2**19


class SparseMatrix:
    """A constant matrix in CSR form, with its transpose kept for the backward pass."""

    def __init__(self, matrix: sparse.csr_array, dtype: torch.dtype, device: torch.device) -> None:
        self.matrix, self.shape, self.dtype, self.device = matrix, matrix.shape, dtype, device
        self.rows = self._bags(matrix)

    @functools.cached_property
    def columns(self) -> dict[str, Any]:
        return self._bags(self.matrix.T.tocsr())

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense.to(self.dtype))

    def _bags(self, matrix: sparse.csr_array) -> dict[str, Any]:
        """`embedding_bag` is the fastest CSR product that torch has on the CPU."""
        return {
            "input": torch.as_tensor(matrix.indices, device=self.device),
            "offsets": torch.as_tensor(matrix.indptr[:-1], device=self.device),
            "per_sample_weights": torch.as_tensor(matrix.data).to(self.device, self.dtype),
            "mode": "sum",
        }


def full_precision(dtype: torch.dtype) -> torch.dtype:
    """Sums over many neighbours stay in single precision under mixed precision."""
    return torch.promote_types(dtype, torch.float32)


def adjacency(
    edge_index: Tensor, num_nodes: int, dtype: torch.dtype = torch.float32
) -> SparseMatrix:
    """GCN's D^-1/2 (A + I) D^-1/2, which multiplies a [nodes, d] tensor with `@`."""
    dtype = full_precision(dtype)

    def build() -> SparseMatrix:
        source, target = edge_index[:, edge_index[0] != edge_index[1]].int().cpu().numpy()
        loops = np.arange(num_nodes, dtype="int32")
        rows, columns = np.concatenate([target, loops]), np.concatenate([source, loops])
        scale = np.bincount(rows).astype("float64" if dtype.itemsize == 8 else "float32") ** -0.5
        matrix = sparse.csr_array((scale[rows] * scale[columns], (rows, columns)))
        return SparseMatrix(matrix, dtype, edge_index.device)

    return memoized("adjacency", [edge_index], build, (num_nodes, dtype))


def to_scipy(x: Tensor) -> sparse.csr_array:
    """A copy of a dense or sparse matrix."""
    if x.layout == torch.strided:
        return sparse.csr_array(x.cpu().numpy())
    entries = x.cpu().to_sparse_coo().coalesce()
    rows, columns = entries.indices().int().numpy()
    return sparse.csr_array((entries.values().numpy(), (rows, columns)), x.shape)


def to_array(x: Tensor) -> np.ndarray | sparse.csr_array:
    """A dense matrix stays dense, and a sparse one sparse."""
    return x.cpu().numpy() if x.layout == torch.strided else to_scipy(x)


def to_tensor(matrix: np.ndarray | sparse.csr_array) -> Tensor:
    """The reverse of `to_array`."""
    return from_scipy(matrix) if sparse.issparse(matrix) else torch.as_tensor(matrix)


def from_scipy(matrix: sparse.csr_array) -> Tensor:
    entries = matrix.tocoo()
    indices = torch.as_tensor(np.stack([entries.row, entries.col])).long()
    values = torch.as_tensor(entries.data)
    return torch.sparse_coo_tensor(indices, values, matrix.shape, check_invariants=False).coalesce()


def pair_scores(embeddings: Tensor, ends: Tensor) -> Tensor:
    """z_u . z_v for each pair, without ever holding a vector for each pair."""
    z = embeddings.to(full_precision(embeddings.dtype))
    return _PairScores.apply(z, ends.to(z.device))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: SparseMatrix, dense: Tensor) -> Tensor:
        context.matrix = matrix
        return embedding_bag(weight=dense.detach().contiguous(), **matrix.rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, embedding_bag(weight=gradient.contiguous(), **context.matrix.columns)


class _PairScores(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, z: Tensor, ends: Tensor) -> Tensor:
        context.save_for_backward(z, ends)
        chunks = ends.split(max(CHUNK_VALUES // z.shape[1], 1) if z.is_cpu else 2**20, 1)
        return torch.cat(
            [z.index_select(0, u).mul_(z.index_select(0, v)).sum(1) for u, v in chunks]
        )

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # Each node's gradient is a weighted sum of its partners: one more sparse product.
        z, ends = context.saved_tensors
        nodes, order = ends.flatten().int().sort(stable=True)
        offsets = torch.searchsorted(
            nodes, torch.arange(len(z), dtype=nodes.dtype, device=z.device)
        )
        partners, weights = ends.flip(0).flatten()[order], gradient.repeat(2)[order]
        return embedding_bag(
            partners, z.detach(), offsets, mode="sum", per_sample_weights=weights
        ), None
