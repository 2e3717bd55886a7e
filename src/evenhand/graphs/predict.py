"""Scores and recommendations from an exported model. The dot product of stored embeddings needs
no torch, so that is loaded only for all else."""

import copy
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
lazy import torch

from evenhand.errors import InputError
from evenhand.files.tables import Table, read_table
from evenhand.graphs.file_names import EMBEDDINGS, SPLIT
from evenhand.graphs.ids import positions
from evenhand.graphs.known_graph import GRAPH, KnownGraph
from evenhand.graphs.node_format import NodeFormat
from evenhand.graphs.pairs import NEW_NODE_HINT, PairColumns, read_flags
from evenhand.graphs.ranking.pair_types import fair_order, pair_types
from evenhand.graphs.thresholds import Thresholds
from evenhand.prediction import Scores, TablePredictor
lazy from evenhand.graphs.metrics import score_pairs, why_undefined
lazy from evenhand.graphs.scorer import Scorer

MAX_RECOMMENDATIONS = 50_000_000
Source = str | Path | pl.DataFrame


class Predictor(TablePredictor):
    """`remarks` holds what `with_additions` noticed in each of its tables."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder, self.manifest = folder, manifest
        table = pl.read_parquet(folder / EMBEDDINGS, glob=False)
        self.ids, self.groups = table["id"], np.load(folder / "groups.npy")
        self.embeddings = table["embedding"].to_numpy() if "embedding" in table else None
        self.thresholds = Thresholds(**manifest["thresholds"])
        self.columns = PairColumns(**manifest.get("columns", {}))
        self.remarks: dict[str, str] = {}

    def predict(self, sources: Sequence[Any], targets: Sequence[Any]) -> pl.DataFrame:
        """One row for each pair: its `score` less the threshold, and whether it is a `link`.

        A run with `postprocess=rerank` adds its `rank` in the fair order of these pairs.
        """
        return self._predict(self._positions(sources=sources, targets=targets))

    def recommend(self, k: int = 10, sources: Sequence[Any] | None = None) -> pl.DataFrame:
        """The `source`, `rank`, `target` and `score` of each node's `k` best new links."""
        if not isinstance(k, int | np.integer) or k < 1:
            raise InputError(f"k should be a count of 1 or more, not {k!r}")
        nodes = np.arange(len(self.ids)) if sources is None else self._positions(sources=sources)[0]
        wanted = pl.Series("node", nodes).unique(maintain_order=True)
        if (rows := len(wanted) * min(int(k), len(self.ids))) > MAX_RECOMMENDATIONS:
            raise InputError(
                f"these lists would have {rows:,} rows, and the limit is {MAX_RECOMMENDATIONS:,}; "
                "ask for a smaller k, or for fewer sources at a time"
            )
        (source, target), scores = self._scorer.lists(wanted.to_numpy(), k)
        lists = pl.DataFrame({"node": source, "target": self.ids.gather(target), "score": scores})
        lists = wanted.to_frame().join(lists, on="node", maintain_order="left_right")
        rank = pl.int_range(1, pl.len() + 1).over("node").alias("rank")
        return lists.select(self.ids.gather(lists["node"]).alias("source"), rank, "target", "score")

    def with_additions(self, nodes: Source | None = None, edges: Source | None = None) -> Predictor:
        """The same model on the graph with more nodes and edges, from files or data frames that
        have the columns of the run's own tables."""
        graph, tables = self._graph, []
        if nodes is not None:
            form = NodeFormat.from_dict(self.manifest["nodes"])
            table = _table(nodes, "nodes", header=form.has_header or form.id is None)
            graph = graph.with_nodes(table, form)
            tables.append(table)
        if edges is not None:
            table = self.columns.headed(_table(edges, "edges", header=False), graph.ids)
            graph = graph.with_edges(table, self._columns_in(table))
            tables.append(table)
        graph = graph.with_sides(first_new=len(self.ids))
        grown = copy.copy(self)
        vars(grown).pop("_scorer", None)
        grown._graph, grown.ids, grown.groups = graph, graph.ids, graph.groups
        grown.embeddings = None  # The stored ones are of the old graph.
        grown.remarks = {each.path.name: "; ".join(each.remarks) for each in tables if each.remarks}
        return grown

    def predict_table(self, source: Path) -> tuple[Table, pl.DataFrame, Scores]:
        table = self.columns.headed(read_table(source, header=False), self.ids)
        columns = self._columns_in(table)
        ends = np.stack(list(columns.ends(table, self.ids, NEW_NODE_HINT).values()))
        labels = _labels(table, columns.label or "label")
        predictions = self._predict(ends)
        return table, predictions, self._score(predictions, labels, ends)

    @functools.cached_property
    def _graph(self) -> KnownGraph:
        if not (self.folder / GRAPH).exists():
            raise InputError(
                f"{self.folder} does not hold its graph, as version 0.1.0 wrote it. It can score "
                "pairs of its own nodes; for more, first train it again with `evenhand repeat`"
            )
        width = self.manifest["sizes"]["num_features"]
        return KnownGraph.load(self.folder, self.ids, self.groups, width)

    @functools.cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.folder, self.manifest, self._graph, self.embeddings)

    def _positions(self, **nodes: Sequence[Any]) -> np.ndarray:
        table, found = Table.of("the arguments", **nodes), []
        for column in table.frame.columns:
            found.append(positions(table.text(column), self.ids))
            table.refuse(found[-1].is_null(), "the node {} is not in the graph", table.text(column))
        return np.stack(found)

    def _columns_in(self, table: Table) -> PairColumns:
        """An exported split has columns of its own, whatever the run's edge table had."""
        return PairColumns() if table.path.name == SPLIT else self.columns.within(table)

    def _score(
        self, predictions: pl.DataFrame, labels: pl.Series | None, ends: np.ndarray
    ) -> Scores:
        if labels is None:
            return Scores()
        if labels.n_unique() < 2:
            return Scores(notes={"accuracy": "not scored, since the labels are all the same"})
        arrays = predictions["score"].to_numpy(), labels.to_numpy(), self.groups[ends]
        metrics = score_pairs(*map(torch.tensor, arrays))
        undefined = [name for name, value in metrics.items() if value is None]
        return Scores(metrics, {name: why_undefined(name) for name in undefined})

    def _predict(self, ends: np.ndarray) -> pl.DataFrame:
        if (z := self.embeddings) is not None and self.manifest.get("is_dot_product", True):
            chunks = np.array_split(ends, ends.shape[1] * z.shape[1] // 2**19 + 1, axis=1)
            scores = np.concatenate([np.einsum("ij,ij->i", z[u], z[v]) for u, v in chunks])
        else:
            scores = self._scorer.scores(ends)
        margins = scores - self.thresholds.of_pairs(self.groups[ends])
        predictions = pl.DataFrame({"score": margins, "link": margins > 0})
        if self.manifest.get("bonuses") is None:
            return predictions
        types, of_edges = (pair_types(self.groups[each]) for each in (ends, self._graph.edges))
        return predictions.with_columns(rank=fair_order(margins, types, of_edges).argsort() + 1)


def _table(source: Source, name: str, header: bool) -> Table:
    if isinstance(source, str | Path):
        return read_table(source, header)
    columns: dict[str, Any] = {str(column): source[column] for column in source.columns}
    return Table.of(f"the {name}", **columns)


def _labels(table: Table, name: str) -> pl.Series | None:
    column = table.find(name)
    return read_flags(table, column) if column and table.text(column).count() else None
