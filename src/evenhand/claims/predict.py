"""Verdicts from an exported model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import torch

from evenhand.claims.network import Network
from evenhand.claims.reading import Columns
from evenhand.exports import Scores
from evenhand.files.tables import Table, read_table, with_results, write_table


class Predictor:
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = Network.load(folder, manifest).to(device)
        self.columns = Columns(**manifest["columns"])

    def predict(self, claims: list[str], evidence: list[str]) -> pl.DataFrame:
        """One row for each claim: the verdict, and TE, NDE and TIE (or p) for each class."""
        table = Table.of("the arguments", claim=claims, evidence=evidence)
        return self._predict(Columns().texts(table), str(table.path))[0]

    def output_name(self, source: Path) -> str:
        return f"{source.stem}.predictions.csv"

    def predict_file(self, source: str | Path, output: str | Path) -> Scores:
        """Write the input's rows with their verdicts, and score them if they have labels."""
        table = read_table(source)
        # The training files' own column names apply where this file has them.
        absent = [
            k for k in ("claim", "evidence", "label") if not table.find(*self.columns.names(k))
        ]
        columns = replace(self.columns, **dict.fromkeys(absent))
        frame, scores = columns.texts(table), Scores()
        label = table.find(*columns.names("label"))
        if label and table.text(label).drop_nulls().n_unique() > 1:
            frame = frame.with_columns(label=columns.verdicts(table))
        elif label:
            scores.notes["accuracy"] = "not scored, since the labels are all the same or empty"
        predictions, truncated = self._predict(frame, str(source))
        write_table(with_results(table.frame, predictions), Path(output))
        if truncated:
            scores.notes["truncated"] = (
                f"{truncated:,} rows were cut to {self.network.max_length} tokens"
            )
        if "label" in frame:
            from evenhand.claims import metrics  # It takes seconds to import.

            classes = self.network.classes
            verdicts = {
                name.removeprefix("verdict"): metrics.targets_of(predictions[name], classes)
                for name in predictions.columns
                if name.startswith("verdict")
            }
            scores.metrics.update(metrics.score_set(verdicts, frame, classes))
            if note := metrics.class_mismatch(frame["label"], classes):
                scores.notes["accuracy"] = note
        return scores

    def _predict(self, frame: pl.DataFrame, source: str) -> tuple[pl.DataFrame, int]:
        tokens = self.network.tokenize(frame, source)
        logits = {part: value.cpu() for part, value in self.network.all_logits(tokens).items()}
        return self.network.table(logits), next(iter(tokens.values())).truncated_rows
