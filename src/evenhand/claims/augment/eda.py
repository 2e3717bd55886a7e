"""Easy data augmentation (Wei and Zou 2019), which here leaves numbers and negations alone."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from evenhand.claims.augment import Augmenter, Row
from evenhand.errors import InputError
from evenhand.ranges import Fraction

PROTECTED = re.compile(
    r"\d|n['\u2019]t\b|\b(no|not|never|none|nor|neither|nobody|nothing|cannot|without|only|zero|one"
    r"|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|[mb]illion)\b",
    re.IGNORECASE,
)


@dataclass(kw_only=True)
class EDA(Augmenter):
    """Each claim once more, after synonym replacement, insertion, swap or deletion."""

    rate: Fraction = 0.1
    wordnet: str = "/usr/share/wordnet"

    def inputs(self) -> dict[str, list[Path]]:
        files = [
            Path(self.wordnet).expanduser() / f"data.{kind}"
            for kind in ("noun", "verb", "adj", "adv")
        ]
        if not all(file.is_file() for file in files):
            raise InputError(
                f"augment=eda needs WordNet's data.noun and its kin in {self.wordnet}; install "
                "Debian's wordnet-base, or name WordNet's dict folder in augment.wordnet"
            )
        return {"augment wordnet": files}

    def generate(self, rows: list[Row], chance: random.Random) -> list[Row]:
        synonyms = read_synonyms(self.inputs()["augment wordnet"])
        return [
            (self.edit(claim, synonyms, chance), evidence, label) for claim, evidence, label in rows
        ]

    def edit(self, claim: str, synonyms: dict[str, list[str]], chance: random.Random) -> str:
        words = claim.rstrip(". ").split()
        ending = claim[len(claim.rstrip(". ")) :]
        operation = chance.choice(["replace", "insert", "swap", "delete"])
        for _ in range(max(round(self.rate * len(words)), self.rate > 0)):
            free = [index for index, word in enumerate(words) if not PROTECTED.search(word)]
            known = [index for index in free if words[index] in synonyms]
            if operation == "replace" and known:
                index = chance.choice(known)
                words[index] = chance.choice(synonyms[words[index]])
            elif operation == "insert" and known:
                words.insert(
                    chance.choice(free), chance.choice(synonyms[words[chance.choice(known)]])
                )
            elif operation == "swap" and len(free) > 1:
                first, second = chance.sample(free, 2)
                words[first], words[second] = words[second], words[first]
            elif operation == "delete" and len(free) > 1:
                del words[chance.choice(free)]
        return " ".join(words) + ending


def read_synonyms(files: list[Path]) -> dict[str, list[str]]:
    """The lower-case words that share a synset. Names are capitalised, so they never match."""
    synonyms: dict[str, set[str]] = defaultdict(set)
    for file in files:
        for line in file.read_text(encoding="latin-1").splitlines():
            if not line.startswith(" "):  # The licence is indented.
                fields = line.split()
                lemmas = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
                words = {lemma.partition("(")[0].replace("_", " ") for lemma in lemmas}
                words = {word for word in words if word.islower() and not PROTECTED.search(word)}
                for word in words - ENGLISH_STOP_WORDS:
                    synonyms[word] |= words - {word}
    return {word: sorted(others) for word, others in synonyms.items() if others}
