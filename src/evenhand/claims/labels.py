"""The verdicts, their usual spellings, and how a model's are compared with a set's."""

from collections.abc import Iterable, Sequence
from typing import Literal

import polars as pl
import torch
from torch import Tensor

Label = Literal["SUPPORTS", "REFUTES", "NOT ENOUGH INFO", "NOT SUPPORTED"]
SUPPORTS, REFUTES, NOT_ENOUGH_INFO = "SUPPORTS", "REFUTES", "NOT ENOUGH INFO"
NOT_SUPPORTED = "NOT SUPPORTED"  # Non-entailment: either of the two before it.
LABELS = SUPPORTS, REFUTES, NOT_ENOUGH_INFO, NOT_SUPPORTED
SPELLINGS = {
    "supports": SUPPORTS,
    "entailment": SUPPORTS,
    "refutes": REFUTES,
    "contradiction": REFUTES,
    "not enough info": NOT_ENOUGH_INFO,
    "neutral": NOT_ENOUGH_INFO,
    "not supported": NOT_SUPPORTED,
    "not entailment": NOT_SUPPORTED,
    "non entailment": NOT_SUPPORTED,
}


def fold(spellings: pl.Series) -> pl.Series:
    """In the form of the keys of `SPELLINGS`."""
    spaced = spellings.str.to_lowercase().str.replace_all(r"[\s_]+|\b-\b", " ")
    return spaced.str.replace(r"\.0$", "")


def in_order(labels: Iterable[str]) -> list[str]:
    found = set(labels)
    return [label for label in LABELS if label in found]


def agree(first: str, second: str) -> bool:
    """Whether one claim can have both labels."""
    return first == second or (NOT_SUPPORTED in (first, second) and SUPPORTS not in (first, second))


def targets_of(labels: Iterable[str], classes: Sequence[str]) -> Tensor:
    """Each label's class. A label that the model lacks gets one more, which is never predicted."""
    codes = {label: code for code, label in enumerate(classes)}
    return torch.tensor([codes.get(label, len(classes)) for label in labels], dtype=torch.long)


class Marking:
    """Puts a model's `classes` and a set's `labels`, one for each row, on the same codes.

    If either side has NOT SUPPORTED, all but SUPPORTS count as that.
    """

    def __init__(self, classes: Sequence[str], labels: Sequence[str]) -> None:
        self.classes, self.found = list(classes), in_order(labels)
        self.is_merged = NOT_SUPPORTED in self.classes + self.found
        self.names = [SUPPORTS, NOT_SUPPORTED] if self.is_merged else self.classes
        self.targets, self.codes = self.codes_of(labels), self.codes_of(classes)
        self.absent = [name for name in self.names if name not in map(self._name, self.found)]

    def verdicts(self, scores: Tensor) -> Tensor:
        """[rows], from a score for each of the model's classes, [rows, classes]."""
        return self.codes[scores.argmax(1)]

    def probabilities(self, of_classes: Tensor) -> Tensor:
        merged = of_classes.new_zeros(len(of_classes), len(self.names))
        return merged.index_add(1, self.codes, of_classes)

    def is_three_on_two(self) -> bool:
        return len(self.names) == 3 and len(self.absent) == 1

    def two_way_verdicts(self, scores: Tensor) -> Tensor:
        """The better of the two labels that the set has."""
        return scores.index_fill(1, self.codes_of(self.absent), -torch.inf).argmax(1)

    def note(self) -> str | None:
        """How the set is scored, if its labels are not the model's."""
        if self.found == in_order(self.classes):
            return None
        if self.is_merged:
            return f"{REFUTES} and {NOT_ENOUGH_INFO} both count as {NOT_SUPPORTED}"
        if unseen := [label for label in self.found if label not in self.classes]:
            return f"the model never saw {unseen[0]}, so those rows count as wrong"
        note = f"the set has no {self.absent[0]} rows, so that verdict counts as wrong"
        if self.is_three_on_two():
            note += "; accuracy_two_way takes the better of the other two"
        return note

    def _name(self, label: str) -> str:
        return NOT_SUPPORTED if self.is_merged and label != SUPPORTS else label

    def codes_of(self, labels: Sequence[str]) -> Tensor:
        return targets_of(map(self._name, labels), self.names)
