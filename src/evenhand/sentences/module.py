"""Fit an eraser on sentence vectors, and measure a classifier before and after it."""

import shutil
from dataclasses import field
from pathlib import Path
from typing import Any

import polars as pl
import torch
from torch import Tensor

from evenhand.closed_form import Batch, ClosedFormModule
from evenhand.erasure import AnyEraser, Eraser, eraser_of
from evenhand.errors import InputError
from evenhand.exports import write_manifest
from evenhand.files.table_writing import write_table
from evenhand.ranges import Fraction
from evenhand.sentences import metrics, stock
from evenhand.sentences.data import FOLDS, TextData
from evenhand.sentences.debiaser import ENCODER, Debiaser
from evenhand.sentences.erasers import Hard
from evenhand.sentences.ready import write_matrix
from evenhand.sentences.rows import Rows
from evenhand.sentences.scoring import NOT_SCORED, WHY_UNDEFINED, rates_table, score_folds
from evenhand.task import configurable
from evenhand.words.utility import similarity_kept

STOCK = "sentence_transformers"
COMPARED_ROWS = 1000
NOTABLE_GROWTH = 0.005
HEADLINE = ("accuracy", "tpr_gap", "linear_probe", "swap_distance", "seat", "stsb")


@configurable
class SentenceDebias(ClosedFormModule):
    """Fitted in closed form, on all the rows of one epoch.

    A batch is a dict of `vectors`, [rows, d]. It can have `labels` and `groups`, [rows], with -1
    for unknown, and `versions`, [rows, classes, d]: each text written for each class. Extra
    metrics are updated with the vectors `(after, before)`, both [rows, d].

    Args:
        eraser: Anything whose `fit(rows)` gives an eraser of `evenhand.erasure`.
        strength: From 0, no change, to 1.
        reweight: Whether the classifier after erasure is trained as if label and group were
            independent.
    """

    task = "sentences"
    objective = ("val/tradeoff", "max")

    eraser: Any = field(default_factory=Hard)
    strength: Fraction = 1.0
    reweight: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.fitted: AnyEraser | None = None
        self.rates = pl.DataFrame()

    def after_training(self) -> list[str]:
        return ["model.strength", "model.reweight"]

    def forward(self, vectors: Tensor) -> Tensor:
        """The debiased unit vectors, [rows, d]."""
        return self._debiaser()(vectors)

    def predict_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> Tensor:
        return self(batch["vectors"])

    def fit_epoch(self) -> None:
        self.fitted = self.eraser.fit(self._take_rows()[0])

    def on_validation_epoch_end(self) -> None:
        if self.batches:
            rows, folds, _ = self._take_rows()
            figures = score_folds(rows, folds, lambda _: self, self.reweight).figures
            figures |= self._change("val", rows.vectors[folds != NOT_SCORED])
            self._record("val", figures | {"tradeoff": _tradeoff(figures)})

    def on_test_epoch_end(self) -> None:
        rows, folds, batch = self._take_rows()
        fit = self._fit_again if batch.get("is_fitted_on") else lambda _: self
        scored = {
            "before": score_folds(rows, folds, lambda _: _unchanged, reweight=False),
            "after": score_folds(rows, folds, fit, self.reweight),
        }
        for stage, transform in (("before", _unchanged), ("after", self)):
            self._record(stage, scored[stage].figures)
            if batch.get("seat"):
                self.record(f"{stage}/seat", metrics.seat(batch["seat"], transform))
            if batch.get("stsb"):
                first, second, ratings = batch["stsb"]
                self.record(f"{stage}/stsb", metrics.stsb(first, second, ratings, transform))
        self._record("after", self._change("after", rows.vectors[folds != NOT_SCORED]))
        self.rates = rates_table(rows, folds, scored, batch.get("names", {}))
        self.warnings = self._warnings(has_texts=rows.versions is not None)

    def get_extra_state(self) -> dict[str, Any]:
        return {"eraser": self.fitted and vars(self.fitted)}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.fitted = state["eraser"] and eraser_of(state["eraser"])

    def headline(self) -> list[str]:
        names = [f"{stage}/{name}" for name in HEADLINE for stage in ("before", "after")]
        return [name for name in names if name in self.metrics]

    def tradeoff(self) -> dict[str, str]:
        def first_of(*names: str) -> str:
            measured = (name for name in names if self.metrics.get(f"after/{name}") is not None)
            return f"after/{next(measured, names[-1])}"

        return {
            "utility": first_of("accuracy", "similarity_kept"),
            "fairness": first_of("tpr_gap", "linear_probe", "swap_distance"),
            "direction": "min",
        }

    def rows(self) -> dict[str, pl.DataFrame]:
        return {"rates": self.rates} if len(self.rates) else {}

    def export_names(self, data: TextData) -> list[str]:
        return ["model", "rates.csv", STOCK if data.has_texts() else "vectors.npy"]

    def export(self, folder: Path) -> None:
        data, debiaser = self.datamodule(), self._debiaser()
        debiaser.save(folder / "model")
        for name, table in self.rows().items():
            write_table(table, folder / f"{name}.csv")
        if data.has_texts():
            stock.copy_model(data.encoder.folder(), folder / "model" / ENCODER)
            if isinstance(debiaser.eraser, Eraser):
                shutil.copytree(folder / "model" / ENCODER, folder / STOCK)
                stock.add_eraser(folder / STOCK, debiaser.eraser, self.strength)
        else:
            shape = data.num_rows, debiaser.width()
            write_matrix(folder / "vectors.npy", map(debiaser, data.all_vectors()), shape)
        write_manifest(folder / "model", self.task, strength=self.strength, column=data.column)

    def load_export(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.fitted = Debiaser.load(folder, self.strength).eraser

    def _debiaser(self) -> Debiaser:
        if self.fitted is None:
            raise InputError("the model is not fitted; call trainer.fit first")
        return Debiaser(self.fitted, self.strength)

    def _fit_again(self, rows: Rows) -> Debiaser:
        return Debiaser(self.eraser.fit(rows), self.strength)

    def _take_rows(self) -> tuple[Rows, Tensor, Batch]:
        """The epoch's rows, their folds, and the first batch, which holds all else."""
        batches = self.take_batches()
        rows = Rows.of(batches)
        if self.reweight and not (rows.has_labels() and rows.has_groups()):
            raise InputError("model.reweight needs both data.label and data.attribute")
        if "folds" in batches[0]:
            return rows, torch.cat([batch["folds"] for batch in batches]).cpu(), batches[0]
        return rows, torch.arange(len(rows)) % FOLDS, batches[0]

    def _change(self, stage: str, vectors: Tensor) -> dict[str, Any]:
        if len(self.user_metrics):
            self.user_metrics.reset()
            self.user_metrics.update(self(vectors).to(self.device), vectors.to(self.device))
            self.record_all(stage, self.user_metrics)
        sample = vectors[:: len(vectors) // COMPARED_ROWS + 1]
        return {"similarity_kept": similarity_kept(sample, self(sample))}

    def _record(self, stage: str, figures: dict[str, Any]) -> None:
        for name, value in figures.items():
            self.record(f"{stage}/{name}", value, WHY_UNDEFINED.get(name, ""))

    def _warnings(self, has_texts: bool) -> list[str]:
        before, after = (self.metrics.get(f"{stage}/tpr_gap") for stage in ("before", "after"))
        warnings = []
        if before is not None and after is not None and after > before + NOTABLE_GROWTH:
            warnings.append(f"the TPR gap grew, from {before:.3f} to {after:.3f}")
        if has_texts and not isinstance(self.fitted, Eraser):
            warnings.append(
                f"this eraser is not affine, so the run has no {STOCK}/; `evenhand predict` and "
                "`evenhand.load` apply it"
            )
        return warnings


def _unchanged(vectors: Tensor) -> Tensor:
    return vectors


def _tradeoff(figures: dict[str, Any]) -> float | None:
    """Utility less bias, by the most telling figures that the data allows."""
    if "tpr_gap" in figures:
        return figures["accuracy"] - figures["tpr_gap"]
    utility = figures.get("accuracy", figures["similarity_kept"])
    bias = figures.get("linear_probe", figures.get("swap_distance"))
    return None if utility is None or bias is None else utility - bias / 4
