"""A pair's type is the unordered pair of its ends' groups. A fair ranking gives each type, in
every prefix, its share of the training edges (MORAL, 2026)."""

import numpy as np
from scipy.special import xlogy

from evenhand.graphs.kinds import ABSENT, UNKNOWN

NO_TYPE = 0  # That of a pair with an end whose group is unknown, or with no end that has one.


def pair_types(groups: np.ndarray) -> np.ndarray:
    """From the ends' groups, [2, ...]. One end may be of a kind of node that has no groups."""
    low, high = np.minimum(*groups), np.maximum(*groups)
    row, column = high - ABSENT, low - ABSENT  # Of a triangle, whose cells are numbered.
    return np.where((high < 0) | (low == UNKNOWN), NO_TYPE, row * (row + 1) // 2 + column)


def counts_among(types: np.ndarray, edge_types: np.ndarray) -> np.ndarray:
    """How many edges are of each of these types. Half an edge stands for none, so that a rare
    type is unlikely but possible."""
    return np.bincount(edge_types, minlength=types.max(initial=0) + 1)[types].clip(0.5)


def ranks_within(types: np.ndarray) -> np.ndarray:
    """How many of the same type come before each."""
    order = types.argsort(kind="stable")
    ranks = np.empty(len(types), int)
    ranks[order] = np.arange(len(types)) - types[order].searchsorted(types[order])
    return ranks


def added_divergence(types: np.ndarray, edge_types: np.ndarray) -> np.ndarray:
    """What each pair of a list adds to the sum over the types of count * log(count / edges)."""
    before = ranks_within(types)
    growth = xlogy(before + 1, before + 1) - xlogy(before, before)
    return growth - np.log(counts_among(types, edge_types))


def best_first(scores: np.ndarray) -> np.ndarray:
    """The order of falling scores. Ties fall by lot, since edges are often listed first."""
    lots = np.random.default_rng(0).permutation(len(scores))
    return lots[(-scores[lots]).argsort(kind="stable")]


def fair_order(scores: np.ndarray, types: np.ndarray, edge_types: np.ndarray) -> np.ndarray:
    """At each rank, the best pair left of the type that keeps the list's shares closest to those
    of the edges, in KL divergence.

    A type's next pair always adds more than its last did, so this greedy choice is one sort.
    """
    order = best_first(scores)
    return order[added_divergence(types[order], edge_types).argsort(kind="stable")]
