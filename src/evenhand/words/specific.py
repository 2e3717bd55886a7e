"""A linear classifier that finds more specific words from the lexicon's list."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

from evenhand.words.debiaser import Protection
from evenhand.words.known import FREQUENT, KnownWords
from evenhand.words.vocabulary import Vocabulary

FOLDS = 3
MIN_SEEDS = 15
OTHER_WORDS = 12_000
TOO_FEW_SEEDS = f"it needs {MIN_SEEDS} words of each kind, so only the listed ones are protected"


@dataclass
class Classifier:
    """A word is specific if weights . vector >= threshold. The rates are from held-out folds."""

    weights: np.ndarray
    threshold: float
    precision: float
    recall: float


def find_specific(
    vocabulary: Vocabulary, known: KnownWords, method: str, seed: int
) -> tuple[Protection, dict[str, float | None]]:
    """The words to leave alone, and the classifier's precision and recall if there is to be one."""
    vectors = vocabulary.vectors
    listed = [] if method == "none" else known.specific_words()
    neutral = known.words.gather(known.neutral).to_list()
    by_list = Protection(listed, neutral, torch.zeros(vectors.shape[1]), threshold=1.0)
    if method != "classifier":
        return by_list, {}
    is_seed = by_list.covers(known.words, vectors)
    rows = is_seed.index_fill(0, torch.arange(min(FREQUENT, len(is_seed))), True)
    if min(int(is_seed.sum()), int((rows & ~is_seed).sum())) < MIN_SEEDS:
        return by_list, {"precision": None, "recall": None}
    found = fit_classifier(vectors[rows].numpy(), is_seed[rows].numpy(), seed)
    protection = Protection(listed, neutral, torch.from_numpy(found.weights), found.threshold)
    return protection, {"precision": found.precision, "recall": found.recall}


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
