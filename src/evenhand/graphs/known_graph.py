"""The graph that a run's `model/` holds, and how it grows by new nodes and edges."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file
from scipy import sparse

from evenhand.errors import InputError, counted, listing
from evenhand.files.tables import Table
from evenhand.graphs.columns import Features
from evenhand.graphs.ids import positions
from evenhand.graphs.kinds import ABSENT, UNKNOWN
from evenhand.graphs.node_format import NodeFormat
from evenhand.graphs.nodes import without_summaries
from evenhand.graphs.pairs import NEW_NODE_HINT, PairColumns

GRAPH = "graph.safetensors"
CSR = ("data", "indices", "indptr")


@dataclass
class KnownGraph:
    ids: pl.Series
    groups: np.ndarray  # [nodes]
    edges: np.ndarray  # [2, edges], each once: those that scores are computed from.
    held_out: np.ndarray  # [2, edges]: the other known links, which are only never recommended.
    features: Features | None
    node_type: np.ndarray | None

    def save(self, folder: Path) -> None:
        arrays = {"edges": self.edges, "held_out": self.held_out, "node_type": self.node_type}
        if isinstance(self.features, sparse.csr_array):
            arrays |= {name: getattr(self.features, name) for name in CSR}
        else:
            arrays["features"] = self.features
        present = {name: each for name, each in arrays.items() if each is not None}
        save_file(
            {name: np.ascontiguousarray(each) for name, each in present.items()}, folder / GRAPH
        )

    @classmethod
    def load(cls, folder: Path, ids: pl.Series, groups: np.ndarray, width: int) -> KnownGraph:
        arrays = load_file(folder / GRAPH)
        features = arrays.get("features")
        if "indptr" in arrays:
            features = sparse.csr_array(tuple(arrays[name] for name in CSR), (len(ids), width))
        return cls(
            ids, groups, arrays["edges"], arrays["held_out"], features, arrays.get("node_type")
        )

    def with_nodes(self, table: Table, form: NodeFormat) -> KnownGraph:
        """A node that the graph has already stays as it is."""
        table, extras = without_summaries(table, mentioned=self.ids)
        if extras:
            table.remarks.append(f"not nodes: {listing(extras)}")
        ids = form.ids(table)
        is_new = positions(ids, self.ids).is_null()
        if known := len(ids) - int(is_new.sum()):
            table.remarks.append(
                f"{counted(known, 'node')} already in the graph, and left unchanged"
            )
        if known == len(ids):
            return self
        table, features, types = table.where(is_new), self.features, self.node_type
        if features is not None:
            added = form.features_of(table, features.shape[1])
            if sparse.issparse(features):
                features = sparse.vstack([features, added], format="csr", dtype=features.dtype)
            else:
                features = np.vstack([features, np.asarray(added, features.dtype)])
        return replace(
            self,
            ids=pl.concat([self.ids, ids.filter(is_new)]),
            groups=np.append(self.groups, form.groups(table)),
            features=features,
            node_type=None if types is None else np.append(types, form.types(table)),
        )

    def with_edges(self, table: Table, columns: PairColumns) -> KnownGraph:
        ends = columns.ends(table, self.ids, NEW_NODE_HINT)
        label, is_edge = columns.is_edge(table, columns.others(table, ends))
        if count := int((~is_edge).sum()):
            table.remarks.append(f"{count:,} dropped (non-edges, by {label})")
        added = np.sort(np.stack([each.filter(is_edge) for each in ends.values()]), 0)
        source, target = np.concatenate([self.edges, added[:, added[0] != added[1]]], 1)
        edges = np.divmod(np.unique(source * len(self.ids) + target), len(self.ids))
        return replace(self, edges=np.stack(edges))

    def with_sides(self, first_new: int) -> KnownGraph:
        """In a graph of two sides, a new node of no type is opposite the nodes that it links to."""
        if self.node_type is None:
            return self
        types, groups = self.node_type.copy(), self.groups.copy()
        if len(sides := np.unique(types[types != UNKNOWN])) == 2:
            own, other = np.concatenate([self.edges, self.edges[::-1]], 1)
            tells = (own >= first_new) & (types[own] == UNKNOWN) & (types[other] != UNKNOWN)
            types[own[tells]] = sides.sum() - types[other[tells]]
        if len(untyped := self.ids[first_new:].filter(types[first_new:] == UNKNOWN)):
            raise InputError(f"neither a column nor an edge gives the type of {listing(untyped)}")
        lacks_groups = np.isin(types, types[:first_new][groups[:first_new] == ABSENT])
        groups[lacks_groups] = ABSENT
        return replace(self, node_type=types, groups=groups)
