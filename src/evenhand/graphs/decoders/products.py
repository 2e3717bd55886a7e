"""Dot products of chosen rows of two matrices, dense or sparse."""

from typing import TypeAlias

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from evenhand.graphs.sparse import CHUNK_VALUES

Matrix: TypeAlias = Tensor | csr_array

# A matrix product is about this many times faster, per value, than gathering rows.
TABLE_ADVANTAGE = 24
CHUNK_PAIRS = 2**16


def row_products(left: Matrix, right: Matrix, ends: Tensor) -> Tensor:
    """left[u] . right[v] for each pair (u, v) in `ends`, [2, pairs], on the CPU.

    Pairs that are sorted by u are fastest.
    """
    return torch.cat([_products(left, right, *chunk) for chunk in ends.split(CHUNK_PAIRS, 1)])


def _products(left: Matrix, right: Matrix, sources: Tensor, targets: Tensor) -> Tensor:
    distinct, rows = sources.unique_consecutive(return_inverse=True)
    if len(distinct) * right.shape[0] <= TABLE_ADVANTAGE * len(sources):
        return _table(left, right, distinct)[rows, targets]
    width = _row_size(left) + _row_size(right)
    chunks = torch.stack([sources, targets]).split(max(int(2 * CHUNK_VALUES / width), 1), 1)
    if isinstance(left, Tensor):
        parts = (left.index_select(0, u).mul_(right.index_select(0, v)) for u, v in chunks)
        return torch.cat([part.sum(1) for part in parts])
    sums = [left[u.numpy()].multiply(right[v.numpy()]).sum(1) for u, v in chunks]
    return torch.from_numpy(np.concatenate(sums))


def _table(left: Matrix, right: Matrix, sources: Tensor) -> Tensor:
    """The products of some rows of `left` with every row of `right`."""
    if isinstance(left, Tensor):
        return left[sources] @ right.T
    rows = left[sources.numpy()].T
    is_square = left.shape[0] == left.shape[1]  # Any other could be too wide to make dense.
    return torch.from_numpy(right @ rows.toarray("C") if is_square else (right @ rows).toarray()).T


def _row_size(matrix: Matrix) -> float:
    return matrix.shape[1] if isinstance(matrix, Tensor) else 8 * matrix.nnz / matrix.shape[0] + 1
