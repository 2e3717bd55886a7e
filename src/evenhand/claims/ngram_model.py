"""An audit of a data set with no encoder: how far do the claim's words alone get?"""

from typing import Any

import polars as pl
import torch
from torch import Tensor

from evenhand.claims.batches import Batch
from evenhand.claims.data import ClaimsData
from evenhand.claims.scores import Scores
from evenhand.claims.verdicts import VerdictModule
from evenhand.closed_form import ClosedFormModule
from evenhand.errors import InputError, counted, listing
from evenhand.task import configurable

SHOWN_GIVEAWAYS = 8


@configurable
class Ngrams(VerdictModule, ClosedFormModule):
    """Naive Bayes on the words and bigrams of the training claims. It needs a `ClaimsData`."""

    def build(self, data: Any) -> None:
        if not (isinstance(data, ClaimsData) and data.can_train()):
            raise InputError("model=ngrams audits the training claims; name them in data.train")
        self.ngrams = data.ngrams
        self.remember(classes=data.labels_found)

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        self.trainer.should_stop = True  # The data module has counted every claim already.

    def logits(self, batch: Batch) -> dict[str, Tensor]:
        return {"claim": torch.from_numpy(self.ngrams.log_probabilities(pl.Series(batch["claim"])))}

    def scores(self, logits: dict[str, Tensor]) -> Scores:
        return {"p": logits["claim"].exp()}

    def headline(self) -> list[str]:
        sets = [name for name in self.predictions if not name.startswith("val_")]
        return [f"{name}/{each}" for name in sets for each in ("accuracy", "accuracy_majority")]

    def doubts(self) -> list[str]:
        return []  # Here it is good news if the claims tell no more than a constant does.

    def on_test_epoch_end(self) -> None:
        super().on_test_epoch_end()
        rows = self.rows()["giveaways"].sort("p_value", maintain_order=True)
        named = [f"'{ngram}' ({label})" for ngram, label in rows.select("ngram", "label").rows()]
        found = f"{counted(len(named), 'significant give-away')} in giveaways.csv"
        self.notes["train"] = f"{found}: {listing(named, SHOWN_GIVEAWAYS)}" if named else found
