"""Apply a fitted run to more vectors of the same space."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch.nn.functional import normalize

from evenhand.errors import InputError
from evenhand.exports import Scores
from evenhand.files.atomic import PARTIAL
from evenhand.files.cache import existing_file
from evenhand.words.debiaser import Debiased, Debiaser
from evenhand.words.reading import VectorFile
from evenhand.words.vocabulary import Vocabulary
from evenhand.words.writing import output_suffix, write_vectors


class Predictor:
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.debiaser = Debiaser.load(folder, manifest)

    def predict(self, words: list[str], vectors: np.ndarray) -> np.ndarray:
        """The debiased unit vectors, [words, d]."""
        matrix = torch.tensor(np.asarray(vectors, dtype=np.float32))
        if matrix.ndim != 2 or len(matrix) != len(words) or not matrix.isfinite().all():
            raise InputError("expected one row of finite numbers for each word")
        vocabulary = Vocabulary(
            pl.Series(words, dtype=pl.String), normalize(matrix), ~matrix.any(1)
        )
        return self._debias(vocabulary, "the array")[:].numpy()

    def output_name(self, source: Path) -> str:
        return f"{source.name.partition('.')[0]}.debiased{output_suffix(source.name)}"

    def predict_file(self, source: str | Path, output: str | Path) -> Scores:
        file = VectorFile(existing_file(source))
        if Path(output).exists() and file.path.samefile(output):
            raise InputError(f"{output} is the input; name another file")
        Path(output).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=Path(output).parent) as scratch:
            Vocabulary.store(file.blocks(), Path(scratch))
            vocabulary = Vocabulary.open(Path(scratch))
            blocks = self._debias(vocabulary, str(source)).blocks()
            write_vectors(Path(output), blocks, vocabulary.vectors.shape, file.has_header)
        return Scores()

    def _debias(self, vocabulary: Vocabulary, source: str) -> Debiased:
        theirs, ours = vocabulary.vectors.shape[1], self.debiaser.basis.shape[1]
        if theirs != ours:
            raise InputError(f"{source} has {theirs} dimensions, and the run was fitted on {ours}")
        return self.debiaser.on(vocabulary)
