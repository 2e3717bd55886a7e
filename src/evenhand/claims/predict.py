"""Verdicts from an exported model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import torch
from torch import Tensor

from evenhand.claims.labels import Marking
from evenhand.claims.network import Network
from evenhand.claims.reading import FIELDS, Columns, evidence_groups
from evenhand.claims.scores import deciding, verdict_table
from evenhand.claims.tokens import truncation_note
from evenhand.errors import counted
from evenhand.files.tables import Table, read_table
from evenhand.prediction import Scores, TablePredictor
lazy from evenhand.claims import metrics

ROWS_AT_ONCE = 8192  # Only these have tokens at a time, so the memory is that of the file's text.


class Predictor(TablePredictor):
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = Network.load(folder, manifest).to(device)
        self.columns = Columns(**manifest["columns"])

    def predict(self, claims: list[str], evidence: list[str]) -> pl.DataFrame:
        """One row for each claim: the verdict, and TE, NDE and TIE (or p) for each class."""
        table = Table.of("the arguments", claim=claims, evidence=evidence)
        columns = Columns(keep_empty_evidence=self.columns.keep_empty_evidence)
        return self._predict(columns.texts(table), str(table.path))[1]

    def predict_table(self, source: Path) -> tuple[Table, pl.DataFrame, Scores]:
        table = read_table(source)
        columns = self._columns_in(table)
        frame, labelled = columns.texts(table), _labelled_rows(table, columns)
        by_kind, predictions, truncated = self._predict(frame, str(source))
        scores = Scores()
        if labelled is not None and labelled["label"].n_unique() > 1:
            rows = labelled["row"]
            chosen = {kind: values[rows.to_list()] for kind, values in by_kind.items()}
            scores = self._score(frame[rows].with_columns(labelled["label"]), chosen)
            if unscored := len(frame) - len(rows):
                scores.notes["labels"] = (
                    f"{counted(unscored, 'row')} not scored, with no label or a dropped one"
                )
        elif labelled is not None:
            scores.notes["accuracy"] = "not scored, since the labels are all the same or empty"
        if truncated:
            scores.notes["input"] = truncation_note(truncated, len(frame), self.network.max_length)
        return table, predictions, scores

    def _columns_in(self, table: Table) -> Columns:
        """The training files' own column names apply where this file has them."""
        absent = [field for field in FIELDS if not table.find(*self.columns.names(field))]
        usual: dict[str, Any] = dict.fromkeys(absent)
        return replace(self.columns, **usual)

    def _score(self, frame: pl.DataFrame, by_kind: dict[str, Tensor]) -> Scores:
        marking = Marking(self.network.classes, frame["label"].to_list())
        targets, verdicts = marking.targets, marking.verdicts(deciding(by_kind))
        clusters = metrics.clusters_of(evidence_groups(frame))
        low, high = metrics.accuracy_interval(verdicts, targets, clusters)
        scores = {"accuracy": metrics.accuracy(verdicts, targets)}
        scores |= {"accuracy_low": low, "accuracy_high": high}
        if "te" in by_kind:
            scores["accuracy_te"] = metrics.accuracy(marking.verdicts(by_kind["te"]), targets)
        if marking.is_three_on_two():
            two_way = marking.two_way_verdicts(deciding(by_kind))
            scores["accuracy_two_way"] = metrics.accuracy(two_way, targets)
        scores["accuracy_majority"] = metrics.majority_accuracy(targets)
        scores["macro_f1"] = metrics.macro_f1(verdicts, targets)
        note = marking.note()
        return Scores({k: float(v) for k, v in scores.items()}, {"accuracy": note} if note else {})

    @torch.no_grad()
    def _predict(
        self, frame: pl.DataFrame, source: str
    ) -> tuple[dict[str, Tensor], pl.DataFrame, int]:
        """The scores by kind, their table, and how many rows were truncated."""
        network, pieces, truncated = self.network, [], 0
        order = frame["evidence"].arg_sort()  # Rows that share theirs have it encoded once.
        for rows in frame[order].iter_slices(ROWS_AT_ONCE):
            tokens = network.tokenize(rows, source)
            pieces.append(network.scores(network.all_logits(tokens)))
            truncated += tokens[network.first_part].truncated_rows
        back = order.arg_sort().to_list()
        scores = {
            kind: torch.cat([each[kind] for each in pieces]).cpu()[back] for kind in pieces[0]
        }
        return scores, verdict_table(scores, network.classes), truncated


def _labelled_rows(table: Table, columns: Columns) -> pl.DataFrame | None:
    """The `row` and `label` of the rows that can be scored; None if the file has no labels."""
    if not (column := table.find(*columns.names("label"))):
        return None
    is_kept = columns.has_label(table) & ~columns.is_unwanted(table)
    kept = table.where(is_kept)
    if kept.text(column).n_unique() < 2:  # Placeholders, whatever they spell.
        return pl.DataFrame(schema={"row": pl.Int64, "label": pl.String})
    return pl.DataFrame({"row": is_kept.arg_true(), "label": columns.verdicts(kept)})
