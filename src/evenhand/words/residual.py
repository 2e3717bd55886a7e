"""The neutral words in which bias that survives is sought (Gonen and Goldberg 2019)."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.errors import InputError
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

    rows: Tensor  # [words], their places in the vocabulary
    vectors: Tensor  # [words, d], before debiasing
    leaning: Tensor  # [words, classes]

    def ends(self, share: float, least: int = 0) -> tuple[Tensor, Tensor]:
        """The places in the pool of the `share` that lean most to each class, and their classes."""
        words, classes = self.leaning.shape
        count = min(max(round(share * words), least), words // classes)
        own = self.leaning.where(self.leaning == self.leaning.amax(1, keepdim=True), -torch.inf)
        places = own.topk(count, dim=0).indices.T.flatten()
        return places, torch.arange(classes).repeat_interleave(count)

    def most_biased(self, share: float) -> tuple[Tensor, Tensor]:
        """Vectors and classes to fit on: those of `ends`, and enough of each class."""
        places, classes = self.ends(share, least=MIN_PER_CLASS)
        if not is_enough(classes):
            raise InputError(f"this method cannot be fitted on {TOO_FEW}")
        return self.vectors[places], classes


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
        name: WordPool(part, vectors[part], vectors[part] @ normalize(axes).T)
        for name, part in zip(("fit", "val", "test"), parts, strict=True)
    }


def is_enough(classes: Tensor) -> bool:
    return len(classes) > 0 and int(classes.bincount().min()) >= MIN_PER_CLASS
