"""Words that are made of a listed word, and that the vectors agree are its kin.

Closeness alone cannot tell a definition from a stereotype: `midwife` is as near to `mother` as
`stepsister` is. Spelling alone would take `person` for a kind of `son`.
"""

from collections.abc import Iterator

import polars as pl
import torch
from torch import Tensor

from evenhand.words.known import KnownWords
from evenhand.words.vocabulary import Vocabulary

NEAREST_SHARE = 0.01
SHORTEST_PART = 3


def find_relatives(vocabulary: Vocabulary, known: KnownWords, others: Tensor) -> dict[str, str]:
    """Each word that follows from another by its spelling, with that other word.

    The two must also be closer than the word is to 99% of the `others`, [words, d].
    """
    listed, endings = set(known.specific_words()), known.lexicon.plural_endings
    pattern = f".(?:{_any_of(listed)})$|^(?:{_any_of(listed)})(?:{_any_of(endings)})$"
    rows = vocabulary.find(vocabulary.words.filter(vocabulary.words.str.contains(pattern)))
    rows |= vocabulary.find(listed)
    proposals = [*_derived(rows, listed, endings), *_counterparts(rows, known, vocabulary.vectors)]
    if not (proposals and len(others)):
        return {}
    words, sources = (
        vocabulary.vectors[[rows[word] for word in column]]
        for column in zip(*proposals, strict=True)
    )
    closer = words @ others.T > (words * sources).sum(1, keepdim=True)
    is_near = closer.float().mean(1) < NEAREST_SHARE
    return dict(pair for pair, near in zip(proposals, is_near.tolist(), strict=True) if near)


def _derived(
    rows: dict[str, int], listed: set[str], endings: list[str]
) -> Iterator[tuple[str, str]]:
    """Plurals, as `stepsisters`, and the likes of `great-aunt`."""
    for word in rows:
        for source in [word.rpartition("-")[2], *map(word.removesuffix, endings)]:
            is_part = source != word and len(source) >= SHORTEST_PART
            if is_part and source in listed and source in rows:
                yield word, source


def _counterparts(
    rows: dict[str, int], known: KnownWords, vectors: Tensor
) -> Iterator[tuple[str, str]]:
    """`yachtswoman` and `yachtsman`, if they differ in the direction in which their endings do."""
    words = pl.Series(list(rows), dtype=pl.String)
    for members in known.equalize:
        endings = known.words.gather(members).to_list()
        for stem in words.filter(words.str.ends_with(endings[0])).str.strip_suffix(endings[0]):
            compounds = [stem + ending for ending in endings]
            if len(stem) >= SHORTEST_PART and rows.keys() >= set(compounds):
                apart = vectors[[rows[word] for word in compounds]].diff(dim=0)
                if torch.sum(apart * vectors[members].diff(dim=0)) > 0:
                    yield from zip(compounds, compounds[1:] + compounds[:1], strict=True)


def _any_of(words: set[str] | list[str]) -> str:
    return "|".join(pl.escape_regex(word) for word in sorted(words))
