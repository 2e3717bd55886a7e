"""What every training run does besides training."""

import math
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from evenhand.console import progress_bar
from evenhand.errors import InputError
from evenhand.stopping import raise_if_stopped
from evenhand.task import derive_seed


class Reseed(Callback):
    """Each step's randomness depends on its number alone, so a resumed run repeats it."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(
        self, trainer: Trainer, module: LightningModule, _: Any, step: int
    ) -> None:
        seed = derive_seed(self.seed, trainer.current_epoch, step, trainer.global_rank)
        torch.default_generator.manual_seed(seed)
        if module.device.type == "cuda":
            torch.cuda.manual_seed(seed)


class StopOnNaN(Callback):
    def on_before_backward(self, trainer: Trainer, _: LightningModule, loss: torch.Tensor) -> None:
        if not loss.isfinite():
            step = trainer.global_step
            raise InputError(f"the loss is {loss.item()} at step {step}; try a lower model.lr")


class StopOnSignal(Callback):
    def on_train_batch_start(self, *_: Any) -> None:
        raise_if_stopped()


class Progress(Callback):
    """One bar for the whole run; Lightning's draws one for each epoch."""

    def on_train_start(self, trainer: Trainer, _: LightningModule) -> None:
        total = trainer.estimated_stepping_batches
        self.bar = progress_bar("Training", int(total) if 0 < total < math.inf else None)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.is_global_zero:
            self.bar.update(trainer.global_step - self.bar.n)

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()
