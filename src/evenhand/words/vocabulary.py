"""Words with their unit vectors, parsed once and then mapped from the cache."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor

from evenhand.console import track
from evenhand.words.reading import Block

BLOCK_VALUES = 2**21


@dataclass
class Vocabulary:
    words: pl.Series
    vectors: Tensor  # [words, d], of unit length, except that a zero vector stays zero
    is_zero: Tensor

    def is_among(self, words: Iterable[str]) -> Tensor:
        wanted = pl.Series(list(words), dtype=pl.String).implode()
        return self.words.is_in(wanted).to_torch()

    def find(self, words: Iterable[str]) -> dict[str, int]:
        """The first row of each of these words that has a vector."""
        rows = (self.is_among(words) & ~self.is_zero).nonzero()[:, 0].flip(0).tolist()
        return dict(zip(self.words.gather(rows), rows, strict=True))

    def slices(self) -> Iterator[slice]:
        step = max(BLOCK_VALUES // self.vectors.shape[1], 1)
        return (slice(start, start + step) for start in range(0, len(self.words), step))

    @staticmethod
    def store(blocks: Iterable[Block], folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        frames = []
        with (folder / "vectors.f32").open("wb") as stream:
            for words, vectors in track(blocks, "Reading vectors"):
                lengths = torch.from_numpy(vectors).norm(dim=1, dtype=torch.float64).float().numpy()
                stream.write((vectors / np.where(lengths > 0, lengths, 1)[:, None]).data)
                frames.append(pl.DataFrame({"word": words, "is_zero": lengths == 0}))
        pl.concat(frames).write_ipc(folder / "words.arrow")

    @classmethod
    def open(cls, folder: Path) -> Vocabulary:
        frame = pl.read_ipc((folder / "words.arrow").read_bytes())
        matrix = np.memmap(folder / "vectors.f32", np.float32, "c").reshape(len(frame), -1)
        return cls(frame["word"], torch.from_numpy(matrix), frame["is_zero"].to_torch())
