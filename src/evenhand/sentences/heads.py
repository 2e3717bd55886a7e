"""Classifiers that are trained on the vectors after erasure: one for the task, two as probes."""

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from torch import Tensor

from evenhand.files.categories import UNKNOWN
from evenhand.sentences.rows import Rows

INVERSE_PENALTY = 10
ROWS_FOR_RBF = 1500


def predict_labels(taught: Rows, vectors: Tensor, reweight: bool) -> Tensor:
    weights = independence_weights(taught.labels, taught.groups) if reweight else None
    return _predict(_logistic(), taught.vectors, taught.labels, vectors, weights)


def guess_groups(taught: Rows, vectors: Tensor) -> Tensor:
    return _predict(_logistic(class_weight="balanced"), taught.vectors, taught.groups, vectors)


def rbf_accuracy(taught: Rows, tested: Rows) -> float:
    """On a sample of each, since an SVM's time grows with the square of the rows."""
    first, second = (_known_sample(rows.groups) for rows in (taught, tested))
    probe = SVC(class_weight="balanced")
    guesses = _predict(probe, taught.vectors[first], taught.groups[first], tested.vectors[second])
    return balanced_accuracy(guesses, tested.groups[second])


def balanced_accuracy(guesses: Tensor, groups: Tensor) -> float:
    """The mean of the groups' recalls, so that chance is 1 / groups."""
    known = groups[groups != UNKNOWN].unique()
    recalls = [float((guesses[groups == group] == group).float().mean()) for group in known]
    return float(torch.tensor(recalls).mean())


def independence_weights(labels: Tensor, groups: Tensor) -> Tensor:
    """P(label) P(group) / P(label, group), under which the two are independent (Kamiran and
    Calders 2012). A row that lacks either has the weight 1."""
    is_known = (labels != UNKNOWN) & (groups != UNKNOWN)
    label, group = labels[is_known], groups[is_known]
    weights, cell = torch.ones(len(labels)), label * (int(groups.max()) + 1) + group
    expected = label.bincount()[label] * group.bincount()[group] / len(cell)
    weights[is_known] = expected / cell.bincount()[cell]
    return weights


def _logistic(class_weight: str | None = None) -> LogisticRegression:
    return LogisticRegression(C=INVERSE_PENALTY, class_weight=class_weight, max_iter=1000)


def _predict(
    model: LogisticRegression | SVC,
    taught: Tensor,
    classes: Tensor,
    vectors: Tensor,
    weights: Tensor | None = None,
) -> Tensor:
    is_known = classes != UNKNOWN
    if len(classes[is_known].unique()) < 2 or not len(vectors):
        return classes.max().repeat(len(vectors))
    known_weights = None if weights is None else weights[is_known].numpy()
    model.fit(taught[is_known].numpy(), classes[is_known].numpy(), sample_weight=known_weights)
    return torch.from_numpy(model.predict(vectors.numpy()))


def _known_sample(groups: Tensor) -> Tensor:
    order = torch.randperm(len(groups), generator=torch.Generator().manual_seed(0))
    return order[groups[order] != UNKNOWN][:ROWS_FOR_RBF]
