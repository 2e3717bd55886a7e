"""Scores for pairs of nodes from an exported model. Only scoring against labels loads torch."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evenhand.files.tables import Table, read_table
from evenhand.graphs.ids import positions
from evenhand.graphs.pairs import PairColumns, read_flags
from evenhand.graphs.thresholds import Thresholds
from evenhand.prediction import Scores, TablePredictor

EMBEDDINGS = "embeddings.parquet"


class Predictor(TablePredictor):
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        table = pl.read_parquet(folder / EMBEDDINGS, glob=False)
        self.ids, self.embeddings = table["id"], table["embedding"].to_numpy()
        self.groups = np.load(folder / "groups.npy")
        self.thresholds = Thresholds(**manifest["thresholds"])
        self.columns = PairColumns(**manifest.get("columns", {}))

    def predict(self, sources: list[Any], targets: list[Any]) -> pl.DataFrame:
        """One row for each pair: its `score` less the threshold, and whether it is a `link`."""
        table, ends = Table.of("the arguments", sources=sources, targets=targets), []
        for column in table.frame.columns:
            ends.append(positions(table.text(column), self.ids))
            table.refuse(ends[-1].is_null(), "the node {} is not in the graph", table.text(column))
        return self._predict(np.stack(ends))

    def predict_table(self, source: Path) -> tuple[Table, pl.DataFrame, Scores]:
        table = self.columns.headed(read_table(source, header=False), self.ids)
        columns = self._columns_in(table)
        ends = np.stack(list(columns.ends(table, self.ids).values()))
        predictions = self._predict(ends)
        labels = _labels(table, columns.label or "label")
        return table, predictions, self._score(predictions, labels, ends)

    def _columns_in(self, table: Table) -> PairColumns:
        """The run's own column names apply where this file has them."""
        found = {key: name and table.find(name) for key, name in asdict(self.columns).items()}
        # A pair file with no header can have its two columns alone.
        if not (found["source"] and found["target"]):
            found |= {"source": None, "target": None}
        return PairColumns(**found)

    def _score(
        self, predictions: pl.DataFrame, labels: pl.Series | None, ends: np.ndarray
    ) -> Scores:
        if labels is None:
            return Scores()
        if labels.n_unique() < 2:
            return Scores(notes={"accuracy": "not scored, since the labels are all the same"})
        import torch

        from evenhand.graphs.metrics import score_pairs
        from evenhand.graphs.rates import TOO_FEW

        arrays = predictions["score"].to_numpy(), labels.to_numpy(), self.groups[ends]
        metrics = score_pairs(*map(torch.tensor, arrays))
        return Scores(metrics, {name: TOO_FEW for name, value in metrics.items() if value is None})

    def _predict(self, ends: np.ndarray) -> pl.DataFrame:
        z = self.embeddings
        chunks = np.array_split(ends, ends.shape[1] * z.shape[1] // 2**19 + 1, axis=1)
        scores = np.concatenate([np.einsum("ij,ij->i", z[u], z[v]) for u, v in chunks])
        margins = scores - self.thresholds.of_pairs(self.groups[ends])
        return pl.DataFrame({"score": margins, "link": margins > 0})


def _labels(table: Table, name: str) -> pl.Series | None:
    column = table.find(name)
    return read_flags(table, column) if column and table.text(column).count() else None
