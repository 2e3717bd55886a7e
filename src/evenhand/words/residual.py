"""Bias that survives the projection (Gonen and Goldberg 2019). Chance, 1 / classes, is ideal."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.svm import SVC
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.subspace import centred_sets
from evenhand.words.debiaser import Protection
from evenhand.words.known import FREQUENT, KnownWords
from evenhand.words.vocabulary import Vocabulary

CLUSTERED_SHARE, PROBED_SHARE = 0.01, 0.05
MIN_PER_CLASS = 10
TOO_FEW = f"too few neutral words: each class needs {MIN_PER_CLASS} among the most biased"


@dataclass
class WordPool:
    """Neutral words, with how far each leaned towards each class before debiasing."""

    rows: Tensor
    leaning: Tensor  # [words, classes]

    def ends(self, share: float, least: int = 0) -> tuple[Tensor, Tensor]:
        """The rows of the `share` of words that lean most to each class, and their classes."""
        words, classes = self.leaning.shape
        count = min(max(round(share * words), least), words // classes)
        own = self.leaning.where(self.leaning == self.leaning.amax(1, keepdim=True), -torch.inf)
        return self.rows[own.topk(count, dim=0).indices.T.flatten()], torch.arange(
            classes
        ).repeat_interleave(count)


def thirds(
    vocabulary: Vocabulary, known: KnownWords, protection: Protection, seed: int
) -> dict[str, WordPool]:
    """The frequent neutral words, split into those to fit on, to validate on and to test on."""
    words, vectors = vocabulary.words.head(FREQUENT), vocabulary.vectors
    is_plain = words.str.contains(r"^[\p{L}\p{M}]+$") & words.is_first_distinct()
    is_unlisted = torch.tensor((is_plain & ~words.is_in(known.specific_words())).to_numpy())
    is_kept = protection.covers(words, vectors[:FREQUENT]) | vocabulary.is_zero[:FREQUENT]
    rows = (is_unlisted & ~is_kept).nonzero()[:, 0]
    # As in the paper, one set (she - he) ranks the words, not the direction that is removed.
    axes = centred_sets([vectors[known.rank_by]])
    order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))
    parts = (rows[part].sort().values for part in order.tensor_split(3))
    return {
        name: WordPool(part, vectors[part] @ normalize(axes).T)
        for name, part in zip(("fit", "val", "test"), parts, strict=True)
    }


def cluster_accuracy(vectors: Tensor, classes: Tensor, seed: int) -> float | None:
    """How well k-means finds the classes again."""
    if not _is_enough(classes):
        return None
    count = int(classes.max()) + 1
    clusters = KMeans(count, n_init=10, random_state=seed).fit_predict(vectors.numpy())
    table = np.bincount(clusters * count + classes.numpy(), minlength=count**2).reshape(
        count, count
    )
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(classes))


def probe_accuracy(vectors: Tensor, classes: Tensor, kernel: str) -> float | None:
    """The accuracy of a classifier that learns the classes from every fifth word."""
    if not _is_enough(classes):
        return None
    x, y, is_taught = vectors.numpy(), classes.numpy(), np.arange(len(classes)) % 5 == 0
    probe = SVC(kernel=kernel).fit(x[is_taught], y[is_taught])
    return float(probe.score(x[~is_taught], y[~is_taught]))


def _is_enough(classes: Tensor) -> bool:
    return len(classes) > 0 and int(classes.bincount().min()) >= MIN_PER_CLASS
