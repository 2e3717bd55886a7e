"""Training one branch by itself, before or after Lightning's loop."""

import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from evenhand.claims.batches import batch_size_for, length_batches
from evenhand.claims.branch import Branch
from evenhand.claims.module import Verifier
from evenhand.console import track
from evenhand.task import derive_seed


def train_alone(
    model: Verifier, branch: Branch, rows: pl.DataFrame, targets: Tensor, epochs: int, title: str
) -> None:
    """With the model's settings, on classes or on their probabilities. It ends frozen."""
    trainer, tokens = model.trainer, branch.reader.read(rows, branch.part)
    lengths, size = tokens.lengths[tokens.of_row], model.batch_size or batch_size_for(len(rows))
    batches = [
        batch
        for epoch in range(epochs)
        for batch in length_batches(lengths, size, derive_seed(model.seed, epoch))
    ]
    batches = batches[: int(trainer.fast_dev_run) or None]  # type: ignore[attr-defined]
    optimizer, scheduler = model.adamw(branch.requires_grad_().train(), len(batches))
    device, is_mixed = trainer.strategy.root_device, trainer.precision == "bf16-mixed"
    model.use_sparse_gradients(True)
    for batch in track(batches, title, len(batches)):
        with torch.autocast(device.type, torch.bfloat16, enabled=is_mixed):
            logits = branch(tokens.inputs(batch))
        cross_entropy(logits, targets[batch].to(device)).backward()
        optimizer.step()
        optimizer.zero_grad()
        scheduler.step()
    model.use_sparse_gradients(False)
    branch.requires_grad_(False).eval()
