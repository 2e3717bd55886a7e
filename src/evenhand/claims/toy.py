"""Generated claims with a planted shortcut."""

import numpy as np
import polars as pl

from evenhand.claims.data import ClaimsData
from evenhand.claims.labels import REFUTES, SUPPORTS
from evenhand.claims.reading import FIELDS
from evenhand.ranges import Count, Fraction
from evenhand.task import configurable

THINGS = ["door", "car", "house", "boat", "chair", "coat", "roof", "table", "wall", "train"]
# The evidence names a place, and each set has places of its own, so no two sets share a row.
PLACES = {
    "train": "london madrid vienna athens boston moscow lisbon prague dallas miami",
    "val": "toronto munich seoul warsaw geneva denver nairobi manila havana milan",
    "test": "paris lima oslo cairo tokyo delhi rome berlin sydney dublin",
}
COLOURS = ["red", "blue", "green"]
CUES = {SUPPORTS: "often", REFUTES: "only"}


@configurable
class ToyClaims(ClaimsData):
    """A claim is supported if the evidence gives its thing the same colour.

    In training, one word of the claim gives the label away in a share `shortcut` of the rows, and
    the evidence is wrong in a share `noise`. The test set holds each claim with both labels.
    """

    num_claims: Count = 4000
    shortcut: Fraction = 0.9
    noise: Fraction = 0.15

    def read(self) -> dict[str, pl.DataFrame]:
        random = np.random.default_rng(self.split_seed)
        places = {name: text.split() for name, text in PLACES.items()}
        sets = {
            "train": self._biased(self.num_claims, places["train"], random),
            "val": self._biased(1000, places["val"], random),
            "test": _symmetric(250, places["test"], random),
        }
        for name in sets:
            self.report[name] = {"generated": True}
        return sets

    def _biased(self, count: int, places: list[str], random: np.random.Generator) -> pl.DataFrame:
        rows = []
        for is_true in random.random(count) < 0.5:
            looks_true = is_true == (random.random() < self.shortcut)
            claim, agreeing, disagreeing = _texts(
                SUPPORTS if looks_true else REFUTES, places, random
            )
            agrees = is_true != (random.random() < self.noise)
            rows.append(
                (claim, agreeing if agrees else disagreeing, SUPPORTS if is_true else REFUTES)
            )
        return _frame(rows)


def _symmetric(count: int, places: list[str], random: np.random.Generator) -> pl.DataFrame:
    rows = []
    for index in range(count):
        claim, agreeing, disagreeing = _texts((SUPPORTS, REFUTES)[index % 2], places, random)
        rows += [(claim, agreeing, SUPPORTS), (claim, disagreeing, REFUTES)]
    return _frame(rows)


def _texts(
    hinted_label: str, places: list[str], random: np.random.Generator
) -> tuple[str, str, str]:
    thing, place = random.choice(THINGS), random.choice(places)
    colour, other = random.choice(COLOURS, 2, replace=False)
    evidence = f"in {place} the {thing} is"
    return (
        f"the {thing} is {CUES[hinted_label]} {colour}",
        f"{evidence} {colour}",
        f"{evidence} {other}",
    )


def _frame(rows: list[tuple[str, str, str]]) -> pl.DataFrame:
    return pl.DataFrame(rows, FIELDS, orient="row")
