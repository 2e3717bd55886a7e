"""Everything that a job runs, with no data loaded yet."""

from dataclasses import dataclass
from typing import Any

from pytorch_lightning import Callback

from evenhand.errors import InputError
from evenhand.job.tracking import Tracker
from evenhand.ranges import Natural, Weight
from evenhand.task import Direction, TaskData, TaskModule


@dataclass
class Objective:
    """The figure that ranks a sweep's rows."""

    name: str | None = None
    direction: Direction | None = None

    def __post_init__(self) -> None:
        if self.name and not self.direction:
            raise InputError("objective.name needs objective.direction=min or max")


@dataclass
class Checkpointing:
    """`monitor` is the validation figure that picks the weights to keep."""

    every_seconds: Weight
    keep: bool
    monitor: str | None = None
    mode: Direction | None = None


@dataclass
class Parts:
    """`logger` is the config of a Lightning logger, which is built once the folder is the job's."""

    seed: Natural
    export: bool
    objective: Objective
    checkpoint: Checkpointing
    tracker: Tracker
    logger: dict[str, Any] | None
    trainer: dict[str, Any]
    callbacks: list[Callback]
    data: TaskData
    model: TaskModule
