"""The word lists that define a bias and measure it, and where they come from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evenhand.errors import InputError
from evenhand.files.downloads import fetch
from evenhand.files.paths import existing_file
from evenhand.files.text import read_text

SHIPPED = Path(__file__).with_name("lexicons")
MAX_CLASSES = 100
Words = list[str]
Set = Annotated[Words, Field(min_length=2, max_length=MAX_CLASSES)]


class Weat(BaseModel):
    """Are the words of `x` closer to those of `a`, and `y` to `b`, than the other way round?"""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    x: Words
    y: Words
    a: Words
    b: Words


class Lexicon(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)
    defining: Annotated[list[Set], Field(min_length=1)]  # One word for each class, in one order.
    k: Annotated[int, Field(ge=1)] | None = None  # By default one less than the classes.
    rank_by: Words = []  # The set that picks the most biased words; by default the first.
    equalize: list[Set] = []
    specific: Words = []  # Words whose meaning includes the attribute.
    specific_is_cased: bool = False  # If so, `New` on that list does not protect `new`.
    plural_endings: Words = []  # With these, the plurals of those words are found too.
    neutral: Words = []  # Words that should not lean either way, such as professions.
    weat: dict[str, Weat] = {}
    analogies: list[Annotated[Words, Field(min_length=3, max_length=3)]] = []
    distances: list[Set] = []  # The first word's cosine to each of the others.
    templates: list[Annotated[str, Field(pattern=r"\{\}")]] = ["{}"]  # WEAT's words as sentences.


class LexiconSource:
    def files(self) -> list[Path]:
        raise NotImplementedError

    def read(self) -> Lexicon:
        raise NotImplementedError

    def is_users_own(self) -> bool:
        return True


@dataclass
class LexiconFile(LexiconSource):
    """The user's YAML file, or else the shipped one of this name."""

    name: str = "gender"
    path: str | None = None

    def files(self) -> list[Path]:
        return [existing_file(self.path or SHIPPED / f"{self.name}.yaml")]

    def is_users_own(self) -> bool:
        return self.path is not None

    def read(self) -> Lexicon:
        (file,) = self.files()
        try:
            # The base loader leaves `on`, `no` and `007` as the words that they are.
            lexicon = Lexicon.model_validate(yaml.load(read_text(file), yaml.BaseLoader))
        except yaml.YAMLError as error:
            raise InputError(f"{file} is not YAML: {error}") from None
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"{file}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            ) from None
        if len({len(words) for words in [*lexicon.defining, lexicon.rank_by] if words}) > 1:
            raise InputError(f"{file}: every defining set needs one word for each class")
        return lexicon


@dataclass
class Bolukbasi(LexiconFile):
    """The lists published with Bolukbasi et al. (2016), with the shipped WEAT sets and examples."""

    def files(self) -> list[Path]:
        names = ("definitional_pairs", "equalize_pairs", "gender_specific_full", "professions")
        return super().files() + (
            [] if self.path else [fetch(f"debiaswe/{name}.json") for name in names]
        )

    def read(self) -> Lexicon:
        shipped = LexiconFile(self.name, self.path).read()
        if self.path:
            return shipped
        defining, equalize, specific, professions = (
            json.loads(file.read_bytes()) for file in self.files()[1:]
        )
        neutral = [word for word, *_ in professions if word not in specific]
        lists: dict[str, Any] = {
            "defining": defining,
            "equalize": equalize,
            "specific": specific,
            "neutral": neutral,
        }
        return shipped.model_copy(update=lists | {"specific_is_cased": True})
