"""The two products that a step spends its time in, with their gradients."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

# Values gathered at once: few enough to stay in the processor's cache.
CHUNK_VALUES = 2**19


class SparseMatrix:
    """A constant matrix in CSR form, with its transpose kept for the backward pass."""

    def __init__(
        self, matrix: sparse.csr_array, device: torch.device, symmetric: bool = False
    ) -> None:
        self.matrix, self.shape = matrix, matrix.shape
        self.rows = _bags(matrix, device)
        self.columns = self.rows if symmetric else _bags(matrix.T.tocsr(), device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense.float())


def adjacency(edges: Tensor, num_nodes: int, device: torch.device) -> SparseMatrix:
    """GCN's D^-1/2 (A + I) D^-1/2, from edges that are listed once."""
    (source, target), loops = edges.int().numpy(), np.arange(num_nodes, dtype="int32")
    rows, columns = np.concatenate([source, target, loops]), np.concatenate([target, source, loops])
    scale = np.bincount(rows).astype("float32") ** -0.5
    matrix = sparse.csr_array((scale[rows] * scale[columns], (rows, columns)))
    return SparseMatrix(matrix, device, symmetric=True)


def pair_scores(embeddings: Tensor, ends: Tensor) -> Tensor:
    """z_u . z_v for each pair, without ever holding a vector for each pair."""
    return _PairScores.apply(embeddings.float(), ends.to(embeddings.device))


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


def _bags(matrix: sparse.csr_array, device: torch.device) -> dict[str, Any]:
    """`embedding_bag` is the fastest CSR product that torch has on the CPU."""
    return {
        "input": torch.as_tensor(matrix.indices, device=device),
        "offsets": torch.as_tensor(matrix.indptr[:-1], device=device),
        "per_sample_weights": torch.as_tensor(matrix.data, dtype=torch.float32, device=device),
        "mode": "sum",
    }
