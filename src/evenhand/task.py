"""What a job needs from a data module and from a Lightning module. Each task builds on these."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar, dataclass_transform

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from pytorch_lightning import LightningDataModule, LightningModule
from torch import Tensor

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def configurable(cls: type[T]) -> type[T]:
    """Turn a class's annotated attributes, and its parents', into keyword arguments."""
    return dataclass(eq=False, repr=False, kw_only=True)(cls)


def derive_seed(*parts: int) -> int:
    """An independent seed for each tuple, such as (seed, epoch)."""
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


@configurable
class TaskData(LightningDataModule):
    """A data set. The constructor only checks and stores settings; `load` does the work.

    `report` maps the name of each input to facts for result.json: `rows`, `dropped` (a count for
    each reason), `remarks`, `generated`, and anything else that the user should know.
    """

    task: ClassVar[str]

    def __post_init__(self) -> None:
        LightningDataModule.__init__(self)
        self.report: dict[str, dict[str, Any]] = {}
        self.steps_per_epoch = 1
        self.loaded = False

    def inputs(self) -> dict[str, list[Path]]:
        """The files behind each input, downloaded if need be."""
        return {}

    def load(self) -> None:
        raise NotImplementedError

    def count_dropped(self, name: str, reason: str, count: int) -> None:
        if count:
            dropped = self.report.setdefault(name, {}).setdefault("dropped", {})
            dropped[reason] = dropped.get(reason, 0) + int(count)

    def remark(self, name: str, text: str) -> None:
        self.report.setdefault(name, {}).setdefault("remarks", []).append(text)

    def warn(self, name: str, text: str) -> None:
        """A remark that puts the run's figures in doubt."""
        self.report.setdefault(name, {}).setdefault("warnings", []).append(text)

    def setup(self, stage: str | None = None) -> None:
        if not self.loaded:
            self.load()
            self.loaded = True

    # A batch is only a step number, and the module derives the step's rows from it. So a resumed
    # run needs no loader state, and a full-batch step pays for no collation.
    def train_dataloader(self) -> range:
        return range(self.steps_per_epoch)

    def val_dataloader(self) -> range:
        return range(1)

    def test_dataloader(self) -> range:
        return range(1)


@configurable
class TaskModule(LightningModule):
    """A method. The constructor only checks and stores settings; `build` makes the layers.

    Testing fills `metrics`, `notes` (why a metric is null) and `details` (anything else that
    belongs in result.json).
    """

    task: ClassVar[str]
    objective: ClassVar[tuple[str, Literal["min", "max"]]]
    # The logged validation figure whose highest value picks the weights to keep.
    monitor: ClassVar[str | None] = None
    multi_process: ClassVar[bool] = False
    uses_gpu: ClassVar[bool] = True
    mixed_precision_on_gpu: ClassVar[bool] = False

    def __post_init__(self) -> None:
        LightningModule.__init__(self)
        self.metrics: dict[str, float | None] = {}
        self.notes: dict[str, str] = {}
        self.details: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.built = False

    def inputs(self) -> dict[str, list[Path]]:
        """The files of each pretrained model, downloaded if need be."""
        return {}

    def build(self, data: Any) -> None:
        raise NotImplementedError

    def headline(self) -> list[str]:
        return list(self.metrics)

    def tradeoff(self) -> dict[str, str]:
        """The metrics to plot against each other: `utility`, `fairness`, and its `direction`."""
        return {}

    def figures(self) -> dict[str, Figure]:
        return {}

    def rows(self) -> dict[str, pl.DataFrame]:
        """Tables that hold the user's data. They go to W&B only on request."""
        return {}

    def export_names(self, data: Any) -> list[str]:
        """What `export` will write, so that a clash with the user's files is found in time."""
        return ["model"]

    def export(self, folder: Path) -> None:
        """Write `folder/model/` and the task's product."""

    def setup(self, stage: str) -> None:
        if not self.built:
            self.build(self.trainer.datamodule)  # type: ignore[attr-defined]
            self.built = True

    def record(self, name: str, value: float | Tensor | None, why_undefined: str = "") -> None:
        if value is None or not math.isfinite(value):
            self.metrics[name] = None
            self.notes[name] = why_undefined or "undefined on this data"
        else:
            self.metrics[name] = float(value)

    def log_terms(self, terms: Mapping[str, Tensor]) -> None:
        # `log` is a fair share of a small step, so call it only when the loggers will be fed.
        if (self.global_step + 1) % max(self.trainer.log_every_n_steps, 1) == 0:  # type: ignore[attr-defined]
            self.log_dict({f"train/{name}": value.detach() for name, value in terms.items()})
