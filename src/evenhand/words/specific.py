"""Which words are left alone: the lexicon's, and those that are found to be like them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

from evenhand.words.debiaser import Protection
from evenhand.words.known import FREQUENT, KnownWords
from evenhand.words.pools import WordPool
from evenhand.words.relatives import find_relatives
from evenhand.words.vocabulary import Vocabulary

FOLDS = 3
MIN_SEEDS = 15
COMPARED_WORDS = 2000
TOO_FEW_SEEDS = "too few of the listed words are in the vocabulary"
Rates = dict[str, float | None]


def find_specific(
    vocabulary: Vocabulary, known: KnownWords, pool: WordPool, method: str
) -> tuple[Protection, Rates]:
    """The words to leave alone, and the precision and recall with which the method finds listed
    words that it was not given. Of the unlisted words, it learns only from the `pool`."""
    listed = [] if method == "none" else known.specific_words()
    neutral = known.words.gather(known.neutral).to_list()
    by_list = Protection(listed, neutral, torch.zeros(vocabulary.vectors.shape[1]), threshold=1.0)
    if method == "classifier":
        return _with_relatives(by_list, vocabulary, known, pool)
    if method == "svm":
        return _with_svm(by_list, vocabulary, pool)
    return by_list, {}


def _with_relatives(
    by_list: Protection, vocabulary: Vocabulary, known: KnownWords, pool: WordPool
) -> tuple[Protection, Rates]:
    found = find_relatives(vocabulary, known, pool.vectors[pool.sample(COMPARED_WORDS)])
    seeds = vocabulary.find(by_list.specific).keys()
    hits = len(seeds & found.keys())
    frequent = found.keys() & {*seeds, *vocabulary.words.head(FREQUENT)}
    rates: Rates = {
        "precision": hits / len(frequent) if frequent else None,
        "recall": hits / len(seeds) if seeds else None,
    }
    added = sorted(found.keys() - {*by_list.specific, *by_list.neutral})
    return replace(by_list, relatives={word: found[word] for word in added}), rates


def _with_svm(
    by_list: Protection, vocabulary: Vocabulary, pool: WordPool
) -> tuple[Protection, Rates]:
    """The mean of one SVM for each fold, with the threshold of highest F1 on the held-out folds."""
    seeds = vocabulary.vectors[sorted(vocabulary.find(by_list.specific).values())]
    if min(len(seeds), len(pool.rows)) < MIN_SEEDS:
        return by_list, {"precision": None, "recall": None}
    vectors = torch.cat([seeds, pool.vectors]).numpy()
    is_seed = np.arange(len(vectors)) < len(seeds)
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(vectors, is_seed))

    def fit(rows: np.ndarray) -> LinearSVC:
        return LinearSVC(dual=False, tol=1e-3).fit(vectors[rows], is_seed[rows])

    with ThreadPoolExecutor() as threads:
        models = list(threads.map(fit, [rows for rows, _ in folds]))
    scores = np.empty(len(is_seed))
    for model, (_, held_out) in zip(models, folds, strict=True):
        scores[held_out] = model.decision_function(vectors[held_out])
    counts = np.where(is_seed, 1, 3)  # The pool is a third of the unlisted words.
    precision, recall, thresholds = precision_recall_curve(is_seed, scores, sample_weight=counts)
    best = (precision * recall / (precision + recall + 1e-12))[:-1].argmax()
    weights = torch.from_numpy(np.mean([model.coef_[0] for model in models], 0)).float()
    threshold = float(thresholds[best] - np.mean([model.intercept_ for model in models]))
    rates: Rates = {"precision": float(precision[best]), "recall": float(recall[best])}
    return replace(by_list, weights=weights, threshold=threshold), rates
