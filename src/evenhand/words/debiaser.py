"""A fitted debiasing, which applies to any vectors of the same space."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.console import track
from evenhand.erasure import AnyEraser, equalize, eraser_of
from evenhand.erasure.storage import load_tensors, save_tensors
from evenhand.errors import InputError
from evenhand.exports import write_manifest
from evenhand.words.reading import Block
from evenhand.words.vocabulary import Vocabulary

TENSORS = "debiaser.safetensors"


@dataclass
class Protection:
    """Which words keep their vectors: the listed ones, their relatives, and those that are not
    listed as neutral and have weights . vector >= threshold."""

    specific: list[str]
    neutral: list[str]
    weights: Tensor
    threshold: float
    relatives: dict[str, str] = field(default_factory=dict)  # With the word that each follows from.

    def covers(self, vocabulary: Vocabulary) -> Tensor:
        is_covered = vocabulary.is_among([*self.specific, *self.relatives])
        if self.weights.any():
            is_picked = vocabulary.vectors @ self.weights.to(vocabulary.vectors) >= self.threshold
            is_covered |= is_picked & ~vocabulary.is_among(self.neutral)
        return is_covered


@dataclass
class Debiaser:
    """Erases the words that the `protection` does not cover, and equalizes the listed sets."""

    eraser: AnyEraser
    basis: Tensor  # The bias subspace, inside which the `equalized` sets differ.
    protection: Protection
    equalized: list[list[str]]
    strength: float

    def on(self, vocabulary: Vocabulary, source: str = "the data") -> Debiased:
        theirs, ours = vocabulary.vectors.shape[1], self.basis.shape[1]
        if theirs != ours:
            raise InputError(f"{source} has {theirs} dimensions, and the run was fitted on {ours}")
        return Debiased(self, vocabulary)

    def to_state(self) -> dict[str, Any]:
        kept = self.protection
        lists = {"specific": kept.specific, "neutral": kept.neutral, "relatives": kept.relatives}
        return {
            "tensors": vars(self.eraser) | {"basis": self.basis, "classifier": kept.weights},
            "settings": {
                "strength": self.strength,
                "threshold": kept.threshold,
                "equalized": self.equalized,
                **lists,
            },
        }

    @classmethod
    def from_state(cls, tensors: dict[str, Tensor], settings: dict[str, Any]) -> Debiaser:
        protection = Protection(
            settings["specific"],
            settings["neutral"],
            tensors["classifier"],
            settings["threshold"],
            settings.get("relatives", {}),
        )
        return cls(
            eraser_of(tensors),
            tensors["basis"],
            protection,
            settings["equalized"],
            settings["strength"],
        )

    def save(self, folder: Path, **others: Any) -> None:
        state = self.to_state()
        save_tensors(state["tensors"], folder / TENSORS)
        write_manifest(folder, "words", **state["settings"], **others)

    @classmethod
    def load(cls, folder: Path, manifest: dict[str, Any]) -> Debiaser:
        return cls.from_state(load_tensors(folder / TENSORS), manifest)


class Debiased:
    """A vocabulary's debiased vectors, computed as they are indexed: there is no second matrix."""

    def __init__(self, debiaser: Debiaser, vocabulary: Vocabulary) -> None:
        self.debiaser, self.vocabulary = debiaser, vocabulary
        self.is_kept = debiaser.protection.covers(vocabulary) | vocabulary.is_zero
        found = vocabulary.find(word for words in debiaser.equalized for word in words)
        sets = [
            [found[word] for word in words]
            for words in debiaser.equalized
            if found.keys() >= set(words)
        ]
        rows, originals = [row for members in sets for row in members], vocabulary.vectors
        # Each word's row in `self.equalized`, or -1.
        self.slot = torch.full((len(originals),), -1)
        self.slot[rows] = torch.arange(len(rows))
        basis = debiaser.basis.to(originals)
        equalized = torch.cat([originals[:0], *(equalize(originals[each], basis) for each in sets)])
        self.equalized = originals[rows].lerp(equalized, debiaser.strength)

    def __getitem__(self, rows: Any) -> Tensor:
        strength = self.debiaser.strength * ~self.is_kept[rows, None]
        vectors = self.debiaser.eraser(self.vocabulary.vectors[rows], strength)
        slot = self.slot[rows]
        vectors[slot >= 0] = self.equalized[slot[slot >= 0]]
        return normalize(vectors, out=vectors)

    def blocks(self) -> Iterator[Block]:
        slices = list(self.vocabulary.slices())
        for rows in track(slices, "Writing vectors", len(slices)):
            yield self.vocabulary.words[rows], self[rows].numpy()


type Vectors = Tensor | Debiased  # Before or after debiasing. Either gives unit vectors by row.
