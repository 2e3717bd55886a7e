"""Score vectors fold by fold: each row by an eraser and by heads that never saw it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl
import torch
from torch import Tensor

from evenhand.files.categories import UNKNOWN
from evenhand.sentences import heads
from evenhand.sentences.metrics import MIN_SUPPORT, Transform, swap_distance, tpr_gap
from evenhand.sentences.rows import Rows

NOT_SCORED = -1  # The fold of a row that is only learned from.
WHY_UNDEFINED = {
    "tpr_gap": f"no label has {MIN_SUPPORT} held-out rows in each of two groups",
    "swap_distance": "no held-out text has a word of the lexicon's sets",
}


@dataclass
class Scored:
    figures: dict[str, float]
    verdicts: Tensor  # [rows], each scored row's predicted label


def score_folds(
    rows: Rows, folds: Tensor, fit: Callable[[Rows], Transform], reweight: bool
) -> Scored:
    """`fit` gives the transform for a fold, from the rows outside it."""
    verdicts, guesses = torch.full((2, len(rows)), UNKNOWN)
    figures, versions = {}, []
    for fold in folds[folds != NOT_SCORED].unique():
        is_held_out = folds == fold
        taught, tested = rows.where(~is_held_out), rows.where(is_held_out)
        transform = fit(taught)
        taught, tested = (
            replace(each, vectors=transform(each.vectors)) for each in (taught, tested)
        )
        if rows.has_labels():
            verdicts[is_held_out] = heads.predict_labels(taught, tested.vectors, reweight)
        if rows.has_groups():
            guesses[is_held_out] = heads.guess_groups(taught, tested.vectors)
            if "rbf_probe" not in figures:  # It is the slowest, so one fold has to do.
                figures["rbf_probe"] = heads.rbf_accuracy(taught, tested)
        if tested.versions is not None:
            versions.append(transform(tested.versions.flatten(0, 1)).view_as(tested.versions))
    labels, groups = (
        each.where(folds != NOT_SCORED, UNKNOWN) for each in (rows.labels, rows.groups)
    )
    if rows.has_labels():
        figures["accuracy"] = float((verdicts == labels)[labels != UNKNOWN].float().mean())
    if rows.has_groups():
        figures["linear_probe"] = heads.balanced_accuracy(guesses, groups)
    if rows.has_labels() and rows.has_groups():
        figures["tpr_gap"] = float(tpr_gap(verdicts, labels, groups))
    if versions:
        figures["swap_distance"] = swap_distance(torch.cat(versions))
    return Scored(figures, verdicts)


def rates_table(
    rows: Rows, folds: Tensor, scored: dict[str, Scored], names: dict[str, list[str]]
) -> pl.DataFrame:
    """Each label's true positive rate in each group."""
    if not (names and rows.has_labels() and rows.has_groups()):
        return pl.DataFrame()
    frame = pl.DataFrame({"label": rows.labels.numpy(), "group": rows.groups.numpy()})
    hits = {stage: (each.verdicts == rows.labels).numpy() for stage, each in scored.items()}
    return (
        frame.with_columns(**hits)
        .filter(
            pl.Series((folds != NOT_SCORED).numpy()), pl.col("label") >= 0, pl.col("group") >= 0
        )
        .group_by("label", "group")
        .agg(pl.len().alias("rows"), pl.col(*scored).mean())
        .sort("label", "group")
        .with_columns(
            pl.col(key).replace_strict(dict(enumerate(each))) for key, each in names.items()
        )
    )
