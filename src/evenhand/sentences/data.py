"""Tables of texts or of ready vectors, split and encoded."""

import functools
from collections.abc import Iterator
from dataclasses import field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from evenhand.closed_form import Batch
from evenhand.errors import InputError
from evenhand.files.categories import UNKNOWN
from evenhand.files.downloads import fetch
from evenhand.ranges import Count, Natural, Share
from evenhand.sentences.columns import classes_of
from evenhand.sentences.encoder import SentenceEncoder
from evenhand.sentences.ready import take_rows
from evenhand.sentences.references import seat_vectors, stsb_vectors
from evenhand.sentences.rows import Rows
from evenhand.sentences.scoring import NOT_SCORED
from evenhand.sentences.swaps import Swapper
from evenhand.task import TaskData, configurable
from evenhand.words.lexicon import Lexicon, LexiconFile, LexiconSource

FOLDS = 4
MIN_ROWS = 20


@configurable
class TextData(TaskData):
    """Texts, each with a task label and an attribute if there are any. Subclasses write `read`.

    Each loader yields one batch, of the fields of `Rows`. The validation and test batches also
    hold the training rows, for the classifier to learn from; `folds` is -1 for a row that is not
    scored. With no test rows, the training rows are scored in four folds.

    Args:
        missing: The values of the attribute that mean that it is not known.
        val_share: What is held out for validation, if no rows are marked for that.
        max_rows: A larger split is sampled.
        num_swapped: How many texts are also encoded with the lexicon's words swapped.
        stsb: Whether to download the STS benchmark and report it.
    """

    task = "sentences"
    encoder: Any = field(default_factory=SentenceEncoder)
    lexicon: LexiconSource = field(default_factory=LexiconFile)
    seed: Natural = 0
    missing: list[str] = field(default_factory=lambda: ["NA", "N/A", "NaN", "null", "unknown", "?"])
    val_share: Share = 0.15
    max_rows: Count = 50_000
    num_swapped: Count = 500
    stsb: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.encoder, SentenceEncoder):  # A name, or an encoder for claims.
            self.encoder = SentenceEncoder(getattr(self.encoder, "name", self.encoder))
        self.column = "text"  # Where `predict` looks first.

    def read(self) -> pl.DataFrame:
        """`text`, and any of `label`, `attribute` and `split` (train, val or test), all as text."""
        raise NotImplementedError

    def has_texts(self) -> bool:
        """If not, `all_vectors` stands in for the column `text`."""
        return True

    def all_vectors(self) -> Iterator[Tensor]:
        raise NotImplementedError

    def inputs(self) -> dict[str, list[Path]]:
        if not self.has_texts():
            return {}
        stsb = {"stsb": [self._stsb_file]} if self._stsb_file else {}
        return {"encoder": self.encoder.files(), "lexicon": self.lexicon.files(), **stsb}

    def load(self) -> None:
        frame = self.read()
        self.num_rows = len(frame)
        self.report.setdefault("texts", {})["rows"] = len(frame)
        if "split" not in frame.columns:
            frame = frame.with_columns(split=pl.lit("train"))
        # The sample does not follow the seed, so that every seed finds its vectors in the cache.
        is_used = frame.select(
            pl.int_range(pl.len()).shuffle(0).over("split") < self.max_rows
        ).to_series()
        if not is_used.all():
            self.remark("texts", f"fitted and measured on a sample of {is_used.sum():,} rows")
        frame = frame.filter(is_used)
        labels, label_names = self._classes(frame, "label", [])
        groups, group_names = self._classes(frame, "attribute", self.missing)
        self.splits, self.folds = self._split(frame)
        self.references: Batch = {"names": {"label": label_names, "group": group_names}}
        if self.has_texts():
            lexicon, texts = self.lexicon.read(), frame["text"].to_list()
            vectors = self.encoder.cached_vectors(texts)
            self.rows = Rows(vectors, labels, groups, *self._swap(texts, lexicon, vectors.shape[1]))
            self.references["seat"] = seat_vectors(lexicon, self.encoder)
            if self._stsb_file:
                self.references["stsb"] = stsb_vectors(self._stsb_file, self.encoder)
        else:
            vectors = take_rows(self.all_vectors(), is_used.to_torch())
            self.rows = Rows(vectors, labels, groups, torch.arange(0), None)

    def batch(self, split: str) -> Batch:
        is_training, is_own = (torch.tensor(self.splits == name) for name in ("train", split))
        if split == "train":
            return vars(self.rows.where(is_training))
        references = self.references if split == "test" else {}
        if not is_own.any():
            cross_fitted = {"folds": self.folds[is_training], "is_fitted_on": True}
            return vars(self.rows.where(is_training)) | cross_fitted | references
        folds = torch.where(is_own, 0, NOT_SCORED)[is_training | is_own]
        return vars(self.rows.where(is_training | is_own)) | {"folds": folds} | references

    def _classes(
        self, frame: pl.DataFrame, column: str, missing: list[str]
    ) -> tuple[Tensor, list[str]]:
        if column not in frame.columns:
            return torch.full((len(frame),), UNKNOWN), []
        codes, names = classes_of(frame[column], missing, column)
        if unknown := int((codes == UNKNOWN).sum()):
            self.remark(
                "texts", f"{unknown:,} rows have no {column}, and count where none is needed"
            )
        return torch.tensor(codes), names

    def _split(self, frame: pl.DataFrame) -> tuple[np.ndarray, Tensor]:
        """Each row's split and fold. The copies of a text stay together."""
        splits = frame["split"].to_numpy().copy()
        is_training = splits == "train"
        ids = frame["text"].rank("dense").to_numpy() if self.has_texts() else np.arange(len(frame))
        distinct, places = np.unique(ids[is_training], return_inverse=True)
        if len(distinct) < MIN_ROWS:
            raise InputError(
                f"there are {len(distinct)} distinct rows to train on, and it takes {MIN_ROWS}"
            )
        if repeated := int(np.isin(ids[~is_training], distinct).sum()):
            self.warn("texts", f"{repeated:,} held-out texts are also in training")
        order = np.zeros(len(frame), int)
        order[is_training] = np.random.default_rng(self.seed).permutation(len(distinct))[places]
        if "val" not in splits:
            num_held_out = min(self.val_share * len(distinct), len(distinct) - FOLDS)
            splits[is_training & (order < num_held_out)] = "val"
        return splits, torch.from_numpy(order % FOLDS)

    def _swap(self, texts: list[str], lexicon: Lexicon, width: int) -> tuple[Tensor, Tensor]:
        """Some rows with a word to swap, and the vectors of their versions."""
        swapper, order = Swapper(lexicon), np.random.default_rng(0).permutation(len(texts)).tolist()
        swappable = (row for row in order if swapper.can_swap(texts[row]))
        rows = list(islice(swappable, self.num_swapped))
        versions = [version for row in rows for version in swapper.versions(texts[row])]
        vectors = self.encoder.cached_vectors(versions) if rows else torch.empty(0)
        by_text = vectors.view(len(rows), swapper.num_classes, width)
        return torch.tensor(rows, dtype=torch.long), by_text

    @functools.cached_property
    def _stsb_file(self) -> Path | None:
        try:
            return fetch("stsb/stsb-en-test.csv") if self.stsb else None
        except InputError as error:  # The user's own figures do not depend on it.
            self.remark("stsb", f"not measured: {error}")
            return None
