"""What a job needs from a data module and from a Lightning module. Each task builds on these."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, dataclass_transform

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from pytorch_lightning import LightningDataModule, LightningModule
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from evenhand.errors import InputError
from evenhand.loading import ready_batches, running_datamodule
from evenhand.specs import from_spec, to_spec

Direction = Literal["min", "max"]


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def configurable[T](cls: type[T]) -> type[T]:
    """Turn a class's annotated attributes, and its parents', into keyword arguments."""
    return dataclass(eq=False, repr=False, kw_only=True)(cls)


def derive_seed(*parts: int) -> int:
    """An independent seed for each tuple, such as (seed, epoch)."""
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


@configurable
class TaskData(LightningDataModule):
    """A data set. The constructor only checks and stores settings; `load` does the work.

    Write `batch` if each split is one batch, and Lightning's `*_dataloader` methods if not.

    `report` maps the name of each input to facts for result.json: `rows`, `dropped` (a count for
    each reason), `remarks`, `warnings`, `generated`, and anything else that the user should know.
    """

    task: ClassVar[str]

    def __post_init__(self) -> None:
        LightningDataModule.__init__(self)
        self.report: dict[str, dict[str, Any]] = {}
        self.loaded = False

    def inputs(self) -> dict[str, list[Path]]:
        """The files behind each input, downloaded if need be."""
        return {}

    def after_training(self) -> list[str]:
        """The settings that `evenhand evaluate` may change."""
        return []

    def can_train(self) -> bool:
        """If not, a pretrained model is scored as it is."""
        return True

    def load(self) -> None:
        raise NotImplementedError

    def batch(self, split: Literal["train", "val", "test"]) -> Any:
        """The whole of a split."""
        return {}

    def setup(self, stage: str | None = None) -> None:
        if not self.loaded:
            self.load()
            self.loaded = True

    def train_dataloader(self) -> Any:
        return ready_batches([self.batch("train")])

    def val_dataloader(self) -> Any:
        return ready_batches([self.batch("val")])

    def test_dataloader(self) -> Any:
        return ready_batches([self.batch("test")])

    def predict_dataloader(self) -> Any:
        return self.test_dataloader()

    def count_dropped(self, name: str, reason: str, count: int) -> None:
        if count:
            dropped = self.report.setdefault(name, {}).setdefault("dropped", {})
            dropped[reason] = dropped.get(reason, 0) + int(count)

    def remark(self, name: str, text: str) -> None:
        self.report.setdefault(name, {}).setdefault("remarks", []).append(text)

    def warn(self, name: str, text: str) -> None:
        """A remark that puts the run's figures in doubt."""
        self.report.setdefault(name, {}).setdefault("warnings", []).append(text)


