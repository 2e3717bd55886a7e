"""The unlisted words to fit on, and those in which remaining bias is sought (Gonen and Goldberg
2019)."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.errors import InputError
from evenhand.subspace import centred_sets
from evenhand.words.known import FREQUENT, KnownWords
from evenhand.words.vocabulary import Vocabulary

CLUSTERED_SHARE, PROBED_SHARE = 0.01, 0.05
MIN_PER_CLASS = 10
TOO_FEW = f"too few neutral words: each class needs {MIN_PER_CLASS} among the most biased"


@dataclass
class WordPool:
    """Unlisted words, and the axes along which they lean towards each class before debiasing."""

    rows: Tensor  # [words], their places in the vocabulary
    vectors: Tensor  # [words, d], before debiasing
    axes: Tensor  # [classes, d]

    @property
    def leaning(self) -> Tensor:
        """[words, classes]"""
        return self.vectors @ self.axes.T

    def ranked_by(self, members: Tensor) -> WordPool:
        """The same words, leaning towards other classes: one vector for each, [classes, d]."""
        return replace(self, axes=_axes_of(members))

    def sample(self, count: int) -> Tensor:
        """The places of up to `count` words, from the most frequent to the least."""
        return torch.arange(0, len(self.rows), len(self.rows) // count + 1)

    def ends(self, share: float, least: int = 0) -> tuple[Tensor, Tensor]:
        """The places in the pool of the `share` that lean most to each class, and their classes."""
        leaning = self.leaning
        words, classes = leaning.shape
        count = min(max(round(share * words), least), words // classes)
        own = leaning.where(leaning == leaning.amax(1, keepdim=True), -torch.inf)
        places = own.topk(count, dim=0).indices.T.flatten()
        return places, torch.arange(classes).repeat_interleave(count)

    def most_biased(self, share: float) -> tuple[Tensor, Tensor]:
        """Vectors and classes to fit on: those of `ends`, and enough of each class."""
        places, classes = self.ends(share, least=MIN_PER_CLASS)
        if not is_enough(classes):
            raise InputError(f"this method cannot be fitted on {TOO_FEW}")
        return self.vectors[places], classes


def thirds(vocabulary: Vocabulary, known: KnownWords, seed: int) -> dict[str, WordPool]:
    """The frequent unlisted words, split into those to fit on, to validate on and to test on.

    No setting of a method moves them, so a word that a method spares is still measured.
    """
    words, vectors = vocabulary.words.head(FREQUENT), vocabulary.vectors
    is_plain = words.str.contains(r"^[\p{L}\p{M}]+$") & words.is_first_distinct()
    rows = (is_plain.to_torch() & known.is_unlisted[:FREQUENT]).nonzero()[:, 0]
    order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))
    fit, val, test = (rows[part].sort().values for part in order.tensor_split(3))
    fit = fit[~torch.isin(fit, torch.tensor(known.measured(), dtype=torch.long))]
    # As in the paper, one set (she - he) ranks the words, not the direction that is removed.
    axes = _axes_of(vectors[known.rank_by])
    parts = {"fit": fit, "val": val, "test": test}
    return {name: WordPool(part, vectors[part], axes) for name, part in parts.items()}


def _axes_of(members: Tensor) -> Tensor:
    return normalize(centred_sets([members]))


def is_enough(classes: Tensor) -> bool:
    return len(classes) > 0 and int(classes.bincount().min()) >= MIN_PER_CLASS
