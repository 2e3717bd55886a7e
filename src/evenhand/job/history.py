"""history.csv: what was logged during the training."""

from pathlib import Path
from typing import Any

import polars as pl
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger

from evenhand.files.table_writing import write_table


class History(Logger, Callback):
    """As a callback it is part of the checkpoint, so a resumed run's history is whole.

    Lightning's `CSVLogger` starts a new file when a run is resumed.
    """

    name, version = "lightning", 0

    def __init__(self) -> None:
        self.steps: dict[int, dict[str, float]] = {}
        self.is_training = False

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.is_training = True

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.is_training = False

    def log_metrics(self, metrics: dict[str, float], step: int | None = None) -> None:
        if self.is_training:
            self.steps.setdefault(step or 0, {}).update(metrics)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        # Lightning feeds its loggers only after a checkpoint of this step would have been saved.
        if trainer.global_step and trainer.global_step % max(trainer.log_every_n_steps, 1) == 0:  # type: ignore[attr-defined]
            logged = trainer.logged_metrics.items()
            terms = {name: float(value) for name, value in logged if name.startswith("train/")}
            self.log_metrics(terms | {"epoch": trainer.current_epoch}, trainer.global_step - 1)

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """They are in result.json."""

    def write(self, file: Path) -> None:
        if rows := [{"step": step} | metrics for step, metrics in self.steps.items()]:
            write_table(pl.DataFrame(rows, infer_schema_length=None), file)

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.steps = state_dict["steps"]
