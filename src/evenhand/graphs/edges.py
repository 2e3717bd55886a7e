"""A graph from an edge table and a node table."""

from dataclasses import field
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import polars as pl
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor

from evenhand.errors import InputError, counted, listing, suggest
from evenhand.files.categories import categories, fold
from evenhand.files.downloads import fetch
from evenhand.files.paths import existing_file
from evenhand.files.tables import Table, read_table
from evenhand.files.times import read_times
from evenhand.graphs import nodes as node_table
from evenhand.graphs.columns import FeatureColumns
from evenhand.graphs.data import GraphData
from evenhand.graphs.features import FeatureReader
from evenhand.graphs.graph import MAX_GROUPS, PARTS, Graph
from evenhand.graphs.groups import read_groups
from evenhand.graphs.node_format import NodeFormat
from evenhand.graphs.pairs import PairColumns
from evenhand.graphs.sides import column_of_sides
from evenhand.task import configurable

Column = str | int  # A name, or a position from 0 in a file with no header.


@configurable
class EdgeTables(GraphData):
    """The user's two files. docs/graphs.md explains each setting."""

    many_groups: ClassVar[int] = 10  # More numbers than this look like a quantity.

    edges: str
    nodes: str
    sensitive: Column | Annotated[list[Column], Field(min_length=1)]
    id: Column | None = None
    number_from: Literal[0, 1] | None = None
    source: Column | None = None
    target: Column | None = None
    label: Column | None = None
    features: list[Column] | None = None
    exclude: list[Column] = field(default_factory=list)
    missing: list[str | int] = field(default_factory=list)
    split_column: Column | None = None
    time_column: Column | None = None
    time_format: str | None = None
    node_type: Column | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.id is not None and self.number_from is not None:
            raise InputError("give either data.id or data.number_from")
        if self.split_column is not None and self.time_column is not None:
            raise InputError("give either data.split_column or data.time_column")

    def inputs(self) -> dict[str, list[Path]]:
        return {"edges": [existing_file(self.edges)], "nodes": [existing_file(self.nodes)]}

    def source_name(self, part: str) -> str:
        return str(self.inputs()[part][0])

    def read(self) -> Graph:
        sensitive = self.sensitive if isinstance(self.sensitive, list) else [self.sensitive]
        nodes = read_table(self.source_name("nodes"), header=isinstance(sensitive[0], str))
        edges = read_table(self.source_name("edges"), header=False)
        sensitive_columns = [nodes.require(str(name)) for name in sensitive]
        columns = self._named_columns()
        mentioned = columns.mentioned(edges)

        nodes, extras = node_table.without_summaries(nodes, mentioned)
        self.count_dropped("nodes", f"not nodes: {listing(extras)}", len(extras))
        id_column, ids = self._ids(nodes, mentioned, sensitive_columns)
        edges = columns.headed(edges, ids)
        for name in map(str, self.exclude):
            if not (nodes.find(name) or edges.find(name)):
                hint = suggest(name, [*nodes.frame.columns, *edges.frame.columns])
                raise InputError(f"data.exclude: neither table has a column {name}; {hint}")

        missing = [str(word) for word in self.missing]
        self.node_format = NodeFormat(nodes.has_names, id_column, sensitive_columns, missing)
        groups, group_names = self._groups(nodes, sensitive_columns)
        features = self._features(nodes, id_column, sensitive_columns, groups)
        edges, ends = self._edges(edges, columns, ids, id_column)
        for name, table in (("nodes", nodes), ("edges", edges)):
            for remark in table.remarks:
                self.remark(name, remark)
        parts, times = self._parts(edges), self._times(edges)
        node_type = self._node_type(nodes, ends)
        return Graph(
            ids, features, torch.tensor(groups), group_names, ends, parts, times, node_type
        )

    def _node_type(self, nodes: Table, edges: Tensor) -> Tensor | None:
        if self.node_type is not None:
            column = nodes.require(str(self.node_type))
            nodes.refuse(nodes.text(column).is_null(), f"no type in the column {column}")
        elif found := column_of_sides(nodes, edges):
            column = found
            self.remark("edges", f"bipartite, since each edge joins the two kinds in {column}")
        else:
            return None
        codes, self.node_format.type_names = categories(nodes.text(column))
        self.node_format.type_column = column
        return torch.tensor(codes)

    def _ids(
        self, nodes: Table, mentioned: pl.Series, sensitive: list[str]
    ) -> tuple[str | None, pl.Series]:
        """The column of ids, or None if the rows are numbered, and the ids."""
        column, first = None, self.number_from
        if self.id is not None:
            column = nodes.require(str(self.id))
        elif first is None:
            column = node_table.find_id_column(nodes, mentioned, sensitive)
        if column in sensitive:
            raise InputError(f"{nodes.path}: {column} cannot be both the id and the attribute")
        if column:
            return column, node_table.read_ids(nodes, column)
        start = node_table.first_row_number(nodes, mentioned) if first is None else first
        self.remark("nodes", f"no id column, so the rows are numbered from {start}")
        return None, pl.int_range(start, start + len(nodes.frame), eager=True).cast(pl.String)

    def _groups(self, nodes: Table, columns: list[str]) -> tuple[np.ndarray, list[str]]:
        groups, names = read_groups(nodes, columns, self.node_format.missing)
        is_numeric = all(any(sign.isdigit() for sign in name) for name in names)
        if len(names) > self.many_groups and is_numeric and len(columns) == 1:
            self.warn(
                "nodes",
                f"each of the {len(names):,} numbers in {columns[0]} is a group of its own; "
                "if it is a quantity, cut it into a few ranges",
            )
        return groups, names

    def _features(
        self, nodes: Table, id_column: str | None, sensitive: list[str], groups: np.ndarray
    ) -> np.ndarray | csr_array | None:
        wanted = nodes.frame.columns
        if self.features is not None:
            wanted = [nodes.require(str(name)) for name in self.features]
        barred = {id_column, *sensitive, *(nodes.find(str(name)) for name in self.exclude)}
        reader = FeatureReader(
            nodes, groups, sensitive, FeatureColumns(time_format=self.time_format)
        )
        for column in wanted:
            if column not in barred:
                reader.add(column, is_asked_for=self.features is not None)
        self.report.setdefault("nodes", {})["columns"] = {
            "id": id_column,
            "features": reader.used,
            "left_out": dict(reader.left_out),
            "filled": reader.filled,
        }
        if id_column:
            self.remark("nodes", f"ids from {id_column}")
        self.remark("nodes", f"features: {listing(reader.used) or 'none'}")
        for reason, names in reader.left_out.items():
            self.remark("nodes", f"left out as {reason}: {listing(names)}")
        if reader.filled:
            gaps = listing(f"{count:,} in {name}" for name, count in reader.filled.items())
            self.remark("nodes", f"missing numbers filled with the median: {gaps}")
        if not self.transform:  # New nodes cannot go through one.
            self.node_format.features = reader.columns
        return reader.matrix()

    def _edges(
        self, table: Table, columns: PairColumns, ids: pl.Series, id_column: str | None
    ) -> tuple[Table, Tensor]:
        """The rows that are edges, and their ends, [2, edges]."""
        hint = f" (ids from {id_column or 'row numbers'}; see data.id and data.number_from)"
        ends = columns.ends(table, ids, hint)
        if not table.has_names and table.frame.row(0)[:2] == ("0", "1"):
            self.remark("edges", "the first row, 0 and 1, is read as an edge and not as a header")
        others = columns.others(table, ends)
        label, is_edge = columns.is_edge(table, others)
        self.count_dropped("edges", f"non-edges, by {label}", int((~is_edge).sum()))
        if ignored := [name for name in others if name != label]:
            self.remark("edges", f"ignored {counted(len(ignored), 'column')}: {listing(ignored)}")
        source, target = ends
        reserved = [name for name in columns.reserved if table.find(name)]
        self.pair_columns = PairColumns(source, target, columns.label, reserved)
        kept = [column.filter(is_edge).to_torch() for column in ends.values()]
        return table.where(is_edge), torch.stack(kept)

    def _parts(self, table: Table) -> Tensor | None:
        if self.split_column is None:
            return None
        written = table.text(column := table.require(str(self.split_column)))
        parts = fold(written).replace_strict(PARTS, default=None)
        table.refuse(parts.is_null(), f"{column} is {{}}, not train, val or test", written)
        return parts.to_torch()

    def _times(self, table: Table) -> Tensor | None:
        if self.time_column is None:
            return None
        column = table.require(str(self.time_column))
        times = read_times(table, column, self.time_format)
        table.refuse(times.is_null(), f"no time in the column {column}")
        return times.rank("dense").to_torch()

    def _named_columns(self) -> PairColumns:
        """What the settings say about the edge table."""
        source, target, label = map(_name, (self.source, self.target, self.label))
        others = [self.split_column, self.time_column, *self.exclude]
        return PairColumns(
            source, target, label, [str(name) for name in others if name is not None]
        )


@configurable
class PublishedTables(EdgeTables):
    """`edges` and `nodes` are paths among the downloads."""

    many_groups: ClassVar[int] = MAX_GROUPS

    def inputs(self) -> dict[str, list[Path]]:
        return {"edges": [fetch(self.edges)], "nodes": [fetch(self.nodes)]}


@configurable
class DBLP(PublishedTables):
    """Co-authors, with their continent as the sensitive attribute and no features."""

    edges: str = "dblp/author-author.csv"
    nodes: str = "dblp/countries.csv"
    sensitive: Column = 1


def _name(column: Column | None) -> str | None:
    return None if column is None else str(column)
