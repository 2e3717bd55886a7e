"""A set of claims as batches."""

from collections.abc import Iterator
from typing import Any, Literal

import polars as pl
import torch
from pytorch_lightning import Trainer
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from evenhand.claims.reading import evidence_groups
from evenhand.claims.tokens import Tokens, length_batches
from evenhand.loading import ready_batches, training_position
from evenhand.task import derive_seed

Batch = dict[str, Any]


class Batches(Dataset):
    """Item i is batch i. Its keys are:

    - `claim`, `evidence`, `label`: lists of text. Evaluation adds `guess`, the label that the
      claim's n-grams alone suggest.
    - `inputs`: for each branch, the tokens as its encoder takes them, if `tokens` are given.
    - `set` and `rows`: the set's name, and the rows' places in it.

    Args:
        order: A seed by which each epoch shuffles the rows into batches of similar length;
            `evidence`, so that rows that share theirs share a batch; or `rows`.
    """

    def __init__(
        self,
        name: str,
        frame: pl.DataFrame,
        tokens: dict[str, Tokens],
        size: int,
        order: int | Literal["evidence", "rows"],
        trainer: Trainer | None = None,
    ) -> None:
        self.name, self.frame, self.tokens = name, frame, tokens
        self.size, self.order, self.trainer = size, order, trainer
        self.planned: tuple[int, list[Tensor]] = 0, self._plan(0)

    def __len__(self) -> int:
        return len(self.planned[1])

    def __getitem__(self, key: int | tuple[int, int]) -> Batch:
        """By (epoch, batch). A bare number, as `overfit_batches` gives, is of the first epoch."""
        epoch, index = key if isinstance(key, tuple) else (0, key)
        if epoch != self.planned[0]:
            self.planned = epoch, self._plan(epoch)
        rows = self.planned[1][index]
        if self.trainer and len(rows) >= self.trainer.world_size:
            rows = rows[self.trainer.global_rank :: self.trainer.world_size]
        batch = {
            "set": self.name,
            "rows": rows,
            **self.frame[rows.numpy()].to_dict(as_series=False),
        }
        if self.tokens:
            batch["inputs"] = {part: tokens.inputs(rows) for part, tokens in self.tokens.items()}
        return batch

    def loader(self) -> DataLoader:
        return ready_batches(self, _Order(self))

    def _plan(self, epoch: int) -> list[Tensor]:
        if self.order == "rows":
            return list(torch.arange(len(self.frame)).split(self.size))
        if self.order == "evidence":
            evidence = evidence_groups(self.frame)
            keys = pl.DataFrame({"length": evidence.str.len_bytes(), "evidence": evidence})
            order = keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series()
            return list(torch.tensor(order.cast(pl.Int64).to_numpy()).split(self.size))
        first = next(iter(self.tokens.values()), None)
        lengths = first.lengths[first.of_row] if first else torch.zeros(len(self.frame))
        return length_batches(lengths, self.size, derive_seed(self.order, epoch))


class _Order(DistributedSampler):
    """An epoch's batches, from where a resumed run left off.

    Each process takes its share of every batch. This base class tells Lightning that it has
    nothing more to share out.
    """

    def __init__(self, batches: Batches) -> None:
        super().__init__(batches, num_replicas=1, rank=0, shuffle=False)
        self.batches = batches

    def __iter__(self) -> Iterator[tuple[int, int]]:
        is_training = isinstance(self.batches.order, int)
        epoch, done = training_position(self.batches.trainer if is_training else None)
        for index in range(done, len(self.batches)):
            yield epoch, index
