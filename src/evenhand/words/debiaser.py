"""A fitted debiasing, which applies to any vectors of the same space."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.console import track
from evenhand.exports import write_manifest
from evenhand.subspace import Eraser, component
from evenhand.words.reading import Block
from evenhand.words.vocabulary import Vocabulary

TENSORS = "debiaser.safetensors"


def equalize(vectors: Tensor, basis: Tensor) -> Tensor:
    """Make a set's words differ only inside the subspace, at unit length."""
    mean = vectors.mean(0)
    shared = mean - component(mean, basis)
    apart = normalize(component(vectors - mean, basis))
    return shared + (1 - shared.square().sum()).clamp(min=0).sqrt() * apart


@dataclass
class Protection:
    """Which words keep their vectors: the listed ones, and those that the classifier picks."""

    specific: list[str]
    neutral: list[str]
    weights: Tensor
    threshold: float

    def covers(self, words: pl.Series, vectors: Tensor) -> Tensor:
        def among(listed: list[str]) -> Tensor:
            return torch.tensor(
                words.is_in(pl.Series(listed, dtype=pl.String).implode()).to_numpy()
            )

        return among(self.specific) | (
            (vectors @ self.weights >= self.threshold) & ~among(self.neutral)
        )


@dataclass
class Debiaser:
    eraser: Eraser
    basis: Tensor  # The bias subspace, inside which the `equalized` sets differ.
    protection: Protection
    equalized: list[list[str]]
    strength: float

    def on(self, vocabulary: Vocabulary) -> "Debiased":
        return Debiased(self, vocabulary)

    def save(self, folder: Path) -> None:
        kept = self.protection
        lists = {"specific": kept.specific, "neutral": kept.neutral, "equalized": self.equalized}
        folder.mkdir(parents=True, exist_ok=True)
        tensors = vars(self.eraser) | {"basis": self.basis, "classifier": kept.weights}
        save_file(
            {name: tensor.contiguous().clone() for name, tensor in tensors.items()},
            folder / TENSORS,
        )
        write_manifest(folder, "words", strength=self.strength, threshold=kept.threshold, **lists)

    @classmethod
    def load(cls, folder: Path, manifest: dict[str, Any]) -> "Debiaser":
        tensors = load_file(folder / TENSORS)
        basis, weights = tensors.pop("basis"), tensors.pop("classifier")
        protection = Protection(
            manifest["specific"], manifest["neutral"], weights, manifest["threshold"]
        )
        return cls(
            Eraser(**tensors), basis, protection, manifest["equalized"], manifest["strength"]
        )


class Debiased:
    """A vocabulary's debiased vectors, computed as they are indexed: there is no second matrix."""

    def __init__(self, debiaser: Debiaser, vocabulary: Vocabulary) -> None:
        self.debiaser, self.vocabulary = debiaser, vocabulary
        self.is_kept = (
            debiaser.protection.covers(vocabulary.words, vocabulary.vectors) | vocabulary.is_zero
        )
        found = vocabulary.find(word for words in debiaser.equalized for word in words)
        sets = [
            [found[word] for word in words]
            for words in debiaser.equalized
            if found.keys() >= set(words)
        ]
        rows, originals = [row for members in sets for row in members], vocabulary.vectors
        self.slot = torch.full((len(originals),), -1)
        self.slot[rows] = torch.arange(len(rows))
        equalized = torch.cat(
            [originals[:0], *(equalize(originals[members], debiaser.basis) for members in sets)]
        )
        self.equalized = originals[rows].lerp(equalized, debiaser.strength)

    def __getitem__(self, rows: Any) -> Tensor:
        strength = self.debiaser.strength * ~self.is_kept[rows, None]
        vectors, slot = (
            self.debiaser.eraser(self.vocabulary.vectors[rows], strength),
            self.slot[rows],
        )
        vectors[slot >= 0] = self.equalized[slot[slot >= 0]]
        return normalize(vectors, out=vectors)

    def blocks(self) -> Iterator[Block]:
        slices = list(self.vocabulary.slices())
        for rows in track(slices, "Writing vectors", len(slices)):
            yield self.vocabulary.words[rows], self[rows].numpy()
