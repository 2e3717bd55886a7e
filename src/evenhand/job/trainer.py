"""Lightning's Trainer, set up so that a run is quiet, repeatable and resumable."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy

from evenhand.console import say
from evenhand.errors import InputError
from evenhand.job.callbacks import BestWeights, History, Progress, Reseed, StopOnNaN, TimedSave
from evenhand.task import TaskModule, derive_seed

if TYPE_CHECKING:
    from evenhand.job.build import Parts

# Lightning prints through handlers of its own unless told otherwise.
for _name in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_name).handlers.clear()
    logging.getLogger(_name).propagate = True


def trainer_arguments(given: dict[str, Any], model: TaskModule) -> dict[str, Any]:
    """The user's arguments, with the automatic ones settled and the impossible ones refused."""
    arguments = dict(given)
    if given["accelerator"] == "auto":
        arguments["accelerator"] = "cuda" if model.uses_gpu and torch.cuda.is_available() else "cpu"
    on_gpu = arguments["accelerator"] in ("cuda", "gpu")
    if on_gpu and model.mixed_precision_on_gpu and given["precision"] is None:
        arguments["precision"] = "bf16-mixed" if torch.cuda.is_bf16_supported() else "16-mixed"
    if not isinstance(given["devices"], int) or given["devices"] < 1:
        raise InputError("trainer.devices should be a count; pick GPUs with CUDA_VISIBLE_DEVICES")
    if given.get("num_nodes", 1) != 1 or given["strategy"] not in ("auto", "ddp"):
        raise InputError("a job runs on one machine, with trainer.strategy=auto or ddp")
    if given["devices"] > 1 and not model.multi_process:
        raise InputError(
            f"the {model.task} models train on one process, so they cannot use trainer=ddp; "
            "run a sweep's jobs side by side with hydra/launcher=joblib"
        )
    if given["max_epochs"] == 0 or given["max_steps"] == 0:
        raise InputError("trainer.max_epochs and trainer.max_steps should not be 0")
    try:
        _new_trainer(arguments | {"logger": False})
    except Exception as error:  # Lightning refuses impossible values with several error classes.
        raise InputError(f"trainer: {error}") from None
    return arguments


class Training:
    """Fit from the checkpoint if there is one, then test the best weights."""

    def __init__(
        self, parts: "Parts", checkpoint: Path, history: History, loggers: Sequence[Logger] = ()
    ) -> None:
        self.parts, self.checkpoint = parts, checkpoint
        self.best = BestWeights()
        callbacks = [Reseed(parts.seed), StopOnNaN(), self.best, history]
        callbacks.append(TimedSave(checkpoint, parts.checkpoint.every_seconds))
        if parts.trainer["enable_progress_bar"]:
            callbacks.append(Progress())
        callbacks += parts.trainer["callbacks"]
        own = {"callbacks": callbacks, "logger": [*loggers, history]}
        self.trainer = _new_trainer(
            parts.trainer | own | {"default_root_dir": checkpoint.parents[1]}
        )

    def fit(self) -> None:
        model, data, trainer = self.parts.model, self.parts.data, self.trainer
        _seed_everything(self.parts.seed)
        resume = self.checkpoint if self.checkpoint.exists() and model.monitor else None
        if resume and trainer.is_global_zero:
            say(f"Resuming from {resume}", "dim")
        trainer.fit(model, datamodule=data, ckpt_path=resume, weights_only=True)
        if self.parts.checkpoint.keep:
            trainer.save_checkpoint(self.checkpoint, weights_only=False)
        if model.monitor and self.best.weights and self.best.last_step != trainer.global_step:
            trainer.validate(model, datamodule=data, verbose=False)
        self.best.restore(model)

    def test(self) -> None:
        _seed_everything(self.parts.seed)
        self.trainer.test(self.parts.model, datamodule=self.parts.data, verbose=False)


def _new_trainer(arguments: dict[str, Any]) -> Trainer:
    several = arguments["devices"] > 1
    ddp = {"find_unused_parameters": True, "broadcast_buffers": False}
    defaults = {"num_sanity_val_steps": 0, "enable_model_summary": False}
    fixed = {
        "strategy": DDPStrategy(**ddp) if several else "auto",  # type: ignore[arg-type]
        # The job starts its own processes, whatever the cluster's variables say.
        "plugins": [LightningEnvironment()],
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "use_distributed_sampler": False,
    }
    merged: dict[str, Any] = defaults | arguments | fixed
    return Trainer(**merged)


def _seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(derive_seed(seed))
    torch.manual_seed(derive_seed(seed))
