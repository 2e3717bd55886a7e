"""Apply a fitted run to more texts, or to more vectors of the same encoder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from evenhand.errors import InputError
from evenhand.files.paths import existing_file
from evenhand.files.table_writing import require_table_name, with_results, write_table
from evenhand.files.tables import Table, read_table
from evenhand.files.text import bare_name
from evenhand.prediction import FilePredictor, Scores
from evenhand.sentences import ready
from evenhand.sentences.columns import TEXT_NAMES, read_texts
from evenhand.sentences.debiaser import ENCODER, Debiaser
lazy from evenhand.sentences.encoder import SentenceEncoder

VECTOR_NAMES = ("vector", "vectors", "embedding", "embeddings")


class Predictor(FilePredictor):
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.debiaser, self.column = Debiaser.load(folder, manifest["strength"]), manifest["column"]
        has_encoder = (folder / ENCODER).exists()
        self.encoder = SentenceEncoder(str(folder / ENCODER)) if has_encoder else None

    def predict(self, inputs: Sequence[str] | np.ndarray) -> np.ndarray:
        """The debiased unit vectors, [rows, d], of a list of texts or of a matrix."""
        if isinstance(inputs, str) or not len(inputs) or isinstance(next(iter(inputs)), str):
            blocks = self._encoded(Table.of("the list", texts=inputs), "texts")  # type: ignore[arg-type]
            return torch.cat(list(map(self.debiaser, blocks))).numpy()
        try:
            matrix = np.asarray(inputs, np.float32).reshape(len(inputs), -1)
        except ValueError:
            raise InputError("expected texts, or vectors of one width") from None
        vectors = ready.unit_vectors(matrix, "the array", range(1, len(matrix) + 1))
        return self.debiaser(vectors).numpy()

    def output_name(self, source: Path) -> str:
        suffix = ".npy" if ready.is_matrix(source) else ".parquet"
        return f"{bare_name(source)}.debiased{suffix}"

    def write_predictions(self, source: Path, output: Path) -> Scores:
        """A .npy file is the matrix. A table has each input row, with its `vector`."""
        source, remarks = existing_file(source), []
        if not ready.is_matrix(output):
            require_table_name(output.name)
        if ready.is_matrix(source):
            rows, blocks = pl.DataFrame(), ready.matrix_blocks(source)
            count = len(ready.open_matrix(source))
        else:
            table = read_table(source)
            rows, blocks = table.frame, self._vectors_of(table)
            count, remarks = len(rows), table.remarks
        debiased = map(self.debiaser, blocks)
        if ready.is_matrix(output):
            ready.write_matrix(output, debiased, (count, self.debiaser.width()))
        else:
            vectors = pl.concat(pl.Series("vector", block.numpy()) for block in debiased).to_frame()
            write_table(with_results(rows, vectors) if len(rows) else vectors, output)
        return Scores(notes={source.name: "; ".join(remarks)} if remarks else {})

    def _vectors_of(self, table: Table) -> Iterator[Tensor]:
        if self.encoder:
            return self._encoded(table, table.require(*dict.fromkeys([self.column, *TEXT_NAMES])))
        column = table.require(*dict.fromkeys([self.column, *VECTOR_NAMES]))
        return ready.column_blocks([(table, column)])

    def _encoded(self, table: Table, column: str) -> Iterator[Tensor]:
        if self.encoder is None:
            raise InputError(
                "the run was fitted on ready vectors, so it takes vectors and no texts"
            )
        texts = read_texts(table, column)
        for start in range(0, len(texts), ready.BLOCK_ROWS):
            yield self.encoder.encode(texts.slice(start, ready.BLOCK_ROWS).to_list())
