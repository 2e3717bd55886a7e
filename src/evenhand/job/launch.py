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
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evenhand.console import say
from evenhand.errors import InputError, JobFailed, suggest
from evenhand.job.hydra_internals import argument_parser, run_hydra, unknown_key
from evenhand.job.importing import importing
from evenhand.job.overrides import key_of
from evenhand.job.settings import job_folder
from evenhand.job.stored import overrides_for
from evenhand.job.sweep import SweepStart
from evenhand.usage import CONF, groups


def run_jobs(arguments: list[str], command: str = "") -> None:
    """With the `command` evaluate or repeat, the first argument is the folder of a run."""
    has_run = False  # Otherwise a table would show only what earlier launches left.
    try:
        _launch(run_job, arguments, command)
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
    """Each job of the grid, here. A search's intervals are numbers, and so name no input."""
    left_out = r"^[+~]*hydra[./](launcher|sweep(?!er\.params))|=.*\binterval\("
    ours = [word for word in arguments if not re.search(left_out, word)]
    with tempfile.TemporaryDirectory() as scratch:
        _launch(
            fetch_job,
            ["--multirun", *ours, f"hydra.sweep.dir='{scratch}'", "~hydra.callbacks.sweep"],
        )


def run_job(config: DictConfig) -> float | None:
    """What Hydra calls. The libraries are loaded only by the process that runs a job."""
    with importing():
        from evenhand.job import run

    return run.run_job(config)


def fetch_job(config: DictConfig) -> None:
    from evenhand.job import run

    run.fetch_job(config)


def _launch(job: Callable[[DictConfig], Any], arguments: list[str], command: str = "") -> None:
    parser = argument_parser()
    parser.prog = f"evenhand {command}".strip()
    options = parser.parse_intermixed_args(arguments)
    if options.multirun and options.cfg:
        raise InputError("--cfg shows one job's settings; leave out -m and the swept values")
    run = Path(options.overrides.pop(0)).expanduser() if command and options.overrides else None
    options.overrides = [_quoted(_with_home(override)) for override in options.overrides]
    if command:
        if run is None:
            raise InputError(f"name the folder of one job, as in: evenhand {command} outputs/RUN")
        options.overrides = overrides_for(run, options.overrides, evaluate=command == "evaluate")
    if options.config_dir:
        options.config_dir = str(Path(options.config_dir).expanduser())
        _refuse_shadowed(Path(options.config_dir))
    os.environ["EVENHAND_LAUNCH"] = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}"
    os.environ["HYDRA_FULL_ERROR"] = "1"
    OmegaConf.register_new_resolver("job_folder", job_folder, replace=True)
    version.setbase("1.3")
    try:
        with warnings.catch_warnings(action="ignore"):
            run_hydra(options, parser, job)
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_explain(error, options.overrides)) from None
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


def _refuse_shadowed(config_dir: Path) -> None:
    for shipped in CONF.rglob("*.yaml"):
        if (theirs := config_dir / shipped.relative_to(CONF)).exists():
            raise InputError(f"{theirs} has the name of a built-in config; rename it")


def _explain(error: Exception, overrides: list[str]) -> str:
    message, typed = str(error).strip(), {key_of(word): word for word in overrides}
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return f"{group} has no option {option}; {suggest(option, error.options)}"
    if key := unknown_key(error):
        if key in groups():
            if key not in typed and "data" in typed:  # The data's own config chose that option.
                return f"{typed['data']} is for another task than this model's; name one in model="
            return f"the group {key} belongs to another task than this model's"
        parent = getattr(error.__cause__, "parent_node", None) or {}
        names = [str(name) for name in parent if name != "hydra" and not name.startswith("_")]
        hint = suggest(key.rpartition(".")[2], names) if names else "--cfg job lists them"
        return f"there is no setting {key}; {hint}"
    if (lacking := re.match(r"Interpolation key '((\w+)\.\w+)'", message)) and lacking[2] in typed:
        return f"{typed[lacking[2]]} does not suit this model, which needs {lacking[1]}"
    if message.startswith("Ambiguous value"):
        return f"{message.splitlines()[0]}: add -m to sweep over it, or quote it"
    return message.splitlines()[0]
