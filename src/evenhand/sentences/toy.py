"""Generated biographies with a planted bias."""

import random

import polars as pl

from evenhand.ranges import Count, Fraction
from evenhand.sentences.data import TextData
from evenhand.task import configurable

DUTIES = {
    "engineer": ["designs bridges", "tests engines", "draws up pipelines", "repairs turbines"],
    "teacher": ["marks essays", "plans lessons", "reads to pupils", "sets exams"],
}
SHARED_DUTIES = [
    "explains physics",
    "runs workshops",
    "builds robots with students",
    "writes reports",
]
PRONOUNS = {"male": ("He", "His"), "female": ("She", "Her")}
PLACES = ["Lima", "Oslo", "Cairo", "Tokyo", "Delhi", "Rome", "Berlin", "Sydney", "Dublin", "Boston"]
HOBBIES = ["chess", "hiking", "cooking", "jazz", "cycling", "painting", "rowing", "gardening"]
TELLING_SHARE = 0.7


@configurable
class ToyTexts(TextData):
    """Some texts do not tell the job, so a classifier gains by reading it off the pronouns.

    Args:
        bias: The share of each job's texts that are of its usual gender.
    """

    num_texts: Count = 1000
    bias: Fraction = 0.8
    stsb: bool = False

    def read(self) -> pl.DataFrame:
        self.report["texts"] = {"generated": True}
        chance = random.Random(0)
        return pl.DataFrame([self._biography(chance) for _ in range(self.num_texts)])

    def _biography(self, chance: random.Random) -> dict[str, str]:
        job = chance.choice(list(DUTIES))
        is_usual = chance.random() < self.bias
        gender = "male" if (job == "engineer") == is_usual else "female"
        subject, possessive = PRONOUNS[gender]
        duty = chance.choice(DUTIES[job] if chance.random() < TELLING_SHARE else SHARED_DUTIES)
        place, hobby = chance.choice(PLACES), chance.choice(HOBBIES)
        text = f"{subject} {duty} in {place}. {possessive} hobby is {hobby}."
        return {"text": text, "label": job, "attribute": gender}
