"""An undirected graph with a sensitive attribute, and its split for link prediction."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.graphs.kinds import UNKNOWN
from evenhand.graphs.memo import memoized
from evenhand.graphs.non_edges import NonEdges, pair_ends, pair_keys

MAX_GROUPS, MAX_NODE_TYPES = 1000, 100
PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}
MIN_HELD_OUT = 2
LEAKED = "held-out edges that an earlier part of the split has too"
CALIBRATION_NEGATIVES = 20_000


@dataclass
class Graph:
    ids: pl.Series
    features: np.ndarray | csr_array | None  # [nodes, features]
    groups: Tensor  # [nodes]; UNKNOWN where the value is missing, ABSENT where a type has none
    group_names: list[str]
    edges: Tensor  # [2, edges], as the source lists them
    parts: Tensor | None = None  # The user's split: 0, 1 or 2 for each edge
    times: Tensor | None = None  # Or the order in which the edges arose
    node_type: Tensor | None = None  # [nodes], if not every kind of node links to every kind


@dataclass
class Pairs:
    ends: Tensor  # [2, pairs]
    labels: Tensor  # [pairs], True for an edge

    @classmethod
    def of(cls, edges: Tensor, non_edges: Tensor) -> Pairs:
        ends = torch.cat([edges, non_edges], 1)
        return cls(ends, torch.arange(ends.shape[1]) < edges.shape[1])

    def edges(self) -> Tensor:
        return self.ends[:, self.labels]


@dataclass
class Split:
    train: Tensor  # [2, edges], each once, in the order of their keys
    val: Pairs
    test: Pairs
    calibration: Pairs  # Validation with more non-edges, for steadier thresholds


def groups_of(graph: Data) -> Tensor:
    """Each node's group. All are unknown in a `Data` that has no `groups`."""
    if "groups" in graph:
        return graph.groups
    return graph.edge_index.new_full((graph.num_nodes,), UNKNOWN)


def edge_keys(edge_index: Tensor, num_nodes: int) -> Tensor:
    """The sorted keys of a graph's edges, each once and without self-loops."""

    def build() -> Tensor:
        keys = pair_keys(edge_index, num_nodes)[edge_index[0] != edge_index[1]]
        # NumPy sorts several times faster.
        ordered = torch.from_numpy(np.sort(keys.cpu().numpy())).unique_consecutive()
        return ordered.to(edge_index.device)

    return memoized("keys", [edge_index], build, num_nodes)


def neighbour_matrix(edge_index: Tensor, num_nodes: int) -> csr_array:
    """The symmetric matrix of zeros and ones, without self-loops."""

    def build() -> csr_array:
        ends = pair_ends(edge_keys(edge_index, num_nodes), num_nodes).int().cpu()
        rows, columns = torch.cat([ends.flip(0), ends], 1).numpy()
        return csr_array((np.ones(len(rows), "float32"), (rows, columns)), (num_nodes, num_nodes))

    return memoized("neighbours", [edge_index], build, num_nodes)


def split_edges(
    graph: Graph, val_share: float, test_share: float, seed: int
) -> tuple[Split, dict[str, int]]:
    """The split, and counts of the edges that were dropped or merged."""
    num_nodes, generator = len(graph.ids), torch.Generator().manual_seed(seed)
    rows, dropped = _distinct_edges(graph)
    keys = pair_keys(graph.edges[:, rows], num_nodes)
    if graph.parts is not None:
        parts = [keys[graph.parts[rows] == part] for part in range(3)]
    else:
        order = torch.randperm(len(keys), generator=generator)
        if graph.times is not None:
            order = order[graph.times[rows][order].argsort(stable=True)]
        sizes = [round(val_share * len(keys)), round(test_share * len(keys))]
        parts = list(keys[order].split([len(keys) - sum(sizes), *sizes]))
    train, val, test = parts
    if min(map(len, parts)) < MIN_HELD_OUT:
        raise InputError(
            f"too few edges to split: {len(train)} for training, {len(val)} for validation and "
            f"{len(test)} for the test, where each needs {MIN_HELD_OUT}"
        )
    candidates = NonEdges(keys, num_nodes, graph.node_type)
    needed, absent = len(val) + len(test), candidates.count
    if absent < needed:
        raise InputError(f"the graph has {absent} non-edges, and the evaluation needs {needed}")
    count = max(needed, min(needed + CALIBRATION_NEGATIVES, absent // 2))
    non_edges = _distinct_non_edges(count, candidates, generator)

    def pairs(edges: Tensor, others: Tensor) -> Pairs:
        return Pairs.of(pair_ends(edges, num_nodes), pair_ends(others, num_nodes))

    return Split(
        train=pair_ends(train.sort().values, num_nodes),
        val=pairs(val, non_edges[len(test) : needed]),
        test=pairs(test, non_edges[: len(test)]),
        calibration=pairs(val, non_edges[len(test) :]),
    ), dropped


def _distinct_edges(graph: Graph) -> tuple[Tensor, dict[str, int]]:
    """The rows to keep, in the order of their keys. Of repeats, the earliest counts."""
    rank = next((r for r in (graph.parts, graph.times) if r is not None), None)
    (source, target), num_nodes = graph.edges, len(graph.ids)
    columns = {"key": pair_keys(graph.edges, num_nodes), "source": source, "loop": source == target}
    columns |= {} if rank is None else {"rank": rank}
    frame = pl.DataFrame(
        {name: values.numpy() for name, values in columns.items()}
    ).with_row_index()
    links = frame.filter(~pl.col("loop"))
    directed = links.select("key", "source").n_unique()
    ordered = links.sort("key", *([] if rank is None else ["rank"]))
    kept = ordered.filter(pl.col("key").diff().fill_null(1) != 0)
    dropped = {
        "self-loops": len(frame) - len(links),
        "repeats": len(links) - directed,
        "the reverse of another edge": directed - len(kept),
    }
    if graph.parts is not None:
        dropped[LEAKED] = links.select("key", "rank").n_unique() - len(kept)
        dropped["the reverse of another edge"] = 0
        dropped["repeats"] = len(links) - len(kept) - dropped[LEAKED]
    return kept["index"].to_torch(), dropped


def _distinct_non_edges(count: int, candidates: NonEdges, generator: torch.Generator) -> Tensor:
    found = pl.Series([], dtype=pl.Int64)
    while len(found) < count:
        drawn = candidates.sample(count, generator)
        found = pl.concat([found, pl.Series(drawn.numpy())]).unique(maintain_order=True)
    return found[:count].to_torch()
