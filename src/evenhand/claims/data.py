"""Claims data: a training set, validation sets and named test sets."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.claims.audit import overlap
from evenhand.claims.augment import Augmenter
from evenhand.claims.reading import LABELS, Columns, Label, evidence_groups
from evenhand.errors import InputError, counted, listing
from evenhand.files.paths import existing_file
from evenhand.files.tables import Table, read_table
from evenhand.ranges import Count, Natural, Share
from evenhand.task import TaskData, configurable


@configurable
class ClaimsData(TaskData):
    """Each of `sets` has the columns claim, evidence and label. Subclasses write `read`."""

    task = "claims"
    augment: Augmenter | None = None
    train_rows: Count | None = None
    test_sets: list[str] | None = None
    split_seed: Natural = 0

    def read(self) -> dict[str, pl.DataFrame]:
        """`train`, `val`, any other `val_*` sets, and the test sets."""
        raise NotImplementedError

    def files(self) -> dict[str, list[Path]]:
        return {}

    def columns(self) -> Columns:
        """How `predict` should read files like this data's."""
        return Columns()

    def inputs(self) -> dict[str, list[Path]]:
        return self.files() | (self.augment.inputs() if self.augment else {})

    def load(self) -> None:
        self.sets = self.read()
        train = self.sets.pop("train")
        if self.train_rows and self.train_rows < len(train):
            self.count_dropped("train", "beyond data.train_rows", len(train) - self.train_rows)
            train = train.sample(self.train_rows, seed=self.split_seed)
        self.classes = [label for label in LABELS if label in train["label"]]
        if len(self.classes) < 2:
            raise InputError("the training rows that are left after the split have one class")
        self.original_train = train
        if self.augment:
            new, facts = self.augment.rows_for(train, pl.concat(self.sets.values()))
            self.report["augment"] = facts
            if new.is_empty():
                self.warn("augment", "it added no row, so this run equals one with augment=none")
            train = pl.concat([train, new])
        self.sets = {"train": train} | self._selected(self.sets)
        for name, frame in self.sets.items():
            self.report.setdefault(name, {})["rows"] = len(frame)
            if name != "train":
                self._audit(name, frame)

    def complete_rows(self, name: str, table: Table, drop: bool = True) -> pl.DataFrame:
        """The table's usable rows. `drop` also drops, and does not refuse, the incomplete ones."""
        unusable = self.columns().unusable(table, drop)
        dropped = unusable.drop_nulls("reason")
        for reason, count in Counter(dropped["reason"]).items():
            self.count_dropped(name, reason, count)
        if len(dropped):
            self.report[name]["dropped_by_label"] = dict(Counter(dropped["label"]))
        frame = self.columns().read(table.where(unusable["reason"].is_null()))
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
        return {name: sets[name] for name in sets if is_validation(name) or name in self.test_sets}


@configurable
class ClaimFiles(ClaimsData):
    """The user's files. `test` is one file, or a file for each name."""

    train: str
    val: str | None = None
    test: str | dict[str, str] | None = None
    val_share: Share = 0.1
    claim: str | None = None
    evidence: str | None = None
    label: str | None = None
    labels: dict[str, Label | None] | None = None
    drop_incomplete: bool = False
    keep_empty_evidence: bool = False

    def files(self) -> dict[str, list[Path]]:
        tests = self.test if isinstance(self.test, dict) else {"test": self.test}
        for name in tests:
            if name == "train" or is_validation(name) or not re.fullmatch(r"[\w-]+", name):
                raise InputError(
                    f"data.test cannot name a set {name!r}; use one word, not train or val"
                )
        paths = {"train": self.train, "val": self.val} | tests
        return {name: [existing_file(path)] for name, path in paths.items() if path}

    def read(self) -> dict[str, pl.DataFrame]:
        sets = {
            name: self.complete_rows(name, read_table(path), self.drop_incomplete)
            for name, (path,) in self.files().items()
        }
        if "val" not in sets:
            train, val = self.split_off(sets.pop("train"), self.val_share)
            sets = {"train": train, "val": val} | sets
        return sets

    def columns(self) -> Columns:
        return Columns(self.claim, self.evidence, self.label, self.labels, self.keep_empty_evidence)


def is_validation(name: str) -> bool:
    return name == "val" or name.startswith("val_")
