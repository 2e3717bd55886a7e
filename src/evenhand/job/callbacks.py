"""What every training run does besides training."""

import math
import time
from pathlib import Path
from typing import Any

import polars as pl
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger

from evenhand.console import progress_bar
from evenhand.errors import InputError
from evenhand.files.atomic import replacing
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


class BestWeights(Callback):
    """Keeps the weights with the highest value of the module's `monitor`."""

    def __init__(self) -> None:
        self.score, self.step, self.last_step = -math.inf, 0, 0
        self.weights: dict[str, torch.Tensor] = {}

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not module.monitor or trainer.sanity_checking:
            return
        self.last_step = trainer.global_step
        score = float(trainer.callback_metrics[module.monitor])  # type: ignore[index]
        if score > self.score:
            self.score, self.step = score, trainer.global_step
            self.weights = {k: v.to("cpu", copy=True) for k, v in module.state_dict().items()}

    def restore(self, module: Any) -> None:
        if self.weights:
            module.load_state_dict(self.weights)
            module.details["best_step"] = self.step
            self.weights = {}

    def state_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("score", "step", "last_step", "weights")}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)


class TimedSave(Callback):
    """Checkpoints by the clock, and spends at most a twentieth of the time on it."""

    def __init__(self, file: Path, every_seconds: float) -> None:
        self.file, self.every_seconds = file, every_seconds

    def on_train_start(self, *_: Any) -> None:
        self.due = time.monotonic() + self.every_seconds

    def on_train_batch_end(self, trainer: Trainer, *arguments: Any) -> None:
        done = arguments[-1] + 1
        # Resuming just before a validation, or between accumulated batches, would lose it.
        is_before_validation = done % trainer.val_check_batch == 0 or trainer.is_last_batch
        if not is_before_validation and done % trainer.accumulate_grad_batches == 0:
            self._save_if_due(trainer)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        # A closed-form fit has no parameters, and is simply made again.
        if any(True for _ in module.parameters()) and trainer.is_last_batch:
            self._save_if_due(trainer)

    def _save_if_due(self, trainer: Trainer) -> None:
        start = time.monotonic()
        if trainer.strategy.broadcast(start >= self.due):
            if trainer.is_global_zero:
                with replacing(self.file) as partial:
                    trainer.save_checkpoint(partial, weights_only=False)
            else:
                trainer.save_checkpoint(self.file, weights_only=False)  # Only joins rank 0's save.
            pause = 20 * (time.monotonic() - start) if self.every_seconds else 0
            self.due = time.monotonic() + max(self.every_seconds, pause)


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


class History(Logger, Callback):
    """The logged metrics. As a callback it is part of the checkpoint, so resuming loses none."""

    name, version = "history", 0

    def __init__(self) -> None:
        self.steps: dict[int, dict[str, float]] = {}

    def log_metrics(self, metrics: dict[str, float], step: int | None = None) -> None:
        self.steps.setdefault(step or 0, {}).update(metrics)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        # Lightning feeds its loggers only after a checkpoint of this step would have been saved.
        if trainer.global_step and trainer.global_step % max(trainer.log_every_n_steps, 1) == 0:  # type: ignore[attr-defined]
            logged = {
                k: float(v) for k, v in trainer.logged_metrics.items() if k.startswith("train/")
            }
            self.log_metrics(logged | {"epoch": trainer.current_epoch}, trainer.global_step - 1)

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """They are in result.json."""

    def write(self, file: Path) -> None:
        if rows := [{"step": step} | metrics for step, metrics in self.steps.items()]:
            pl.DataFrame(rows, infer_schema_length=None).write_csv(file)

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.steps = state_dict["steps"]
