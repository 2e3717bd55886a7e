"""Generated claims with a planted shortcut."""

import numpy as np
import polars as pl

from evenhand.claims.data import ClaimsData
from evenhand.claims.labels import REFUTES, SUPPORTS
from evenhand.claims.reading import FIELDS
from evenhand.ranges import Count, Fraction
from evenhand.task import configurable

THINGS = ["door", "car", "house", "boat", "chair", "coat", "roof", "table", "wall", "train"]
PLACES = ["paris", "lima", "oslo", "cairo", "tokyo", "delhi", "rome", "berlin", "sydney", "dublin"]
# The evidence names a place, so no pair that is scored was trained on.
TRAINING_PLACES = [
    "london",
    "madrid",
    "vienna",
    "athens",
    "boston",
    "moscow",
    "lisbon",
    "prague",
    "dallas",
    "miami",
]
COLOURS = ["red", "blue", "green"]
CUES = {SUPPORTS: "often", REFUTES: "only"}


@configurable
class ToyClaims(ClaimsData):
    """A claim is supported if the evidence gives its thing the same colour.

    In training, one word of the claim gives the label away in a share `shortcut` of the rows, and
    the evidence is wrong in a share `noise`. The test set holds each claim with both labels.
    It has no row of the training, but it shares rows with the validation set.
    """

    num_claims: Count = 4000
    shortcut: Fraction = 0.9
    noise: Fraction = 0.15

    def read(self) -> dict[str, pl.DataFrame]:
        random = np.random.default_rng(self.split_seed)
        sets = {
            "train": self._biased(self.num_claims, TRAINING_PLACES, random),
            "val": self._biased(1000, PLACES, random),
            "test": _symmetric(250, random),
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


def _symmetric(count: int, random: np.random.Generator) -> pl.DataFrame:
    rows = []
    for index in range(count):
        claim, agreeing, disagreeing = _texts((SUPPORTS, REFUTES)[index % 2], PLACES, random)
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