@configurable
class TaskModule(LightningModule):
    """A method. The constructor only checks and stores settings; `build` makes the layers.

    Validating and testing fill `metrics`, `notes` (why a metric is null), `warnings` and
    `details` (anything else that belongs in result.json).

    Args:
        extra_metrics: More torchmetrics to report, by name. Each task says what they are given.
    """

    task: ClassVar[str]
    objective: ClassVar[tuple[str, Direction]]
    # The logged validation figure whose highest value picks the weights to keep.
    monitor: ClassVar[str | None] = None
    closed_form: ClassVar[bool] = False  # Fitted in one step, with no optimizer.
    is_pretrained: ClassVar[bool] = False  # It can be scored with no training.
    multi_process: ClassVar[bool] = False
    uses_gpu: ClassVar[bool] = True
    mixed_precision: ClassVar[bool] = False

    extra_metrics: dict[str, Metric] = field(default_factory=dict)

    def __new__(cls, *_: Any, **__: Any) -> Self:
        # A setting can be a module, and torch takes none before its own constructor has run.
        module = super().__new__(cls)
        LightningModule.__init__(module)
        return module

    def __post_init__(self) -> None:
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.init}
        self.save_hyperparameters({name: to_spec(value) for name, value in settings.items()})
        for name, value in settings.items():  # A checkpoint hands back the specs.
            setattr(self, name, from_spec(value, name))
        self.user_metrics = MetricCollection(dict(self.extra_metrics), compute_groups=False)
        self.metrics: dict[str, float | None] = {}
        self.notes: dict[str, str] = {}
        self.warnings: list[str] = []
        self.details: dict[str, Any] = {}
        self.tested: set[str] = set()
        self.built = False

    def inputs(self) -> dict[str, list[Path]]:
        """The files of each pretrained model, downloaded if need be."""
        return {}

    def after_training(self) -> list[str]:
        """The settings that `evenhand evaluate` may change."""
        return []

    def build(self, data: Any) -> None:
        """Make the layers. `data` is the data module, and None if there is none.

        Pass the sizes that it has to `remember`, and keep no reference to it.
        """

    def remember(self, **sizes: Any) -> None:
        """Set these settings, so that a checkpoint can be loaded with no data."""
        for name, value in sizes.items():
            setattr(self, name, value)
            self.hparams[name] = value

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
        """Write `folder/model/` and the task's product, from the last test."""

    def load_export(self, folder: Path, manifest: dict[str, Any]) -> None:
        """Take the weights of a `model/` folder, in place of training."""
        raise InputError(f"{type(self).__name__} has no load_export, so it cannot be evaluated")

    def setup(self, stage: str) -> None:
        self.build_once(self.datamodule())
        if stage == "test":  # Another data set can have other metrics.
            for name in self.tested:
                self.metrics.pop(name, None)
                self.notes.pop(name, None)
            self.tested.clear()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.build_once(None)

    def build_once(self, data: Any) -> None:
        if not self.built:
            self.build(data)
            self.built = True

    def datamodule(self) -> Any:
        """That of the trainer's running or last call, or None."""
        return running_datamodule(self.trainer)

    def is_fitting(self) -> bool:
        try:
            return self.trainer.state.fn == "fit" and not self.trainer.state.stopped
        except RuntimeError:  # It has never had a trainer.
            return False

    def direction_of(self, name: str) -> Direction | None:
        """Whether a high or a low value of a logged metric is better, if the metric says."""
        key = name.rpartition("/")[2]
        for metrics in self.children():
            if isinstance(metrics, MetricCollection) and key in metrics:
                return {True: "max", False: "min"}.get(metrics[key].higher_is_better)  # type: ignore[arg-type,return-value]
        return "max" if name == self.monitor else None

    def record(self, name: str, value: float | Tensor | None, why_undefined: str = "") -> None:
        """Keep a figure for result.json and, while validating or testing, log it."""
        number = math.nan if value is None else float(value)
        is_defined = math.isfinite(number)
        self.metrics[name] = number if is_defined else None
        self.notes.pop(name, None)
        if not is_defined:
            self.notes[name] = why_undefined or "undefined on this data"
        if self.trainer.testing:
            self.tested.add(name)
        # A callback that follows a figure needs it in every validation, defined or not.
        if self.trainer.evaluating and (is_defined or self.is_fitting()):
            self.log(name, number, add_dataloader_idx=False, batch_size=1)

    def record_all(self, prefix: str, metrics: MetricCollection, why_undefined: str = "") -> None:
        """Record what the metrics have been given since their last reset, and reset them."""
        for name, value in metrics.compute().items():
            numbers = value.flatten().tolist()
            for place, number in enumerate(numbers):
                suffix = f"_{place}" if len(numbers) > 1 else ""
                self.record(f"{prefix}/{name}{suffix}", number, why_undefined)
        metrics.reset()

    def log_terms(self, terms: Mapping[str, Tensor]) -> None:
        """Log a training step's losses under `train/`."""
        # `log` is a fair share of a small step, so call it only when the loggers will be fed.
        if (self.global_step + 1) % max(self.trainer.log_every_n_steps, 1) == 0:  # type: ignore[attr-defined]
            values = {f"train/{name}": value.detach() for name, value in terms.items()}
            self.log_dict(values, batch_size=1)
