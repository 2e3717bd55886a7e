"""Dot products of chosen rows of two matrices, dense or sparse."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from evenhand.graphs.sparse import CHUNK_VALUES

type Matrix = Tensor | csr_array

# A matrix product is about this many times faster, per value, than gathering rows.
TABLE_ADVANTAGE = 24
CHUNK_PAIRS = 2**16
LONG_ROW = 2**11


def row_products(left: Matrix, right: Matrix, ends: Tensor) -> Tensor:
    """left[u] . right[v] for each pair (u, v) in `ends`, [2, pairs], on the CPU.

    Pairs that are sorted by u are fastest.
    """
    return torch.cat([_products(left, right, *chunk) for chunk in ends.split(CHUNK_PAIRS, 1)])


def _products(left: Matrix, right: Matrix, sources: Tensor, targets: Tensor) -> Tensor:
    distinct, rows = sources.unique_consecutive(return_inverse=True)
    if len(distinct) * right.shape[0] <= TABLE_ADVANTAGE * len(sources):
        return _table(left, right, distinct)[rows, targets]
    if isinstance(left, Tensor):
        return _gathered(left, right, sources, targets)
    # Gathering would copy a hub's long row once for each of its pairs.
    by_source = _repeats_long_row(left, sources, right)
    by_target = _repeats_long_row(right, targets, left) & ~by_source
    plain = ~(by_source | by_target)
    gathered = _gathered(left, right, sources[plain], targets[plain])
    products = gathered.new_empty(len(sources))
    products[plain] = gathered
    _fill_from_tables(products, by_source, left, right, sources, targets)
    _fill_from_tables(products, by_target, right, left, targets, sources)
    return products


def _repeats_long_row(matrix: csr_array, nodes: Tensor, other: Any) -> Tensor:
    """Whether each node's row is so long, and so often needed, that its table costs less."""
    rows = nodes.numpy()
    lengths, uses = matrix.indptr[rows + 1] - matrix.indptr[rows], np.bincount(rows)[rows]
    return torch.from_numpy((lengths > LONG_ROW) & (TABLE_ADVANTAGE * uses * lengths > other.nnz))


def _fill_from_tables(
    products: Tensor, is_wanted: Tensor, own: Matrix, other: Matrix, nodes: Tensor, partners: Tensor
) -> None:
    for node in nodes[is_wanted].unique():
        pairs = is_wanted & (nodes == node)
        products[pairs] = _table(own, other, node[None])[0, partners[pairs]]


def _gathered(left: Matrix, right: Matrix, sources: Tensor, targets: Tensor) -> Tensor:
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
