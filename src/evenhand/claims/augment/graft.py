"""Contrast rows from the refuted claims that the training data already has."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from evenhand.claims.augment import Row
from evenhand.claims.augment.contrast import replace_once, words_of
from evenhand.claims.augment.swap import Swap
from evenhand.claims.labels import REFUTES, SUPPORTS

MAX_OLD_WORDS, MAX_NEW_WORDS = 5, 6
MAX_COMPARED = 60  # Supported claims for each refuted one, so that the time stays linear.
Words = list[str]


@dataclass(kw_only=True)
class Graft(Swap):
    """Where a refuted claim differs in one phrase from a supported one on the same evidence, that
    phrase is grafted into the evidence, which turns both labels round. `Swap`'s rows are added."""

    def generate(self, rows: list[Row], chance: random.Random) -> list[Row]:
        claims: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for claim, evidence, label in rows:
            claims[evidence][label].append(claim)
        new: list[Row] = []
        for evidence, by_label in claims.items():
            supported = by_label[SUPPORTS]
            for refuted in by_label[REFUTES]:
                compared = chance.sample(supported, min(len(supported), MAX_COMPARED))
                new += _smallest_graft(refuted, compared, evidence)
        return new + super().generate(rows, chance)


def _smallest_graft(refuted: str, supported: list[str], evidence: str) -> list[Row]:
    grafts = [
        (len(old) + len(new), claim, grafted)
        for claim in supported
        for old, new in _differences(words_of(claim), words_of(refuted))
        if len(old) <= MAX_OLD_WORDS and len(new) <= MAX_NEW_WORDS
        if (grafted := replace_once(evidence, old, new))
    ]
    if not grafts:
        return []
    _, claim, grafted = min(grafts)
    return [(claim, grafted, REFUTES), (refuted, grafted, SUPPORTS)]


def _differences(first: Words, second: Words) -> Iterator[tuple[Words, Words]]:
    """The phrases in which two claims on one subject differ. Words that only one of them has,
    such as `not`, come with the word before them, and again with the word after."""
    start = _common_start(first, second)
    end = _common_start(first[start:][::-1], second[start:][::-1])
    if start == 0 or start == len(first) == len(second):
        return
    is_insertion = start + end == min(len(first), len(second))
    margins = [(0, 0)]
    if is_insertion:
        margins = [(1, 0), (0, 1)] if end > 1 else [(1, 0)]
    for before, after in margins:
        old, new = (words[start - before : len(words) - end + after] for words in (first, second))
        yield old, new


def _common_start(first: Words, second: Words) -> int:
    is_same = [a.lower() == b.lower() for a, b in zip(first, second, strict=False)]
    return [*is_same, False].index(False)
