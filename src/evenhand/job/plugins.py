"""The defaults of Hydra's own plugins that would be wrong for our jobs."""

import os

from omegaconf import DictConfig, flag_override

from evenhand.job.overrides import key_of
from evenhand.job.settings import objective_of
from evenhand.specs import PARTIAL, TARGET


def adapt_plugins(config: DictConfig) -> None:
    sweeper, launcher = config.hydra.sweeper, config.hydra.launcher
    is_directed = "hydra.sweeper.direction" in map(key_of, config.hydra.overrides.hydra)
    with flag_override(config.hydra, ["readonly", "struct"], False):
        if sweeper[TARGET].endswith(".OptunaSweeper") and not is_directed:
            sweeper.direction = {"min": "minimize", "max": "maximize"}[objective_of(config)[1]]
        if launcher[TARGET].endswith(".JoblibLauncher"):
            # Otherwise the workers of a killed sweep train on.
            watch = {TARGET: "evenhand.stopping.end_with_parent", "parent": os.getpid()}
            config.hydra.launcher = {**launcher, "initializer": watch | {PARTIAL: True}}
