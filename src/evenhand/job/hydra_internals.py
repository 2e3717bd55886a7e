"""All that Evenhand needs of Hydra's internals: its command line, and its config loader."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from unittest.mock import patch

from hydra._internal import hydra as application
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import ConfigCompositionException
from hydra.plugins.sweeper import Sweeper
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from evenhand.job.overrides import key_of
from evenhand.usage import CONF

DECIDING = ("model", "experiment")  # The groups that say which other groups there are.
_check_every_job = Sweeper.validate_batch_is_legal


def argument_parser() -> ArgumentParser:
    """One of Hydra's help texts is not a string, which argparse's check of them cannot read."""
    with patch.object(ArgumentParser, "_check_help"):
        return get_args_parser()


def run_hydra(options: Namespace, parser: ArgumentParser, job: Callable[[DictConfig], Any]) -> None:
    application.ConfigLoaderImpl = SweepLoader  # type: ignore[misc,assignment]
    Sweeper.validate_batch_is_legal = _check_each_option  # type: ignore[method-assign,assignment]
    try:
        _run_hydra(options, parser, job, str(CONF), "config")
    finally:
        application.ConfigLoaderImpl = ConfigLoaderImpl  # type: ignore[misc]
        Sweeper.validate_batch_is_legal = _check_every_job  # type: ignore[method-assign]


def unknown_key(error: Exception) -> str | None:
    """The key or group that an override names and the config lacks, if that is the error."""
    match = re.search(r"Could not override '([^']+)'", str(error))
    return match[1] if match else None


class SweepLoader(ConfigLoaderImpl):
    """Lets a sweep's job do without an override that is meant for another of the swept options.

    So `model=mine,gcn model.lr=0.01` runs although `mine` has no `lr`. A key that none of the
    options has is still an error.
    """

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.options: list[str] = []  # Each option of each swept group, as an override.
        self.shared: set[str] = set()

    def load_configuration(  # type: ignore[override]
        self, config_name: str | None, overrides: list[str], run_mode: RunMode, **others: Any
    ) -> DictConfig:
        if run_mode == RunMode.MULTIRUN and not self.options:
            self.options = self._swept_options(overrides)
        kept = [self._first_if_deciding(word) for word in overrides]
        while True:
            try:
                config = super().load_configuration(config_name, kept, run_mode, **others)
                break
            except ConfigCompositionException as error:
                key = unknown_key(error)
                rest = [word for word in kept if key_of(word) != key]
                if not (key and rest != kept and self._is_shared(key, config_name, kept)):
                    raise
                kept = rest
        record = config.hydra.overrides
        record.task = [word for word in overrides if word not in record.hydra]
        return config

    def _swept_options(self, overrides: list[str]) -> list[str]:
        return [
            f"{override.get_key_element()}={option}"
            for override in OverridesParser.create(self).parse_overrides(overrides)
            if override.is_discrete_sweep() and self.repository.group_exists(override.key_or_group)
            for option in override.sweep_string_iterator()
        ]

    def _first_if_deciding(self, override: str) -> str:
        """Hydra composes the sweep itself with the default model, whose task can be another."""
        key = key_of(override)
        is_swept = key in DECIDING and override not in self.options
        firsts = (option for option in self.options if is_swept and key_of(option) == key)
        return next(firsts, override)

    def _is_shared(self, key: str, config_name: str | None, overrides: list[str]) -> bool:
        context = [word for word in overrides if key_of(word) in (*DECIDING, "hydra.searchpath")]
        for option in self.options:
            if key in self.shared:
                break
            words = [word for word in context if key_of(word) != key_of(option)]
            with suppress(ConfigCompositionException):
                config = super().load_configuration(config_name, [*words, option], RunMode.MULTIRUN)
                if key in config.hydra.runtime.choices or _has_key(config, key):
                    self.shared.add(key)
        return key in self.shared


def _check_each_option(sweeper: Any, jobs: Sequence[Sequence[str]]) -> None:
    """Hydra composes every job before the first starts. One for each swept option finds as much."""
    options = sweeper.hydra_context.config_loader.options
    firsts = [next((job for job in jobs if option in job), jobs[0]) for option in options]
    _check_every_job(sweeper, list(dict.fromkeys(map(tuple, [jobs[0], *firsts]))))


def _has_key(config: DictConfig, key: str) -> bool:
    parent, _, name = key.rpartition(".")
    node = OmegaConf.select(config, parent)
    return isinstance(node, DictConfig) and name in list(node)
