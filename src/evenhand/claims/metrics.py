"""Accuracy, and how sure of it one can be, as functions and as torchmetrics.

`preds` is each row's class, [rows], or a score for each class, [rows, classes]. `target` is [rows].
"""

from typing import Any, ClassVar

import numpy as np
import polars as pl
import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection
from torchmetrics.functional.classification import multiclass_f1_score
from torchmetrics.utilities import dim_zero_cat

RESAMPLES = 1000


def accuracy(preds: Tensor, target: Tensor) -> Tensor:
    return (_classes(preds) == target).double().mean()


def majority_accuracy(target: Tensor) -> Tensor:
    """That of the best constant verdict."""
    return target.bincount().max().double() / len(target)


def macro_f1(preds: Tensor, target: Tensor) -> Tensor:
    """The mean F1 over the classes that the set holds."""
    verdicts = _classes(preds)
    count = int(max(verdicts.max(), target.max())) + 2
    return multiclass_f1_score(verdicts, target, count, average="none")[target.unique()].mean()


def robust_accuracy(preds: Tensor, target: Tensor, guesses: Tensor) -> Tensor:
    """The mean of the accuracies on the rows where a claim-only guess is right and where it is
    wrong. A model that follows the guess scores 0.5, however good the guess is."""
    groups = [rows for rows in (guesses == target, guesses != target) if rows.any()]
    return torch.stack([accuracy(preds[rows], target[rows]) for rows in groups]).mean()


def accuracy_interval(preds: Tensor, target: Tensor, clusters: Tensor) -> Tensor:
    """A 95% bootstrap interval, [2]. Rows with the same number in `clusters` are drawn together."""
    cluster = clusters.unique(return_inverse=True)[1].cpu().numpy()
    is_right = (_classes(preds) == target).cpu().numpy()
    right, size = np.bincount(cluster, is_right), np.bincount(cluster)
    if is_right.all() or not is_right.any():  # Every draw would be alike; this bound is exact.
        bound = 0.025 ** (1 / len(size))
        return torch.tensor(
            [bound, 1.0] if is_right.all() else [0.0, 1 - bound], dtype=torch.float64
        )
    random = np.random.default_rng(0)
    draws = (random.integers(len(size), size=len(size)) for _ in range(RESAMPLES))
    accuracies = [right[draw].sum() / size[draw].sum() for draw in draws]
    return torch.from_numpy(np.quantile(accuracies, [0.025, 0.975]))


class VerdictMetric(Metric):
    """Collects the rows of every `update`, and computes over them all."""

    full_state_update = False
    is_differentiable = False
    higher_is_better: bool | None = True
    columns: ClassVar[tuple[str, ...]] = ("preds", "target")

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for name in self.columns:
            self.add_state(name, [], dist_reduce_fx="cat")

    def update(self, preds: Tensor, target: Tensor) -> None:
        self.collect(preds, target)

    def collect(self, preds: Tensor, *others: Tensor) -> None:
        for name, values in zip(self.columns, (_classes(preds), *others), strict=True):
            getattr(self, name).append(values)

    def collected(self) -> list[Tensor]:
        return [dim_zero_cat(getattr(self, name)) for name in self.columns]


class VerdictAccuracy(VerdictMetric):
    def compute(self) -> Tensor:
        return accuracy(*self.collected())


class MacroF1(VerdictMetric):
    """See `macro_f1`."""

    def compute(self) -> Tensor:
        return macro_f1(*self.collected())


class RobustAccuracy(VerdictMetric):
    """See `robust_accuracy`."""

    columns = ("preds", "target", "guesses")

    def update(self, preds: Tensor, target: Tensor, guesses: Tensor) -> None:  # type: ignore[override]
        self.collect(preds, target, guesses)

    def compute(self) -> Tensor:
        return robust_accuracy(*self.collected())


class AccuracyInterval(VerdictMetric):
    """See `accuracy_interval`. It computes `accuracy_low` and `accuracy_high`."""

    columns = ("preds", "target", "clusters")

    def update(self, preds: Tensor, target: Tensor, clusters: Tensor) -> None:  # type: ignore[override]
        self.collect(preds, target, clusters)

    def compute(self) -> dict[str, Tensor]:
        low, high = accuracy_interval(*self.collected())
        return {"accuracy_low": low, "accuracy_high": high}


def verdict_metrics() -> MetricCollection:
    """All that a run reports of its verdicts. Update it with `guesses` and `clusters` by name."""
    metrics: dict[str, Any] = {
        "accuracy": VerdictAccuracy(),
        "interval": AccuracyInterval(),
        "macro_f1": MacroF1(),
        "robust_accuracy": RobustAccuracy(),
    }
    return MetricCollection(metrics, compute_groups=False)


def clusters_of(groups: pl.Series) -> Tensor:
    return groups.rank("dense").to_torch()


def _classes(preds: Tensor) -> Tensor:
    return preds.argmax(1) if preds.ndim == 2 else preds
