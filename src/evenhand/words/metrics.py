"""Every metric of one set of vectors. Each is a value, or None and the reason."""

from collections.abc import Callable
from statistics import mean
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.erasure.probes import cluster_accuracy, probe_accuracy, strong_probe_accuracy
from evenhand.errors import InputError
from evenhand.words.debiaser import Debiased, Vectors
from evenhand.words.known import FREQUENT, KnownWords
from evenhand.words.pools import CLUSTERED_SHARE, PROBED_SHARE, TOO_FEW, WordPool, is_enough
from evenhand.words.utility import MIN_COVERAGE, NOT_COVERED, neighbours_kept, similarity_kept
from evenhand.words.vocabulary import Vocabulary
from evenhand.words.weat import weat

Metrics = dict[str, tuple[float | None, str]]
COMPARED_WORDS, WORDS_WITH_NEIGHBOURS = 1000, 500
PLACEBOS, PLACEBO_WORDS = 3, 1000
NO_SPREAD = "all the words are equally associated, up to rounding"


def direct_bias(vectors: Tensor, basis: Tensor) -> float:
    """The mean |cos(w, g)|; for several directions, the mean length inside their span."""
    return float((vectors @ basis.T).norm(dim=1).mean())


def direct_bias_all(
    vectors: Vectors, vocabulary: Vocabulary, known: KnownWords, basis: Tensor
) -> Metrics:
    """Over every word that the lexicon does not list as specific, spared or not."""
    lengths = torch.cat([(vectors[rows] @ basis.T).norm(dim=1) for rows in vocabulary.slices()])
    return {"direct_bias_all": (float(lengths[known.is_unlisted].mean()), "every word is listed")}


def lexicon_metrics(vectors: Vectors, known: KnownWords, basis: Tensor) -> Metrics:
    def covered(words: list[str]) -> list[int]:
        rows = known.rows(words)
        return rows if len(rows) >= MIN_COVERAGE * len(set(words)) else []

    neutral = covered(known.lexicon.neutral)
    why = NOT_COVERED if known.lexicon.neutral else "the lexicon lists no neutral words"
    metrics: Metrics = {
        "direct_bias": (direct_bias(vectors[neutral], basis) if neutral else None, why)
    }
    for name, test in known.lexicon.weat.items():
        sets = [covered(words) for _, words in test]
        scores = weat(*(vectors[rows] for rows in sets)) if all(sets) else {}
        for part in ("statistic", "effect_size", "p_value"):
            metrics[f"weat{name}_{part}"] = scores.get(part), NO_SPREAD if scores else NOT_COVERED
    return metrics


def residual_metrics(vectors: Vectors, pool: WordPool, seed: int) -> Metrics:
    def measure(share: float, probe: Callable[..., float], option: Any) -> tuple[float | None, str]:
        places, classes = pool.ends(share)
        if not is_enough(classes):
            return None, TOO_FEW
        return probe(vectors[pool.rows[places]], classes, option), ""

    return {
        "cluster_accuracy": measure(CLUSTERED_SHARE, cluster_accuracy, seed),
        "linear_probe": measure(PROBED_SHARE, probe_accuracy, "linear"),
        "rbf_probe": measure(PROBED_SHARE, probe_accuracy, "rbf"),
    }


def strong_probe(vectors: Vectors, pools: dict[str, WordPool]) -> Metrics:
    """It learns from all the validation pool's ends, and is scored on the test pool's."""
    sets = []
    for pool in (pools["val"], pools["test"]):
        places, classes = pool.ends(PROBED_SHARE)
        if not is_enough(classes):
            return {"strong_probe": (None, TOO_FEW)}
        sets.append((vectors[pool.rows[places]], classes))
    return {"strong_probe": (strong_probe_accuracy(*sets), "")}


def placebo_probe(fit: Callable[[WordPool], Callable], pools: dict[str, WordPool]) -> Metrics:
    """The RBF probe, had the method been aimed at the difference of a few random frequent words."""
    taught, tested = pools["fit"], pools["test"]
    frequent, scores = taught.vectors[:PLACEBO_WORDS], []
    order = torch.randperm(len(frequent), generator=torch.Generator().manual_seed(0))
    for members in order.split(len(taught.axes))[:PLACEBOS]:
        places, classes = tested.ranked_by(frequent[members]).ends(PROBED_SHARE)
        if not is_enough(classes):
            break
        try:
            erase = fit(taught.ranked_by(frequent[members]))
        except InputError as error:
            return {"placebo_probe": (None, str(error))}
        scores.append(probe_accuracy(normalize(erase(tested.vectors[places])), classes, "rbf"))
    return {"placebo_probe": (mean(scores) if scores else None, TOO_FEW)}


def change_metrics(after: Debiased, pool: WordPool) -> Metrics:
    old, new = after.vocabulary.vectors[:FREQUENT], after[:FREQUENT]
    compared, sample = pool.rows[:COMPARED_WORDS], pool.rows[pool.sample(WORDS_WITH_NEIGHBOURS)]
    return {
        "similarity_kept": (similarity_kept(old[compared], new[compared]), TOO_FEW),
        "neighbours_kept": (neighbours_kept(old, new, sample), TOO_FEW),
    }


def tuning_metrics(after: Debiased, pool: WordPool, seed: int) -> Metrics:
    """Figures that use no test set, and their `tradeoff`, which is the task's objective."""
    metrics = residual_metrics(after, pool, seed) | change_metrics(after, pool)
    weights = {"similarity_kept": 1, "cluster_accuracy": -0.25, "linear_probe": -0.25}
    terms = [
        weight * value
        for name, weight in weights.items()
        if (value := metrics[name][0]) is not None
    ]
    return metrics | {"tradeoff": (sum(terms) if len(terms) == len(weights) else None, TOO_FEW)}
