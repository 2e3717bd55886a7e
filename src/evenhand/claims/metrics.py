"""Accuracy, and how sure of it one can be."""

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torchmetrics.functional.classification import multiclass_accuracy, multiclass_f1_score

from evenhand.claims.reading import evidence_groups

RESAMPLES = 1000


def targets_of(labels: pl.Series, classes: list[str]) -> Tensor:
    """Each label's class. A label that training lacked gets one more, which is never predicted."""
    codes = labels.replace_strict(classes, range(len(classes)), default=len(classes))
    return torch.tensor(codes.cast(pl.Int64).to_numpy())


def accuracy(verdicts: Tensor, targets: Tensor) -> float:
    return float(multiclass_accuracy(verdicts, targets, num_classes=4, average="micro"))


def macro_f1(verdicts: Tensor, targets: Tensor) -> float:
    """The mean F1 over the classes that the set holds."""
    scores = multiclass_f1_score(verdicts, targets, num_classes=4, average="none")
    return float(scores[targets.unique()].mean())


def robust_accuracy(verdicts: Tensor, targets: Tensor, guesses: Tensor) -> float:
    """The mean of the accuracies on the rows where a claim-only guess is right and where it is
    wrong. A model that follows the guess scores 0.5, however good the guess is."""
    groups = [rows for rows in (guesses == targets, guesses != targets) if rows.any()]
    return float(np.mean([accuracy(verdicts[rows], targets[rows]) for rows in groups]))


def accuracy_interval(is_right: Tensor, evidence: pl.Series) -> tuple[float, float]:
    """A 95% bootstrap interval. Rows that share their evidence are resampled together."""
    cluster = evidence.rank("dense").to_numpy() - 1
    right, size = np.bincount(cluster, is_right.numpy()), np.bincount(cluster)
    random = np.random.default_rng(0)
    draws = (random.integers(len(size), size=len(size)) for _ in range(RESAMPLES))
    low, high = np.quantile(
        [right[draw].sum() / size[draw].sum() for draw in draws], [0.025, 0.975]
    )
    return float(low), float(high)


def score_set(
    verdicts: dict[str, Tensor], frame: pl.DataFrame, classes: list[str]
) -> dict[str, float]:
    """`verdicts` has the model's under "", and those of its variants under their suffixes."""
    targets = targets_of(frame["label"], classes)
    scores = {f"accuracy{suffix}": accuracy(value, targets) for suffix, value in verdicts.items()}
    interval = accuracy_interval(verdicts[""] == targets, evidence_groups(frame))
    scores["accuracy_low"], scores["accuracy_high"] = interval
    return scores | {"macro_f1": macro_f1(verdicts[""], targets)}


def class_mismatch(labels: pl.Series, classes: list[str]) -> str | None:
    """How a set is scored when its classes are not the model's."""
    if unknown := sorted(set(labels) - set(classes)):
        return f"the model never saw {unknown[0]}, so those rows count as wrong"
    if absent := sorted(set(classes) - set(labels)):
        return f"the set has no {absent[0]} rows, so that verdict counts as wrong"
    return None
