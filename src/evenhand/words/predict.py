"""Apply a fitted run to more vectors of the same space."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch.nn.functional import normalize

from evenhand.errors import InputError
from evenhand.files.paths import existing_file
from evenhand.prediction import FilePredictor, Scores
from evenhand.words.debiaser import Debiased, Debiaser
from evenhand.words.reading import VectorFile, cut_words_note
from evenhand.words.vocabulary import Vocabulary
from evenhand.words.writing import write_vectors


class Predictor(FilePredictor):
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
        suffix = VectorFile(existing_file(source)).suffix()
        return f"{source.name.partition('.')[0]}.debiased{suffix}"

    def write_predictions(self, source: Path, output: Path) -> Scores:
        file = VectorFile(existing_file(source))
        # Beside the output, since the system's temporary folder is often too small.
        with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
            Vocabulary.store(file.blocks(), Path(scratch))
            vocabulary = Vocabulary.open(Path(scratch))
            blocks = self._debias(vocabulary, str(source)).blocks()
            write_vectors(output, blocks, vocabulary.vectors.shape, file.has_header)
        note = cut_words_note(vocabulary.words)
        return Scores(notes={source.name: note} if note else {})

    def _debias(self, vocabulary: Vocabulary, source: str) -> Debiased:
        theirs, ours = vocabulary.vectors.shape[1], self.debiaser.basis.shape[1]
        if theirs != ours:
            raise InputError(f"{source} has {theirs} dimensions, and the run was fitted on {ours}")
        return self.debiaser.on(vocabulary)
