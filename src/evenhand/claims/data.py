"""Claims data: a training set, validation sets and named test sets."""

import functools
import re
from collections import Counter
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from torch.utils.data import DataLoader

from evenhand.claims.audit import overlap
from evenhand.claims.augment import Augmenter
from evenhand.claims.batches import Batches, batch_size_for
from evenhand.claims.labels import LABELS, NOT_SUPPORTED, SUPPORTS, Label, in_order, targets_of
from evenhand.claims.network import Network
from evenhand.claims.ngrams import ClaimNgrams
from evenhand.claims.reading import Columns, evidence_groups
from evenhand.claims.tokens import Tokens, truncation_note
from evenhand.errors import InputError, counted, listing
from evenhand.files.paths import existing_file
from evenhand.files.tables import Table, read_table, to_text
from evenhand.ranges import Count, Natural, Share
from evenhand.task import TaskData, configurable

FIELDS = ["claim", "evidence", "label"]
OTHERS = "others"  # A column that carries the rest of a user's file through the splitting.
# Inference needs no gradients, and the more rows it has, the more of them share a text.
EVALUATION_ROWS = 1024


@configurable
class ClaimsData(TaskData):
    """Each of `sets` has the columns claim, evidence and label. Subclasses write `read`.

    The loaders yield what `Batches` describes. Under a trainer, they take the tokenizers and the
    batch size from its model.

    Args:
        augment: Adds training rows.
        train_rows: Train on a sample of this size.
        test: A file to test on, or a file for each name, besides the data's own test sets.
        test_sets: Score only these.
    """

    task = "claims"
    augment: Augmenter | None = None
    train_rows: Count | None = None
    test: str | dict[str, str] | None = None
    test_sets: list[str] | None = None
    split_seed: Natural = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.is_augmented = False
        self.tokens: dict[str, dict[str, Tokens]] = {}
        self.tokenized_for: Any = None

    def read(self) -> dict[str, pl.DataFrame]:
        """`train`, `val`, any other `val_*` sets, and the test sets.

        Their other columns, if they have any, go into `predictions.csv`.
        """
        raise NotImplementedError

    def files(self) -> dict[str, list[Path]]:
        """The files behind the sets that `read` returns."""
        return {}

    def columns(self) -> Columns:
        """How to read the user's files, here and in `predict`."""
        return Columns()

    def read_file(self, name: str, path: Path) -> pl.DataFrame:
        return self.complete_rows(name, read_table(path), drop=False, keep_others=True)

    def after_training(self) -> list[str]:
        return ["data.test", "data.test_sets"]

    def inputs(self) -> dict[str, list[Path]]:
        return self.files() | self._test_files() | (self.augment.inputs() if self.augment else {})

    def load(self) -> None:
        sets = self.read()
        for name, (path,) in self._test_files().items():
            self.report.pop(name, None)
            sets[name] = self.read_file(name, path)
        if self.can_train():
            sets["train"] = self._training_rows(sets["train"])
        self.sets_as_read = sets
        self.sets = {name: rows.select(FIELDS) for name, rows in self._selected(sets).items()}
        for name, frame in self.sets.items():
            self.report.setdefault(name, {})["rows"] = len(frame)
            if name != "train" and self.can_train():
                self._audit(name, frame)

    def setup(self, stage: str | None = None) -> None:
        super().setup(stage)
        if self.augment and self.can_train() and stage in (None, "fit") and not self.is_augmented:
            others = (rows for name, rows in self.sets_as_read.items() if name != "train")
            train, held_out = self.sets["train"], pl.concat(rows.select(FIELDS) for rows in others)
            new, self.report["augment"] = self.augment.rows_for(train, held_out)
            if new.is_empty():
                self.warn("augment", "it added no row, so this run equals one with augment=none")
            self.sets["train"], self.is_augmented = pl.concat([train, new]), True
            self.report["train"]["rows"] = len(self.sets["train"])

    @functools.cached_property
    def ngrams(self) -> ClaimNgrams:
        """Of the training claims, without those that an augmenter added."""
        train = self.sets_as_read["train"]
        return ClaimNgrams(train["claim"], targets_of(train["label"], self.labels_found).numpy())

    def other_columns(self, name: str) -> pl.DataFrame:
        """What a set has beside the claim, the evidence and the label, as text."""
        others = self.sets_as_read[name].drop(FIELDS)
        others = others.unnest(OTHERS) if OTHERS in others else others
        return pl.DataFrame([to_text(column) for column in others])

    def train_dataloader(self) -> DataLoader:
        for name in self.sets:  # A set that cannot be read is refused before the training.
            self._tokens(name)
        frame, tokens, model = self.sets["train"], self._tokens("train"), self._model()
        size = batch_size_for(len(frame))
        if model is None:
            return Batches("train", frame, tokens, size, 0, self.trainer).loader()
        size, together = model.batch_size or size, model.rows_per_evidence
        return Batches("train", frame, tokens, size, model.seed, self.trainer, together).loader()

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        return self._evaluation_loader("val") if "val" in self.sets else []

    def test_dataloader(self) -> list[DataLoader]:
        return [self._evaluation_loader(name) for name in self._test_names()]

    def predict_dataloader(self) -> list[DataLoader]:
        """The test sets, in the order of their rows."""
        return [self._evaluation_loader(name, "rows") for name in self._test_names()]

    def complete_rows(
        self, name: str, table: Table, drop: bool = True, keep_others: bool = False
    ) -> pl.DataFrame:
        """The table's usable rows. `drop` also drops, and does not refuse, the incomplete ones."""
        unusable = self.columns().unusable(table, drop)
        dropped = unusable.drop_nulls("reason")
        for reason, count in Counter(dropped["reason"]).items():
            self.count_dropped(name, reason, count)
        if len(dropped):
            self.report[name]["dropped_by_label"] = dict(Counter(dropped["label"]))
        kept = table.where(unusable["reason"].is_null())
        frame = self.columns().read(kept)
        if keep_others and (others := self.columns().others(kept)).width:
            frame = frame.with_columns(others.to_struct(OTHERS))
        for label in sorted(set(dropped["label"]) & set(LABELS) - set(frame["label"])):
            self.warn(name, f"every {label} row was dropped; see data.keep_empty_evidence")
        if empty := (frame["evidence"] == "").sum():
            self.remark(name, f"{counted(int(empty), 'row')} kept with no evidence")
        for remark in table.remarks:
            self.remark(name, remark)
        return frame

    def split_off(self, frame: pl.DataFrame, share: float) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rest, and about `share` of the rows. No evidence is on both sides."""
        groups = evidence_groups(frame)
        sizes = groups.value_counts().sort("evidence")
        if len(sizes) < 2:
            raise InputError("all training rows have the same evidence; name a file in data.val")
        sizes = sizes[np.random.default_rng(self.split_seed).permutation(len(sizes))][:-1]
        starts = sizes["count"].cum_sum() - sizes["count"]
        is_held_out = groups.is_in(sizes["evidence"].filter(starts < share * len(frame)).implode())
        return frame.filter(~is_held_out), frame.filter(is_held_out)

    def _test_files(self) -> dict[str, list[Path]]:
        tests = self.test if isinstance(self.test, dict) else {"test": self.test}
        for name in tests:
            if name == "train" or is_validation(name) or not re.fullmatch(r"[\w-]+", name):
                raise InputError(
                    f"data.test cannot name a set {name!r}; use one word, not train or val"
                )
        return {name: [existing_file(path)] for name, path in tests.items() if path}

    def _test_names(self) -> list[str]:
        return [name for name in self.sets if name not in ("train", "val")] or ["val"]

    def _evaluation_loader(
        self, name: str, order: Literal["evidence", "rows"] = "evidence"
    ) -> DataLoader:
        frame = self.sets[name]
        if self.can_train():
            guesses = pl.Series(self.labels_found).gather(self.ngrams.guesses(frame["claim"]))
            frame = frame.with_columns(guess=guesses)
        tokens = self._tokens(name)
        return Batches(name, frame, tokens, EVALUATION_ROWS, order, self.trainer).loader()

    def _training_rows(self, train: pl.DataFrame) -> pl.DataFrame:
        if self.train_rows and self.train_rows < len(train):
            self.count_dropped("train", "beyond data.train_rows", len(train) - self.train_rows)
            train = train.sample(self.train_rows, seed=self.split_seed)
        self.labels_found = found = in_order(train["label"])
        if len(found) < 2:
            raise InputError("the training rows that are left after the split have one class")
        if NOT_SUPPORTED in found and found != [SUPPORTS, NOT_SUPPORTED]:
            raise InputError(
                f"the training rows have {listing(found)}, and {NOT_SUPPORTED} covers all but "
                f"{SUPPORTS}; give them one scheme with data.labels"
            )
        return train

    def _model(self) -> Any:
        """The trainer's model, if it is one of this task's."""
        model = self.trainer.lightning_module if self.trainer else None
        return model if isinstance(getattr(model, "network", None), Network) else None

    def _tokens(self, name: str) -> dict[str, Tokens]:
        if (model := self._model()) is None:
            return {}
        network, frame = model.network, self.sets[name]
        if self.tokenized_for is not network:
            self.tokens, self.tokenized_for = {}, network
        if name not in self.tokens:
            files = self.files() | self._test_files()
            source = str(files[name][0]) if name in files else f"the {name} set"
            self.tokens[name] = network.tokenize(frame, source)
            cut = self.tokens[name][network.first_part].truncated_rows
            self.report[name]["truncated"] = cut
            if cut:
                self.warn(name, truncation_note(cut, len(frame), network.max_length))
        return self.tokens[name]

    def _audit(self, name: str, frame: pl.DataFrame) -> None:
        self.report[name]["overlap_with_train"] = shared = overlap(frame, self.sets["train"])
        if shared["pair"]:
            share = f"{shared['pair']:,} of {len(frame):,} rows"
            self.warn(name, f"{share} are also in training, and flatter the figures")

    def _selected(self, sets: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
        if self.test_sets is None:
            return sets
        if unknown := set(self.test_sets) - set(sets):
            raise InputError(f"data.test_sets names {listing(unknown)}; there are {listing(sets)}")
        wanted = ["train", *self.test_sets]
        return {name: sets[name] for name in sets if is_validation(name) or name in wanted}


@configurable
class ClaimFiles(ClaimsData):
    """The user's files. docs/claims.md explains each setting."""

    train: str | None = None
    val: str | None = None
    val_share: Share = 0.1
    claim: str | None = None
    evidence: str | None = None
    label: str | None = None
    labels: dict[str, Label | None] | None = None
    drop_incomplete: bool = False
    keep_empty_evidence: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.train or self.test or self.val):
            raise InputError("data.train is required, or data.test to score a model as it is")

    def can_train(self) -> bool:
        return bool(self.train)

    def files(self) -> dict[str, list[Path]]:
        paths = {"train": self.train, "val": self.val}
        return {name: [existing_file(path)] for name, path in paths.items() if path}

    def read_file(self, name: str, path: Path) -> pl.DataFrame:
        return self.complete_rows(name, read_table(path), self.drop_incomplete, keep_others=True)

    def read(self) -> dict[str, pl.DataFrame]:
        sets = {name: self.read_file(name, path) for name, (path,) in self.files().items()}
        if self.train and not self.val:
            train, val = self.split_off(sets.pop("train"), self.val_share)
            sets = {"train": train, "val": val} | sets
        return sets

    def columns(self) -> Columns:
        return Columns(self.claim, self.evidence, self.label, self.labels, self.keep_empty_evidence)


def is_validation(name: str) -> bool:
    return name == "val" or name.startswith("val_")
