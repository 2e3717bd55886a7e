"""A set of claims as batches."""

from collections.abc import Iterator
from typing import Any, Literal

import polars as pl
import torch
from pytorch_lightning import Trainer
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from evenhand.claims.metrics import clusters_of
from evenhand.claims.reading import evidence_groups
from evenhand.claims.tokens import Tokens
from evenhand.loading import ready_batches, training_position
from evenhand.task import derive_seed

Batch = dict[str, Any]
BATCHES_IN_A_POOL = 50  # The rows of so many batches are sorted by length together.
STEPS_IN_AN_EPOCH = 50


class Batches(Dataset):
    """Item i is batch i. Its keys are:

    - `claim`, `evidence`, `label`: lists of text. Evaluation adds `guess`, the label that the
      claim's n-grams alone suggest.
    - `inputs`: for each branch, the tokens as its encoder takes them, if `tokens` are given.
    - `set` and `rows`: the set's name, and the rows' places in it.

    Args:
        order: A seed by which each epoch shuffles the rows into batches of similar length;
            `evidence`, so that rows that share theirs share a batch; or `rows`.
        rows_per_evidence: In a shuffled epoch, how many rows of one evidence stay together.
    """

    def __init__(
        self,
        name: str,
        frame: pl.DataFrame,
        tokens: dict[str, Tokens],
        size: int,
        order: int | Literal["evidence", "rows"],
        trainer: Trainer | None = None,
        rows_per_evidence: int = 1,
    ) -> None:
        self.name, self.frame, self.tokens = name, frame, tokens
        self.size, self.order, self.trainer = size, order, trainer
        self.rows_per_evidence = rows_per_evidence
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
            return list(order.to_torch().split(self.size))
        first = next(iter(self.tokens.values()), None)
        lengths = first.lengths[first.of_row] if first else torch.zeros(len(self.frame))
        groups, seed = clusters_of(evidence_groups(self.frame)), derive_seed(self.order, epoch)
        return length_batches(lengths, self.size, seed, groups, self.rows_per_evidence)


def batch_size_for(rows: int) -> int:
    """A small set gets small batches, so that an epoch has enough steps to learn in."""
    return next((size for size in (64, 32) if rows >= STEPS_IN_AN_EPOCH * size), 16)


def length_batches(
    lengths: Tensor, size: int, seed: int, groups: Tensor | None = None, together: int = 1
) -> list[Tensor]:
    """All rows in random batches of similar length, so that little of a batch is padding.

    The rows with one number in `groups` come in runs of up to `together`.
    """
    generator = torch.Generator().manual_seed(seed)
    rows = torch.randperm(len(lengths), generator=generator)
    groups, by_group = (rows if groups is None else groups[rows]).sort(stable=True)
    rows, rank = rows[by_group], torch.arange(len(rows)) - torch.searchsorted(groups, groups)
    is_first = rank % together == 0
    run = is_first.cumsum(0) - 1
    run_lengths = lengths[rows[is_first]][run]
    shuffled = torch.randperm(int(run[-1]) + 1, generator=generator)[run].argsort(stable=True)
    pools = shuffled.split(size * BATCHES_IN_A_POOL)
    ordered = rows[torch.cat([pool[run_lengths[pool].argsort(stable=True)] for pool in pools])]
    batches = ordered.tensor_split(-(-len(ordered) // size))
    return [batches[index] for index in torch.randperm(len(batches), generator=generator)]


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
