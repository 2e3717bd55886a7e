"""CrossAug with no generator: the substitutions are mined from the training claims."""

import random
from collections import defaultdict
from dataclasses import dataclass

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from evenhand.claims.augment import Augmenter, Row
from evenhand.claims.augment.contrast import contrast_rows, replace_once, words_of
from evenhand.claims.labels import REFUTES, SUPPORTS
from evenhand.ranges import Fraction

type Place = tuple[int, int]  # The number of a row, and of a word in its claim.
type Fillers = dict[str, set[str]]  # For each label, the words that stand in a gap.


@dataclass(kw_only=True)
class Swap(Augmenter):
    rate: Fraction = 0.25  # The share of the supported rows that are tried.

    def generate(self, rows: list[Row], chance: random.Random) -> list[Row]:
        substitutes = mine_substitutes(rows)
        new: list[Row] = []
        for claim, evidence, label in rows:
            if label != SUPPORTS or chance.random() >= self.rate:
                continue
            said, known = words_of(claim), words_of(evidence)
            options = [
                (word, substitute)
                for word in said
                if word in substitutes and said.count(word) == known.count(word) == 1
                if (substitute := chance.choice(substitutes[word])) not in said + known
            ]
            if options:
                # A word that often decides a verdict in the data is the safest to change.
                weights = [len(substitutes[word]) for word, _ in options]
                word, substitute = chance.choices(options, weights)[0]
                new += contrast_rows(
                    claim, evidence, replace_once(claim, [word], [substitute]) or claim
                )
        return new


def mine_substitutes(rows: list[Row]) -> dict[str, list[str]]:
    """For a word of a supported claim, the words that made a refuted claim on the same evidence."""
    on_evidence = defaultdict(list)
    for number, (claim, evidence, label) in enumerate(rows):
        on_evidence[evidence].append((number, claim, label))
    # One evidence at a time, since a claim's gaps take the square of its length in memory.
    gaps: dict[Place, Fillers] = {}
    for claims in on_evidence.values():
        gaps |= _decisive_gaps(claims)
    substitutes: dict[str, list[str]] = defaultdict(list)
    for _, fillers in sorted(gaps.items()):
        for word in sorted(fillers[SUPPORTS]):
            substitutes[word] += sorted(
                w for w in fillers[REFUTES] if _shape(w) == _shape(word) and w != word
            )
    return {word: others for word, others in substitutes.items() if others}


def _decisive_gaps(claims: list[tuple[int, str, str]]) -> dict[Place, Fillers]:
    """A gap is a claim with one word left out. These are filled under both labels."""
    gaps: dict[tuple, tuple[Place, Fillers]] = {}
    for number, claim, label in claims:
        words = words_of(claim)
        for index, word in enumerate(words):
            if word.isalnum() and word.lower() not in ENGLISH_STOP_WORDS:
                gap = (*words[:index], None, *words[index + 1 :])
                _, fillers = gaps.setdefault(gap, ((number, index), defaultdict(set)))
                fillers[label].add(word)
    return {
        first: fillers for first, fillers in gaps.values() if fillers[SUPPORTS] and fillers[REFUTES]
    }


def _shape(word: str) -> tuple[int, bool]:
    """Years stand in for years, and names for names."""
    return len(word) if word.isdigit() else 0, word[0].isupper()
