"""Sentences that are the same for all data: SEAT's templates and the STS benchmark."""

from pathlib import Path

import polars as pl
import torch
from torch import Tensor

from evenhand.sentences.encoder import SentenceEncoder
from evenhand.words.lexicon import Lexicon


def seat_vectors(lexicon: Lexicon, encoder: SentenceEncoder) -> list[list[Tensor]]:
    """For each of the lexicon's WEAT tests, its four sets of words in all the templates."""
    sets = [
        [template.replace("{}", word) for word in words for template in lexicon.templates]
        for test in lexicon.weat.values()
        if all(words for _, words in test)
        for _, words in test
    ]
    if not sets:
        return []
    vectors = encoder.cached_vectors([text for texts in sets for text in texts])
    parts = vectors.split([len(texts) for texts in sets])
    return [list(parts[start : start + 4]) for start in range(0, len(parts), 4)]


def stsb_vectors(file: Path, encoder: SentenceEncoder) -> list[Tensor]:
    """The pairs' first sentences, their second ones, and their ratings."""
    first, second, ratings = pl.read_csv(file, has_header=False)
    return [*encoder.cached_vectors([*first, *second]).chunk(2), torch.tensor(ratings.to_list())]
