"""Loaders that the tasks share, and all that Evenhand needs of Lightning's internals."""

from collections.abc import Iterator
from typing import Any

import torch
from pytorch_lightning import LightningDataModule, Trainer
from pytorch_lightning.utilities.combined_loader import CombinedLoader
from torch.utils.data import DataLoader, Dataset, Sampler


def ready_batches(batches: Dataset | list[Any], order: Sampler | None = None) -> DataLoader:
    """A loader of batches that need no collation. It draws nothing from the global generator."""
    return DataLoader(
        batches,  # type: ignore[arg-type]
        batch_size=None,
        sampler=order,
        collate_fn=_unchanged,
        generator=torch.Generator(),
    )


def each_batch(loaders: Any) -> Iterator[Any]:
    """The batches of one loader, or of a list or dict of them, in turn."""
    return (batch for batch, _, _ in CombinedLoader(loaders, "sequential"))


def running_loaders(trainer: Trainer) -> Any:
    """The loaders that the running call was given. In `setup`, Lightning does not show them yet."""
    return _data_source(trainer).dataloader()


def running_datamodule(trainer: Trainer) -> LightningDataModule | None:
    """`trainer.datamodule` can be that of an earlier call, if this one was given loaders."""
    source = _data_source(trainer).instance
    return source if isinstance(source, LightningDataModule) else None


def training_position(trainer: Trainer | None) -> tuple[int, int]:
    """The epoch, and how many of its batches are done: some are, if it has been resumed."""
    if trainer is None or not trainer.training:
        return 0, 0
    return trainer.current_epoch, trainer.fit_loop.epoch_loop.batch_progress.current.ready


def _data_source(trainer: Trainer) -> Any:
    loops: dict[Any, Any] = {
        "fit": trainer.fit_loop,
        "validate": trainer.validate_loop,
        "test": trainer.test_loop,
        "predict": trainer.predict_loop,
    }
    return loops[getattr(trainer.state.fn, "value", None)]._data_source


def _unchanged(batch: Any) -> Any:
    return batch
