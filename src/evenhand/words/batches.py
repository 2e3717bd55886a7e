"""The words of an epoch's batches, as one vocabulary with a lexicon."""

from typing import NamedTuple

import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.erasure import bias_subspace
from evenhand.errors import InputError
from evenhand.words.known import KnownWords
from evenhand.words.lexicon import LexiconFile
from evenhand.words.vocabulary import Vocabulary
lazy from evenhand.closed_form import Batch


class Words(NamedTuple):
    vocabulary: Vocabulary
    known: KnownWords

    @classmethod
    def of(cls, batches: list[Batch]) -> Words:
        """On the CPU, where scikit-learn works."""
        vocabulary = vocabulary_of(batches)
        if len(batches) == 1 and "known" in batches[0]:
            return cls(vocabulary, batches[0]["known"])
        lexicon = batches[0].get("lexicon") or LexiconFile().read()
        return cls(vocabulary, KnownWords(lexicon, vocabulary))

    def defining_sets(self) -> Tensor:
        """[sets, classes, d]"""
        return self.vocabulary.vectors[torch.tensor(self.known.defining)]

    def yardstick(self) -> Tensor:
        """The directions in which bias is measured, [k, d], whatever a method removes."""
        return bias_subspace(self.defining_sets(), "pca", self.known.k)[0]


def vocabulary_of(batches: list[Batch]) -> Vocabulary:
    if any("words" not in batch or "vectors" not in batch for batch in batches):
        raise InputError("a batch needs `words`, a list, and `vectors`, [words, d]")
    if len(batches) == 1 and "is_zero" in batches[0]:  # It is ready, and too large to copy.
        (batch,) = batches
        return Vocabulary(batch["words"], batch["vectors"].cpu(), batch["is_zero"].cpu())
    words = pl.Series([word for batch in batches for word in batch["words"]], dtype=pl.String)
    vectors = torch.cat([torch.as_tensor(batch["vectors"]).cpu() for batch in batches])
    if vectors.ndim != 2 or len(vectors) != len(words) or not vectors.isfinite().all():
        raise InputError("expected one row of finite numbers for each word")
    return Vocabulary(words, normalize(vectors), ~vectors.any(1))
