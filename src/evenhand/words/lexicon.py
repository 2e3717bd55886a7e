"""The word lists that define a bias and measure it, and where they come from."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from evenhand.errors import InputError
from evenhand.files.downloads import fetch
from evenhand.files.paths import existing_file
from evenhand.files.text import read_text

SHIPPED = Path(__file__).with_name("lexicons")
MAX_CLASSES = 100
NOTHING = ("", "null", "~")  # What a key with no value reads as.


def _one_word(text: str) -> str:
    if not text:
        raise ValueError("a word is empty")
    if ", " in text:
        raise ValueError(f"'{text}' is read as one word; write a list as [{text}]")
    return text


Words = list[Annotated[str, AfterValidator(_one_word)]]
Template = Annotated[str, Field(pattern=r"\{\}")]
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
    templates: Annotated[list[Template], Field(min_length=1)] = ["{}"]  # WEAT's words as sentences.


class WordsLoader(yaml.BaseLoader):
    """Leaves `on`, `no` and `007` as the words that they are, and lets no key replace another."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value} is there twice", problem_mark=key.start_mark
                )
            seen.add(key.value)
        return mapping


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
            lexicon = Lexicon.model_validate(_read_keys(file))
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"]))
            cause = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"{file}: {place}: {cause}") from None
        if len({len(words) for words in [*lexicon.defining, lexicon.rank_by] if words}) > 1:
            raise InputError(f"{file}: every defining set needs one word for each class")
        return lexicon


@dataclass
class Bolukbasi(LexiconFile):
    """The lists published with Bolukbasi et al. (2016), with the shipped WEAT sets and examples."""

    def files(self) -> list[Path]:
        names = ("definitional_pairs", "equalize_pairs", "gender_specific_full", "professions")
        published = [] if self.path else [fetch(f"debiaswe/{name}.json") for name in names]
        return super().files() + published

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


def _read_keys(file: Path) -> dict[str, Any]:
    try:
        content = yaml.load(read_text(file), WordsLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{file} is not YAML: line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{file} should have keys, as in `defining: [[she, he]]`")
    return {key: value for key, value in content.items() if value not in NOTHING}
