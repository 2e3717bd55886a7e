"""Lightning's W&B logger, on a run that cannot fail the training."""

from collections.abc import Mapping
from typing import Any

from pytorch_lightning.loggers import WandbLogger

from evenhand.job.tracking.safe_run import SafeRun


class SafeLogger(WandbLogger):
    def __init__(self, run: SafeRun) -> None:
        super().__init__(experiment=run.run)
        self.run = run

    @property
    def experiment(self) -> Any:
        return self.run.run

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.run.log_step(dict(metrics), step)

    def log_hyperparams(self, params: Any) -> None:
        log = super().log_hyperparams
        self.run.send(lambda _: log(params))
