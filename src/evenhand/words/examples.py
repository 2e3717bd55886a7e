"""What people look at after debiasing, as tables."""

import polars as pl
import torch
from torch import Tensor

from evenhand.words.debiaser import Debiased, Vectors
from evenhand.words.known import KnownWords
from evenhand.words.utility import ANALOGY_WORDS


def analogies(known: KnownWords, vectors: dict[str, Vectors]) -> pl.DataFrame:
    """The three best answers to each a : b = c : ?, before and after. The inputs cannot win."""
    records = []
    frequent = {stage: each[:ANALOGY_WORDS] for stage, each in vectors.items()}
    for words in known.lexicon.analogies:
        if rows := known.whole(words):
            record = {"question": "{} : {} = {} : ?".format(*words)}
            for stage, each in vectors.items():
                a, b, c = each[rows]
                scores = frequent[stage] @ (b - a + c)
                order = scores.topk(min(6, len(scores))).indices.tolist()
                answers = [known.words[row] for row in order if row not in rows]
                record[stage] = ", ".join(answers[:3])
            records.append(record)
    return pl.DataFrame(records)


def distances(known: KnownWords, vectors: dict[str, Vectors]) -> pl.DataFrame:
    records = [
        {"word": word, "other": other}
        | {stage: float(each[rows].prod(0).sum()) for stage, each in vectors.items()}
        for word, *others in known.lexicon.distances
        for other in others
        if (rows := known.whole([word, other]))
    ]
    return pl.DataFrame(records)


def moved_most(words: pl.Series, before: Tensor, after: Tensor, count: int = 30) -> pl.DataFrame:
    distance, rows = torch.topk((after - before).norm(dim=1), min(count, len(before)))
    return pl.DataFrame({"word": words.gather(rows.numpy()), "distance": distance.numpy()})


def protected(after: Debiased, known: KnownWords, direction: Tensor) -> pl.DataFrame:
    """Each word that is not neutralized, why, and its cosine with the direction."""
    debiaser, vocabulary = after.debiaser, after.vocabulary
    is_equalized = after.slot >= 0
    rows = ((after.is_kept & ~vocabulary.is_zero) | is_equalized).nonzero()[:, 0]
    word, protection = pl.col("word"), debiaser.protection
    source = word.replace_strict(protection.relatives, default=None, return_dtype=pl.String)
    reason = (
        pl.when(pl.Series(is_equalized[rows].numpy()))
        .then(pl.lit("equalized"))
        .when(word.is_in(protection.specific))
        .then(pl.lit("listed"))
        .otherwise(pl.lit("found"))
    )
    return pl.DataFrame({"word": known.words.gather(rows.numpy())}).with_columns(
        reason=reason, like=source, leaning=(vocabulary.vectors[rows] @ direction).numpy()
    )
