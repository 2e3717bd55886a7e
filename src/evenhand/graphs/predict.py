"""Scores for pairs of nodes from an exported model. Only scoring against labels loads torch."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evenhand.exports import Scores
from evenhand.files.tables import Table, with_results, write_table
from evenhand.graphs.reading import plain_integers, positions, read_pairs
from evenhand.graphs.thresholds import Thresholds

EMBEDDINGS = "embeddings.parquet"
LABELS = {"1": True, "true": True, "0": False, "false": False}


class Predictor:
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        table = pl.read_parquet(folder / EMBEDDINGS, glob=False)
        self.ids, self.embeddings = table["id"], table["embedding"].to_numpy()
        self.groups = np.load(folder / "groups.npy")
        self.thresholds = Thresholds(**manifest["thresholds"])

    def predict(self, sources: list[Any], targets: list[Any]) -> pl.DataFrame:
        """One row for each pair: its `score` less the threshold, and whether it is a `link`."""
        table, ends = Table.of("the arguments", sources=sources, targets=targets), []
        for column in table.frame.columns:
            ends.append(positions(table.text(column), self.ids))
            table.refuse(ends[-1].is_null(), "the node {} is not in the graph", table.text(column))
        return self._predict(np.stack(ends))

    def output_name(self, source: Path) -> str:
        return f"{source.stem}.predictions.csv"

    def predict_file(self, source: str | Path, output: str | Path) -> Scores:
        table, columns = read_pairs(source, self.ids)
        ends = np.stack(list(columns.values()))
        labels = _labels(table)
        predictions = self._predict(ends)
        write_table(with_results(table.frame, predictions), Path(output))
        if labels is None:
            return Scores()
        if labels.n_unique() < 2:
            return Scores(notes={"accuracy": "not scored, since the labels are all the same"})
        import torch

        from evenhand.graphs.metrics import TOO_FEW, link_metrics

        arrays = predictions["score"].to_numpy(), labels.to_numpy(), self.groups[ends]
        metrics = link_metrics(*map(torch.tensor, arrays))
        return Scores(metrics, {name: TOO_FEW for name, value in metrics.items() if value is None})

    def _predict(self, ends: np.ndarray) -> pl.DataFrame:
        z = self.embeddings
        chunks = np.array_split(ends, ends.shape[1] * z.shape[1] // 2**19 + 1, axis=1)
        scores = np.concatenate([np.einsum("ij,ij->i", z[u], z[v]) for u, v in chunks])
        margins = self.thresholds.margins(scores, self.groups[ends])
        return pl.DataFrame({"score": margins, "link": margins > 0})


def _labels(table: Table) -> pl.Series | None:
    column = table.find("label")
    if not column or table.text(column).is_null().all():
        return None
    written = table.text(column)
    labels = plain_integers(written).str.to_lowercase().replace_strict(LABELS, default=None)
    table.refuse(labels.is_null(), "the label is {}, not 0 or 1", written)
    return labels
