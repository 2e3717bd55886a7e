"""Hand the command line to Hydra, and put Hydra's complaints in one line."""

import os
import re
import secrets
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evenhand.console import say
from evenhand.errors import InputError, JobFailed, suggest
from evenhand.job.run import fetch_job, run_job
from evenhand.job.settings import job_folder
from evenhand.job.sweep import SweepStart
from evenhand.usage import CONF, groups


def run_jobs(arguments: list[str]) -> None:
    has_run = False  # Otherwise a table would show only what earlier launches left.
    try:
        _launch(run_job, arguments)
        has_run = True
    except JobFailed:
        has_run = True
        raise
    finally:
        if SweepStart.started:
            sweep, logger = SweepStart.started.pop()
            if has_run:
                sweep.summarize(logger)
            else:
                sweep.take_refusals()


def fetch_inputs(arguments: list[str]) -> None:
    ours = [word for word in arguments if not re.match(r"[+~]*hydra[./](launcher|sweep\.)", word)]
    with tempfile.TemporaryDirectory() as scratch:
        _launch(
            fetch_job,
            ["--multirun", *ours, f"hydra.sweep.dir='{scratch}'", "~hydra.callbacks.sweep"],
        )


def _launch(job: Callable[[DictConfig], Any], arguments: list[str]) -> None:
    parser = get_args_parser()
    parser.prog = "evenhand"
    options = parser.parse_intermixed_args(arguments)
    options.overrides = [_quoted(_with_home(override)) for override in options.overrides]
    if options.multirun:
        options.overrides = [
            each for word in options.overrides for each in _with_first_choice(word)
        ]
    if options.config_dir:
        options.config_dir = str(Path(options.config_dir).expanduser())
        _refuse_shadowed(Path(options.config_dir))
    os.environ["EVENHAND_LAUNCH"] = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}"
    os.environ["HYDRA_FULL_ERROR"] = "1"
    OmegaConf.register_new_resolver("job_folder", job_folder, replace=True)
    version.setbase("1.3")
    try:
        with warnings.catch_warnings(action="ignore"):
            _run_hydra(options, parser, job, str(CONF), "config")
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_explain(error)) from None
    except RuntimeError as error:  # A launcher lost a worker.
        say(f"error: {str(error).strip().splitlines()[0]}", "red")
        raise JobFailed from None


def _with_home(override: str) -> str:
    """Hydra would make a folder named ~."""
    if match := re.fullmatch(r"(\+*hydra\.(?:run|sweep)\.dir=['\"]?)(~[\w.-]*)(.*)", override):
        return f"{match[1]}{Path(match[2]).expanduser()}{match[3]}"
    return override


def _quoted(override: str) -> str:
    """Quote the values that Hydra's grammar rejects, such as a path with an umlaut."""
    key, equals, values = override.partition("=")
    try:
        OverridesParser.create().parse_override(override)
    except HydraException:
        if equals and not values.startswith(("[", "{", "'", '"')):
            escaped = values.replace("'", "\\'").split(",")
            return f"{key}=" + ",".join(f"'{value}'" for value in escaped)
    return override


def _with_first_choice(override: str) -> list[str]:
    """Hydra first composes a sweep without its swept groups, so `model=verifier,cffv fusion=sum`
    would meet the default model. It does read a plain override, which the sweep replaces."""
    if match := re.fullmatch(r"((?:model|data|experiment)=\w+),[\w,]+", override):
        return [match[1], override]
    return [override]


def _refuse_shadowed(config_dir: Path) -> None:
    for shipped in CONF.rglob("*.yaml"):
        if (theirs := config_dir / shipped.relative_to(CONF)).exists():
            raise InputError(f"{theirs} has the name of a built-in config; rename it")


def _explain(error: Exception) -> str:
    message = str(error).strip()
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return f"{group} has no option {option}; {suggest(option, error.options)}"
    if match := re.search(r"Could not override '([^']+)'", message):
        key = match[1]
        if key in groups():
            return f"the group {key} belongs to another task than this model's"
        parent = getattr(error.__cause__, "parent_node", None) or {}
        names = [str(name) for name in parent if name != "hydra" and not name.startswith("_")]
        hint = suggest(key.rpartition(".")[2], names) if names else "--cfg job lists them"
        return f"there is no setting {key}; {hint}"
    if message.startswith("Ambiguous value"):
        return f"{message.splitlines()[0]}: add -m to sweep over it, or quote it"
    return message.splitlines()[0]
