"""A sentence-transformers model, and its vectors in the cache."""

import functools
import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
lazy import sentence_transformers

from evenhand.console import track
from evenhand.errors import InputError, describe
from evenhand.files.cache import cached
from evenhand.files.hashes import content_hash, digest
from evenhand.files.hub import (
    NO_REMOTE_CODE,
    modules_of,
    quiet_transformers,
    sentence_model_files,
    sentence_model_folder,
)
from evenhand.onednn import OneDnnLayers
from evenhand.ranges import Count
from evenhand.sentences.stock import copy_model

TEXTS_AT_ONCE = 8192


@dataclass
class SentenceEncoder:
    """A pretrained model that gives each text one vector.

    Args:
        name: A name on the Hugging Face hub, or a local folder. A plain transformer's tokens are
            averaged.
        batch_tokens: How many tokens are encoded together, padding included.
        device: By default, a GPU if there is one.
    """

    name: str = "sentence-transformers/all-MiniLM-L6-v2"
    batch_tokens: Count = 2048
    device: str | None = None

    def files(self) -> list[Path]:
        return sentence_model_files(self._source)

    def folder(self) -> Path:
        """The model, with a modules.json."""
        if modules_of(self._source):
            return self._source
        return cached("encoders", content_hash(self.files()), self._copy)

    def cached_vectors(self, texts: Sequence[str]) -> Tensor:
        """`encode`, once for each model and list of texts."""

        def write(file: Path) -> None:
            with file.open("wb") as stream:
                np.save(stream, self.encode(texts).numpy())

        key = [content_hash(self.files()), digest(list(texts))]
        return torch.from_numpy(np.load(cached("sentences", key, write)))

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors, [texts, d]. A repeated text is encoded once."""
        distinct = list(dict.fromkeys(texts))
        batches = self._batches(distinct)
        options = {"convert_to_tensor": True, "show_progress_bar": False}
        with OneDnnLayers():
            vectors = [
                self._model.encode(batch, batch_size=len(batch), **options).cpu()
                for batch in track(batches, "Encoding", len(batches))
            ]
        rows = {text: row for row, text in enumerate(text for each in batches for text in each)}
        return normalize(torch.cat(vectors))[[rows[text] for text in texts]]

    def _batches(self, texts: list[str]) -> list[list[str]]:
        """Of nearly equal lengths in tokens, so that little is padding."""
        lengths = [
            length
            for start in range(0, len(texts), TEXTS_AT_ONCE)
            for length in self._lengths(texts[start : start + TEXTS_AT_ONCE])
        ]
        batches: list[list[str]] = [[]]
        for length, text in sorted(zip(lengths, texts, strict=True)):
            if batches[-1] and (len(batches[-1]) + 1) * length > self.batch_tokens:
                batches.append([])
            batches[-1].append(text)
        return batches

    def _lengths(self, texts: list[str]) -> list[int]:
        tokenizer = self._model.tokenizer
        if not callable(tokenizer):  # A table of static embeddings pads nothing.
            return [1] * len(texts)
        options = {"truncation": True, "max_length": self._model.max_seq_length}
        encoded = tokenizer(texts, return_length=True, return_attention_mask=False, **options)
        return encoded["length"]

    def _copy(self, target: Path) -> None:
        copy_model(self._source, target)

    @functools.cached_property
    def _source(self) -> Path:
        return sentence_model_folder(self.name)

    @functools.cached_property
    def _model(self) -> Any:
        with redirect_stdout(io.StringIO()):  # The import prints a line if W&B is offline.
            load = sentence_transformers.SentenceTransformer
        quiet_transformers()
        folder = str(self.folder())
        try:
            return load(folder, device=self.device, local_files_only=True, **NO_REMOTE_CODE).float()
        except Exception as error:  # Each kind of module has errors of its own.
            raise InputError(f"{self.name} cannot be loaded: {describe(error)}") from error
