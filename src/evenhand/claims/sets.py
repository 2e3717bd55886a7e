"""The rows of a claims job: a training set, validation sets and named test sets."""

import functools
import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.claims.audit import overlap
from evenhand.claims.augment import Augmenter
from evenhand.claims.labels import LABELS, NOT_SUPPORTED, SUPPORTS, in_order, targets_of
from evenhand.claims.ngrams import ClaimNgrams
from evenhand.claims.reading import FIELDS, Columns, evidence_groups
from evenhand.errors import InputError, counted, listing
from evenhand.files.paths import existing_file
from evenhand.files.tables import Table, read_table, to_text
from evenhand.ranges import Count, Natural
from evenhand.task import TaskData, configurable

OTHERS = "others"  # A column that carries the rest of a user's file through the splitting.
MAX_CLAIM_BYTES = 500_000_000  # Counting their n-grams takes about 20 times as much memory.


@configurable
class ClaimSets(TaskData):
    """Each of `sets` has the columns claim, evidence and label. Subclasses write `read`.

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
        return self.usable_rows(name, read_table(path), self.columns(), drop_incomplete=False)

    def after_training(self) -> list[str]:
        return ["data.test", "data.test_sets"]

    def inputs(self) -> dict[str, list[Path]]:
        return self.files() | self.test_files() | (self.augment.inputs() if self.augment else {})

    def load(self) -> None:
        sets = self.read()
        for name, (path,) in self.test_files().items():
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
            self._augment(self.augment)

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

    def usable_rows(
        self, name: str, table: Table, columns: Columns, drop_incomplete: bool
    ) -> pl.DataFrame:
        """The rows of a set. What was dropped or skipped goes into the report."""
        frame, reasons = columns.usable_rows(table, drop_incomplete)
        dropped = reasons.drop_nulls("reason")
        for reason, count in Counter(dropped["reason"]).items():
            self.count_dropped(name, reason, count)
        if len(dropped):
            self.report[name]["dropped_by_label"] = dict(Counter(dropped["label"]))
        if (others := columns.others(table).filter(reasons["reason"].is_null())).width:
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

    def test_files(self) -> dict[str, list[Path]]:
        tests = self.test if isinstance(self.test, dict) else {"test": self.test}
        for name in tests:
            if name == "train" or is_validation(name) or not re.fullmatch(r"[\w-]+", name):
                raise InputError(
                    f"data.test cannot name a set {name!r}; use one word, not train or val"
                )
        return {name: [existing_file(path)] for name, path in tests.items() if path}

    def _training_rows(self, train: pl.DataFrame) -> pl.DataFrame:
        if self.train_rows and self.train_rows < len(train):
            self.count_dropped("train", "beyond data.train_rows", len(train) - self.train_rows)
            train = train.sample(self.train_rows, seed=self.split_seed)
        if (size := int(train["claim"].str.len_bytes().cast(pl.Int64).sum())) > MAX_CLAIM_BYTES:
            raise InputError(
                f"the training claims hold {size / 1e6:,.0f} MB of text, and the limit is "
                f"{MAX_CLAIM_BYTES / 1e6:,.0f} MB; train on a sample with data.train_rows"
            )
        self.labels_found = found = in_order(train["label"])
        if len(found) < 2:
            raise InputError("the training rows that are left after the split have one class")
        if NOT_SUPPORTED in found and found != [SUPPORTS, NOT_SUPPORTED]:
            raise InputError(
                f"the training rows have {listing(found)}, and {NOT_SUPPORTED} covers all but "
                f"{SUPPORTS}; give them one scheme with data.labels"
            )
        return train

    def _augment(self, augmenter: Augmenter) -> None:
        others = (rows for name, rows in self.sets_as_read.items() if name != "train")
        train, held_out = self.sets["train"], pl.concat(rows.select(FIELDS) for rows in others)
        new, self.report["augment"] = augmenter.rows_for(train, held_out)
        if new.is_empty():
            self.warn("augment", "it added no row, so this run equals one with augment=none")
        self.sets["train"], self.is_augmented = pl.concat([train, new]), True
        self.report["train"]["rows"] = len(self.sets["train"])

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


def is_validation(name: str) -> bool:
    return name == "val" or name.startswith("val_")
