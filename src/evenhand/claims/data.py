"""The data modules: the sets as batches of tokens, and the user's own files."""

from pathlib import Path
from typing import Any, Literal

import polars as pl
from torch.utils.data import DataLoader

from evenhand.claims.batches import Batches, batch_size_for
from evenhand.claims.labels import Label
from evenhand.claims.network import Network
from evenhand.claims.reading import Columns
from evenhand.claims.sets import ClaimSets
from evenhand.claims.tokens import Tokens, truncation_note
from evenhand.errors import InputError
from evenhand.files.paths import existing_file
from evenhand.files.tables import read_table
from evenhand.ranges import Share
from evenhand.task import configurable

# Inference needs no gradients, and the more rows it has, the more of them share a text.
EVALUATION_ROWS = 1024


@configurable
class ClaimsData(ClaimSets):
    """Subclasses write `read`, as `ClaimSets` says.

    The loaders yield what `Batches` describes. Under a trainer, they take the tokenizers and the
    batch size from its model.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.tokens: dict[str, dict[str, Tokens]] = {}
        self.tokenized_for: Network | None = None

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
            files = self.files() | self.test_files()
            source = str(files[name][0]) if name in files else f"the {name} set"
            self.tokens[name] = network.tokenize(frame, source)
            cut = self.tokens[name][network.first_part].truncated_rows
            self.report[name]["truncated"] = cut
            if cut:
                self.warn(name, truncation_note(cut, len(frame), network.max_length))
        return self.tokens[name]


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
        return self.usable_rows(name, read_table(path), self.columns(), self.drop_incomplete)

    def read(self) -> dict[str, pl.DataFrame]:
        sets = {name: self.read_file(name, path) for name, (path,) in self.files().items()}
        if self.train and not self.val:
            train, val = self.split_off(sets.pop("train"), self.val_share)
            sets = {"train": train, "val": val} | sets
        return sets

    def columns(self) -> Columns:
        return Columns(self.claim, self.evidence, self.label, self.labels, self.keep_empty_evidence)
