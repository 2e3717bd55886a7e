"""Fit from the checkpoint if there is one, keep the best weights, then validate and test them."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.model_helpers import is_overridden

from evenhand.console import say
from evenhand.job.callbacks import Progress, Reseed, StopOnNaN, StopOnSignal
from evenhand.job.checkpoints import Checkpoints, KeepBest, TimedSave
from evenhand.job.history import History
from evenhand.job.parts import Parts
from evenhand.job.trainer import new_trainer
from evenhand.task import derive_seed


class Training:
    def __init__(self, parts: Parts, files: Checkpoints, loggers: Sequence[Logger] = ()) -> None:
        self.parts, self.files, self.history = parts, files, History()
        settings = parts.checkpoint
        callbacks: list[Callback] = [Reseed(parts.seed), StopOnNaN(), StopOnSignal(), self.history]
        if not parts.model.closed_form:
            callbacks.append(TimedSave(files.resume, settings.every_seconds))
            if settings.monitor and settings.mode:
                callbacks.append(KeepBest(files.best, settings.monitor, settings.mode))
        if parts.trainer["enable_progress_bar"]:
            callbacks.append(Progress())
        own = {"callbacks": callbacks + parts.callbacks, "logger": [self.history, *loggers]}
        self.trainer = new_trainer(parts.trainer | own | {"default_root_dir": files.folder.parent})

    def is_wanted(self) -> bool:
        has_steps = 0 not in (self.trainer.max_steps, self.trainer.max_epochs)
        return has_steps and self.parts.data.can_train()

    def fit(self) -> None:
        model, trainer = self.parts.model, self.trainer
        _seed_everything(self.parts.seed)
        resume = self.files.resume if self.files.resume.exists() else None
        if resume and trainer.is_global_zero:
            say(f"Resuming from {resume}", "dim")
        limit = trainer.limit_val_batches
        if model.closed_form:  # There are no weights to choose among.
            trainer.limit_val_batches = 0
        trainer.fit(model, datamodule=self.parts.data, ckpt_path=resume, weights_only=True)
        trainer.limit_val_batches = limit

    def test(self) -> None:
        """The validation figures too, since they are of the kept weights and rank the job."""
        model, data, trainer = self.parts.model, self.parts.data, self.trainer
        trainer.limit_val_batches = trainer.limit_val_batches or 1.0
        if is_overridden("validation_step", model):
            _seed_everything(self.parts.seed)
            trainer.validate(model, datamodule=data, verbose=False)
        _seed_everything(self.parts.seed)
        trainer.test(model, datamodule=data, verbose=False)
        if self.parts.checkpoint.keep:
            trainer.save_checkpoint(self.files.kept, weights_only=False)


def _seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(derive_seed(seed))
    torch.manual_seed(derive_seed(seed))
