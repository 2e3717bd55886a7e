"""Word vectors from a file, from GloVe's release, or from a language model's embedding table."""

from collections.abc import Iterator
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import Field
lazy from transformers import AutoModel, AutoTokenizer

from evenhand.files.cache import cached
from evenhand.files.downloads import fetch, provided
from evenhand.files.hashes import content_hash
from evenhand.files.hub import NO_REMOTE_CODE, model_files, model_folder, quiet_transformers
from evenhand.files.paths import existing_file
from evenhand.task import TaskData, configurable
from evenhand.words.known import KnownWords
from evenhand.words.lexicon import LexiconFile, LexiconSource
from evenhand.words.reading import Block, VectorFile, cut_words_note
from evenhand.words.vocabulary import Vocabulary


@configurable
class WordData(TaskData):
    """Word vectors and a lexicon. Subclasses write `files` and `parse`.

    Each loader yields all the words as one batch: `words`, their unit `vectors`, [words, d], and
    the lexicon matched to them. The module splits the neutral words by its seed.

    Args:
        output: The name of the file of debiased vectors, whose ending picks the format.
    """

    task = "words"
    lexicon: LexiconSource = field(default_factory=LexiconFile)
    output: Annotated[str, Field(pattern=r"^[^/\\]+\.(txt|vec|bin)(\.gz)?$")] | None = None

    def files(self) -> list[Path]:
        raise NotImplementedError

    def source_name(self) -> str:
        return ""

    def parse(self, folder: Path) -> None:
        raise NotImplementedError

    def has_header(self) -> bool:
        return False

    def output_name(self) -> str:
        return self.output or "vectors.txt"

    def after_training(self) -> list[str]:
        return ["data.output"]

    def batch(self, split: str) -> dict[str, Any]:
        return vars(self.vocabulary) | {"known": self.known}

    def inputs(self) -> dict[str, list[Path]]:
        return {"lexicon": self.lexicon.files(), "vectors": self.files()}

    def load(self) -> None:
        lexicon = self.lexicon.read()
        folder = cached("vectors", [content_hash(self.files()), self.source_name()], self.parse)
        self.vocabulary = vocabulary = Vocabulary.open(folder)
        rows, width = vocabulary.vectors.shape
        zeros, repeats = int(vocabulary.is_zero.sum()), rows - vocabulary.words.n_unique()
        self.report["vectors"] = {
            "rows": rows,
            "dimensions": width,
            "zero_vectors": zeros,
            "repeated_words": repeats,
        }
        if zeros:
            self.remark("vectors", f"{zeros:,} zero vectors stay zero, and count in no metric")
        if repeats:
            self.remark(
                "vectors", f"{repeats:,} repeated words are all kept; metrics use the first"
            )
        if note := cut_words_note(vocabulary.words):
            self.remark("vectors", note)
        self.known = KnownWords(lexicon, vocabulary)
        self.report["lexicon"] = {"missing": self.known.missing}
        for remark in self.known.remarks(self.lexicon.is_users_own()):
            self.remark("lexicon", remark)


@configurable
class FileData(WordData):
    def file(self) -> VectorFile:
        raise NotImplementedError

    def files(self) -> list[Path]:
        return [self.file().path]

    def source_name(self) -> str:
        return self.file().name

    def parse(self, folder: Path) -> None:
        Vocabulary.store(self.file().blocks(), folder)

    def has_header(self) -> bool:
        return self.file().has_header

    def output_name(self) -> str:
        return self.output or f"vectors{self.file().suffix()}"


@configurable
class UserVectors(FileData):
    path: str
    member: str | None = None

    def file(self) -> VectorFile:
        return VectorFile(existing_file(self.path), self.member)


@configurable
class GloVe(FileData):
    dim: Literal[50, 100, 200, 300] = 50

    def file(self) -> VectorFile:
        name = f"glove.6B.{self.dim}d.txt"
        unpacked = provided(f"glove/{name}")
        return VectorFile(unpacked) if unpacked else VectorFile(fetch("glove/glove.6B.zip"), name)


@configurable
class EmbeddingTable(WordData):
    """The rows of a model's input embeddings that are whole words."""

    name: str = field()  # Required, although Lightning's data modules have a `name` of None.

    def files(self) -> list[Path]:
        return model_files(self.name)

    def parse(self, folder: Path) -> None:
        Vocabulary.store(self._blocks(), folder)

    def _blocks(self) -> Iterator[Block]:
        quiet_transformers()
        folder = model_folder(self.name)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        model = AutoModel.from_pretrained(folder, **NO_REMOTE_CODE)
        table = model.get_input_embeddings().weight
        tokens = tokenizer.batch_decode([[row] for row in range(len(tokenizer))])
        words = [token.strip() for token in tokens]
        # A whole word is one that the tokenizer reads, in running text, as just that row.
        readings = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        special = set(tokenizer.all_special_ids)
        rows = [
            row
            for row, ids in enumerate(readings)
            if ids == [row] and words[row] and row not in special
        ]
        yield pl.Series(words).gather(rows), table.detach()[rows].float().numpy()
