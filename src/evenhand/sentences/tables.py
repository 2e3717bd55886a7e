"""The user's table of texts, and Bias in Bios."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from torch import Tensor

from evenhand.errors import InputError
from evenhand.files.paths import existing_file
from evenhand.files.tables import Table, read_table
from evenhand.sentences import ready
from evenhand.sentences.columns import TEXT_NAMES, read_splits, read_texts
from evenhand.sentences.data import TextData
from evenhand.task import configurable

BIOS = "hf://datasets/LabHC/bias_in_bios@052f01de644dba841176e0449528b41f27d94a61/data"
BIOS_FILES = {
    "train": "train-00000-of-00001-0ab65b32c47407e8.parquet",
    "val": "dev-00000-of-00001-e6551072fff26949.parquet",
    "test": "test-00000-of-00001-5598c840ce8de1ee.parquet",
}


@configurable
class Texts(TextData):
    """A table. `text`, `label`, `attribute` and `split` name its columns.

    Args:
        vectors: In place of texts: a column of lists, or a .npy file with a row for each of the
            table's.
        test: A second table, of test rows.
    """

    path: str
    text: str | None = None
    label: str | None = None
    attribute: str | None = None
    split: str | None = None
    vectors: str | None = None
    test: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if ready.is_matrix(self.path):
            raise InputError("name the .npy file in data.vectors, and its rows' table in data.path")
        if self.vectors and not self.attribute:
            raise InputError("ready vectors have no words to swap, so they need data.attribute")
        if self.test and self._matrix():
            raise InputError("a .npy file goes with one table; mark the test rows in data.split")

    def has_texts(self) -> bool:
        return not self.vectors

    def inputs(self) -> dict[str, list[Path]]:
        named = {"texts": self.path, "test": self.test, "vectors": self._matrix()}
        return {
            key: [existing_file(name)] for key, name in named.items() if name
        } | super().inputs()

    def read(self) -> pl.DataFrame:
        self.tables = [
            read_table(path, unread=self.vectors) for path in (self.path, self.test) if path
        ]
        for name, table in zip(("texts", "test"), self.tables, strict=False):
            for remark in table.remarks:
                self.remark(name, remark)
        first, *second = self.tables
        self.column = "vector" if self._matrix() else self._source_column(first)
        splits = read_splits(first, first.require(self.split)) if self.split else pl.lit("train")
        frames = [self._columns(first).with_columns(split=splits)]
        frames += [self._columns(table).with_columns(split=pl.lit("test")) for table in second]
        return pl.concat(frames)

    def all_vectors(self) -> Iterator[Tensor]:
        if name := self._matrix():
            file = existing_file(name)
            if (rows := len(ready.open_matrix(file))) != self.num_rows:
                raise InputError(f"{name} has {rows:,} rows, and {self.path} has {self.num_rows:,}")
            return ready.matrix_blocks(file)
        return ready.column_blocks([(table, self._source_column(table)) for table in self.tables])

    def _matrix(self) -> str | None:
        return self.vectors if self.vectors and ready.is_matrix(self.vectors) else None

    def _source_column(self, table: Table) -> str:
        named = self.vectors or self.text
        return table.require(*([named] if named else TEXT_NAMES))

    def _columns(self, table: Table) -> pl.DataFrame:
        named = {"label": self.label, "attribute": self.attribute}
        columns = {key: table.text(table.require(name)) for key, name in named.items() if name}
        if self.has_texts():
            columns["text"] = read_texts(table, self._source_column(table))
        return pl.DataFrame(columns)


class Bios(TextData):
    """Biographies of 28 professions (De-Arteaga et al. 2019). Both classes are numbered."""

    def inputs(self) -> dict[str, list[Path]]:
        return {"texts": list(self._files().values())} | super().inputs()

    def read(self) -> pl.DataFrame:
        names = {"text": "hard_text", "label": "profession", "attribute": "gender"}
        frames = []
        for split, file in self._files().items():
            table = read_table(file)
            frame = pl.DataFrame(
                {key: table.text(table.require(name)) for key, name in names.items()}
            )
            self.count_dropped("texts", "no text", frame["text"].null_count())
            frames.append(frame.drop_nulls("text").with_columns(split=pl.lit(split)))
        return pl.concat(frames)

    def _files(self) -> dict[str, Path]:
        return {split: existing_file(f"{BIOS}/{name}") for split, name in BIOS_FILES.items()}
