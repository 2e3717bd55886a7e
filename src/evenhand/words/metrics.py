"""Every metric of one set of vectors. Each is a value, or None and the reason."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from evenhand.erasure.probes import cluster_accuracy, probe_accuracy
from evenhand.words import residual
from evenhand.words.known import KnownWords
from evenhand.words.residual import WordPool
from evenhand.words.utility import MIN_COVERAGE, NOT_COVERED, similarity_kept
from evenhand.words.weat import weat

Metrics = dict[str, tuple[float | None, str]]
COMPARED_WORDS = 1000
NO_SPREAD = "all the words are equally associated, up to rounding"


def direct_bias(vectors: Tensor, basis: Tensor) -> float:
    """The mean |cos(w, g)|; for several directions, the mean length inside their span."""
    return float((vectors @ basis.T).norm(dim=1).mean())


def lexicon_metrics(vectors: Any, known: KnownWords, basis: Tensor) -> Metrics:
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


def residual_metrics(vectors: Any, pool: WordPool, seed: int) -> Metrics:
    def measure(share: float, probe: Callable[..., float], option: Any) -> tuple[float | None, str]:
        places, classes = pool.ends(share)
        if not residual.is_enough(classes):
            return None, residual.TOO_FEW
        return probe(vectors[pool.rows[places]], classes, option), ""

    return {
        "cluster_accuracy": measure(residual.CLUSTERED_SHARE, cluster_accuracy, seed),
        "linear_probe": measure(residual.PROBED_SHARE, probe_accuracy, "linear"),
        "rbf_probe": measure(residual.PROBED_SHARE, probe_accuracy, "rbf"),
    }


def change_metrics(after: Any, pool: WordPool) -> Metrics:
    kept = similarity_kept(pool.vectors[:COMPARED_WORDS], after[pool.rows[:COMPARED_WORDS]])
    return {"similarity_kept": (kept, residual.TOO_FEW)}


def tuning_metrics(after: Any, pool: WordPool, seed: int) -> Metrics:
    """Figures that use no test set, and their `tradeoff`, which is the task's objective."""
    metrics = residual_metrics(after, pool, seed) | change_metrics(after, pool)
    weights = {"similarity_kept": 1, "cluster_accuracy": -0.25, "linear_probe": -0.25}
    terms = [
        weight * value
        for name, weight in weights.items()
        if (value := metrics[name][0]) is not None
    ]
    return metrics | {
        "tradeoff": (sum(terms) if len(terms) == len(weights) else None, residual.TOO_FEW)
    }
