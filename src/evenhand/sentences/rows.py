"""Sentence vectors, and what is known of each."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.closed_form import Batch
from evenhand.errors import InputError
from evenhand.files.categories import UNKNOWN


@dataclass
class Rows:
    """Labels and groups count from 0, and are -1 where they are not known."""

    vectors: Tensor  # [rows, d], of unit length
    labels: Tensor  # [rows], of the task
    groups: Tensor  # [rows], of the attribute
    swapped: Tensor  # [count], the rows whose text was also written for each class
    versions: Tensor | None  # [count, classes, d], those texts' vectors; None with no texts

    @classmethod
    def of(cls, batches: list[Batch]) -> Rows:
        """On the CPU, where scikit-learn works."""
        if any("vectors" not in batch for batch in batches):
            raise InputError("a batch needs `vectors`, [rows, d]")
        parts = [cls._of_batch(batch) for batch in batches]
        if len(parts) == 1:
            return parts[0]
        starts = torch.tensor([0, *(len(part) for part in parts[:-1])]).cumsum(0)
        versions = [part.versions for part in parts if part.versions is not None]
        return cls(
            vectors=torch.cat([part.vectors for part in parts]),
            labels=torch.cat([part.labels for part in parts]),
            groups=torch.cat([part.groups for part in parts]),
            swapped=torch.cat(
                [part.swapped + start for part, start in zip(parts, starts, strict=True)]
            ),
            versions=torch.cat(versions) if versions else None,
        )

    @classmethod
    def _of_batch(cls, batch: Batch) -> Rows:
        vectors, versions = batch["vectors"].cpu(), batch.get("versions")
        unknown = torch.full((len(vectors),), UNKNOWN)
        swapped = batch.get("swapped", torch.arange(0 if versions is None else len(versions)))
        return cls(
            vectors=normalize(vectors.float()),
            labels=batch.get("labels", unknown).long().cpu(),
            groups=batch.get("groups", unknown).long().cpu(),
            swapped=swapped.cpu(),
            versions=None if versions is None else normalize(versions.float().cpu(), dim=2),
        )

    def __len__(self) -> int:
        return len(self.vectors)

    def where(self, is_kept: Tensor) -> Rows:
        is_swap_kept = is_kept[self.swapped]
        return Rows(
            vectors=self.vectors[is_kept],
            labels=self.labels[is_kept],
            groups=self.groups[is_kept],
            swapped=(is_kept.cumsum(0) - 1)[self.swapped[is_swap_kept]],
            versions=None if self.versions is None else self.versions[is_swap_kept],
        )

    def has_labels(self) -> bool:
        return bool((self.labels != UNKNOWN).any())

    def has_groups(self) -> bool:
        return bool((self.groups != UNKNOWN).any())
