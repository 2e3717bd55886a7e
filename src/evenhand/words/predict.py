"""Apply a fitted run to more vectors of the same space."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.files.paths import existing_file
from evenhand.files.text import bare_name
from evenhand.prediction import FilePredictor, Scores
from evenhand.words.batches import vocabulary_of
from evenhand.words.debiaser import Debiaser
from evenhand.words.reading import VectorFile, cut_words_note
from evenhand.words.vocabulary import Vocabulary
from evenhand.words.writing import require_vector_name, write_vectors


class Predictor(FilePredictor):
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.debiaser = Debiaser.load(folder, manifest)

    def predict(self, words: list[str], vectors: np.ndarray) -> np.ndarray:
        """The debiased unit vectors, [words, d]."""
        vocabulary = vocabulary_of([{"words": words, "vectors": np.array(vectors, np.float32)}])
        return self.debiaser.on(vocabulary, "the array")[:].numpy()

    def output_name(self, source: Path) -> str:
        suffix = VectorFile(existing_file(source)).suffix()
        return f"{bare_name(source)}.debiased{suffix}"

    def write_predictions(self, source: Path, output: Path) -> Scores:
        require_vector_name(output)
        file = VectorFile(existing_file(source))
        # Beside the output, since the system's temporary folder is often too small.
        with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
            Vocabulary.store(file.blocks(), Path(scratch))
            vocabulary = Vocabulary.open(Path(scratch))
            blocks = self.debiaser.on(vocabulary, str(source)).blocks()
            write_vectors(output, blocks, vocabulary.vectors.shape, file.has_header)
        note = cut_words_note(vocabulary.words)
        return Scores(notes={source.name: note} if note else {})
