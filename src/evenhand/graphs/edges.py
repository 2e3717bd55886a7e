"""A graph from an edge table and a node table."""

from dataclasses import field
from pathlib import Path

import polars as pl
import torch
from torch import Tensor

from evenhand.errors import InputError, listing
from evenhand.files.cache import existing_file
from evenhand.files.downloads import fetch
from evenhand.files.tables import UNNAMED, Table, read_table
from evenhand.graphs.data import GraphData
from evenhand.graphs.features import fold, read_features, read_groups
from evenhand.graphs.graph import Graph
from evenhand.graphs.reading import plain_integers, read_pairs
from evenhand.task import configurable

ID = ("id", "node", "node_id")
PARTS = {"train": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}


@configurable
class EdgeTables(GraphData):
    edges: str
    nodes: str
    sensitive: str | int  # A column's name, or its position in a file with no header.
    id: str | None = None
    source: str | None = None
    target: str | None = None
    features: list[str] | None = None
    missing: list[str | int] = field(default_factory=list)
    split_column: str | None = None
    time_column: str | None = None

    def inputs(self) -> dict[str, list[Path]]:
        return {"edges": [existing_file(self.edges)], "nodes": [existing_file(self.nodes)]}

    def source_name(self, part: str) -> str:
        return str(self.inputs()[part][0])

    def read(self) -> Graph:
        nodes = read_table(self.source_name("nodes"), header=isinstance(self.sensitive, str))
        sensitive = nodes.require(str(self.sensitive))
        named = [name for name in nodes.frame.columns if not name.startswith(UNNAMED)]
        id_column = nodes.require(self.id) if self.id else nodes.find(*ID) or nodes.frame.columns[0]
        if id_column == sensitive:
            raise InputError(f"{nodes.path}: name the column of node ids in data.id")
        ids = nodes.text(id_column)
        if nodes.frame[id_column].dtype.is_float():
            ids = plain_integers(ids)
        nodes.refuse(ids.is_null(), "no node id")
        nodes.refuse(~ids.is_first_distinct(), "the node {} stands twice", ids)
        columns = (
            [nodes.require(name) for name in self.features] if self.features is not None else named
        )
        features, ignored = read_features(
            nodes, [c for c in columns if c not in (id_column, sensitive)]
        )
        if ignored:
            self.remark("nodes", f"not features, being free text or empty: {listing(ignored)}")
        groups, group_names = read_groups(nodes, sensitive, [str(word) for word in self.missing])

        table, ends = read_pairs(self.source_name("edges"), ids, self.source, self.target)
        if table.row_numbers[0] == 1 and "0" in ends and isinstance(self.sensitive, str):
            self.remark("edges", "the first row names a node, so it is read as an edge")
        own = [table.require(name) for name in (self.split_column, self.time_column) if name]
        if ignored := [name for name in table.frame.columns if name not in [*ends, *own]]:
            self.remark("edges", f"ignored columns: {listing(ignored)}")
        edges = torch.stack([_tensor(column) for column in ends.values()])
        parts = _parts(table, own[0]) if self.split_column else None
        times = _times(table, own[-1]) if self.time_column else None
        return Graph(ids, features, groups, group_names, edges, parts, times)


@configurable
class DBLP(EdgeTables):
    """Co-authors, with their continent as the sensitive attribute and no features."""

    edges: str = "dblp/author-author.csv"
    nodes: str = "dblp/countries.csv"
    sensitive: str | int = 1

    def inputs(self) -> dict[str, list[Path]]:
        return {"edges": [fetch(self.edges)], "nodes": [fetch(self.nodes)]}


def _parts(table: Table, column: str) -> Tensor:
    written = table.text(column)
    parts = fold(written).replace_strict(PARTS, default=None)
    table.refuse(parts.is_null(), f"{column} is {{}}, not train, val or test", written)
    return _tensor(parts)


def _times(table: Table, column: str) -> Tensor:
    written = table.text(column)
    times = written.cast(pl.Float64, strict=False).fill_nan(None)
    if times.count() == 0:
        times = written.set(~written.str.contains(r"^\d{4}-\d\d").fill_null(False), None)
    table.refuse(
        times.is_null(), f"{column} is {{}}, not a number or a date like 2024-01-31", written
    )
    return _tensor(times.rank("dense"))


def _tensor(values: pl.Series) -> Tensor:
    return torch.tensor(values.cast(pl.Int64).to_numpy())
