"""A linear classifier that finds more specific words from the lexicon's list."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

FOLDS = 3
MIN_SEEDS = 15
OTHER_WORDS = 12_000


@dataclass
class Classifier:
    """A word is specific if weights . vector >= threshold. The rates are from held-out folds."""

    weights: np.ndarray
    threshold: float
    precision: float
    recall: float


def fit_classifier(vectors: np.ndarray, is_seed: np.ndarray, seed: int) -> Classifier:
    """The mean of one SVM for each fold, with the threshold of highest F1 on the held-out folds.

    Each SVM learns from a sample of the other words; the threshold sees them all.
    """
    random = np.random.default_rng(seed)
    is_sampled = is_seed | (random.random(len(is_seed)) < OTHER_WORDS / len(is_seed))
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(vectors, is_seed))

    def fit(rows: np.ndarray) -> LinearSVC:
        rows = rows[is_sampled[rows]]
        return LinearSVC(dual=False, tol=1e-3).fit(vectors[rows], is_seed[rows])

    with ThreadPoolExecutor() as pool:
        models = list(pool.map(fit, [rows for rows, _ in folds]))
    scores = np.empty(len(is_seed))
    for model, (_, held_out) in zip(models, folds, strict=True):
        scores[held_out] = model.decision_function(vectors[held_out])
    precision, recall, thresholds = precision_recall_curve(is_seed, scores)
    best = (precision * recall / (precision + recall + 1e-12))[:-1].argmax()
    weights = np.mean([model.coef_[0] for model in models], 0).astype("float32")
    threshold = thresholds[best] - np.mean([model.intercept_ for model in models])
    return Classifier(weights, float(threshold), float(precision[best]), float(recall[best]))
