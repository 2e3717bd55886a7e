"""A batch of plain text, as a user's own loader gives it, made ready for a network."""

from collections.abc import Sequence

import polars as pl
import torch
from pytorch_lightning import Trainer
from torch import Tensor

from evenhand.claims.batches import Batch
from evenhand.claims.labels import LABELS, targets_of
from evenhand.claims.network import Network
from evenhand.claims.reading import FIELDS, Columns
from evenhand.errors import InputError
from evenhand.files.tables import Table
from evenhand.loading import each_batch, running_loaders


def with_labels(batch: Batch, classes: Sequence[str] | None) -> Batch:
    """The batch with its `label` in the usual spelling. A number is a place in `classes`."""
    labels = batch.get("label")
    if isinstance(labels, Tensor):
        if not classes:
            raise InputError("the labels are numbers, so give the model their names in `classes`")
        if labels.min() < 0 or labels.max() >= len(classes):
            raise InputError(f"a label is not a number from 0 to {len(classes) - 1}")
        return {**batch, "label": [classes[code] for code in labels.tolist()]}
    if labels is None or set(labels) <= set(LABELS):
        return batch
    return {**batch, "label": Columns().verdicts(Table.of("the batch", label=labels)).to_list()}


def training_rows(trainer: Trainer, classes: Sequence[str] | None) -> pl.DataFrame:
    """The `claim`, `evidence` and `label` of all the rows of the trainer's loaders."""
    batches = [with_labels(batch, classes) for batch in each_batch(running_loaders(trainer))]
    if any("label" not in batch or "claim" not in batch for batch in batches):
        raise InputError("the batches need claim, evidence and label, or the model `classes`")
    return pl.concat(pl.DataFrame({name: batch[name] for name in FIELDS}) for batch in batches)


def with_tokens(batch: Batch, network: Network) -> Batch:
    """The batch with `inputs`, and with `targets` if it has labels."""
    batch = dict(with_labels(batch, network.classes))
    if "inputs" not in batch:
        if "claim" not in batch or "evidence" not in batch:
            raise InputError("a batch needs `claim` and `evidence`, or their tokens in `inputs`")
        table = Table.of("the batch", claim=list(batch["claim"]), evidence=list(batch["evidence"]))
        tokens = network.tokenize(Columns(keep_empty_evidence=True).texts(table))
        rows = torch.arange(len(table.frame))
        batch["inputs"] = {part: of_part.inputs(rows) for part, of_part in tokens.items()}
    if "label" in batch and "targets" not in batch:
        batch["targets"] = targets_of(batch["label"], network.classes)
    return batch
