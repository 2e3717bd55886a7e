"""A finished run as a config, so that Hydra can override and sweep it like any other."""

import copy
import json
from pathlib import Path
from typing import Any

from evenhand.errors import InputError, listing
from evenhand.files.cache import cached
from evenhand.job.overrides import key_of
from evenhand.result import FILE, Result

OPTION = "stored"  # In each group, the option that holds the run's settings.
NOTE = "stored_run"  # The key that tells the job where its settings came from.
PRIMARY_GROUPS = ("trainer", "logger", "callbacks")
# What `evaluate` may change in any task. A model and a data set name the rest.
AFTER_TRAINING = ["metrics", "objective", "export", "logger", "trainer.accelerator"]
AFTER_TRAINING += ["trainer.devices", "trainer.num_nodes", "trainer.strategy"]
AFTER_TRAINING += ["trainer.enable_progress_bar"]


def overrides_for(folder: Path, overrides: list[str], evaluate: bool) -> list[str]:
    """The command line that composes the run's settings, and then the user's `overrides`."""
    if not (folder / FILE).is_file():
        raise InputError(f"{folder} has no {FILE}; name the folder of one job")
    run = Result.read(folder)
    if evaluate and (run.status != "finished" or "model" not in run.files):
        raise InputError(
            f"{folder} has no model: it did not finish, it ran with export=false, "
            "or it only audits its data"
        )
    if fixed := [word for word in overrides if key_of(word) in ("model", "experiment")]:
        raise InputError(f"{fixed[0]} would replace the whole run; launch it as a job of its own")
    files = _config_files(run, {"folder": str(folder.resolve()), "evaluate": evaluate})

    def write(root: Path) -> None:
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")

    # In the cache, since a launcher composes each job again on the machine that runs it.
    root = cached("stored", files, write).resolve()
    # The run has only the keys that it used. A misspelt one is refused by its constructor.
    own = [f"++{word}" if _sets_a_key(word) else word for word in overrides]
    return [f"hydra.searchpath=['file://{root}']", f"model={OPTION}", *own]


def adopt(job: Result) -> None:
    """Give a job that starts from a stored run that run's choices and overrides."""
    note = job.config.pop(NOTE, None)
    if note is None:
        return
    run = Result.read(Path(note["folder"]))
    own = [word.removeprefix("++") for word in job.overrides if word != f"model={OPTION}"]
    keys = {key_of(word) for word in own}
    job.overrides = [word for word in run.overrides if key_of(word) not in keys] + own
    job.choices = {
        group: run.choices.get(group) if option in (OPTION, None) else option
        for group, option in job.choices.items()
    }
    if note["evaluate"]:
        job.evaluates = {"folder": note["folder"], "changes": sorted(keys)}


def require_after_training(job: Result, run: Result, allowed: list[str]) -> None:
    """Refuse a change that training would have felt. A file may move, but not change."""
    permitted = [*AFTER_TRAINING, *allowed, *run.paths]
    if refused := [key for key in job.evaluates["changes"] if not _is_under(key, permitted)]:
        raise InputError(
            f"evaluate cannot change {listing(refused)}, since it does not train; it takes "
            f"{listing([*allowed, 'metrics', 'objective'])}. `evenhand repeat` trains again"
        )


def require_same_inputs(job: Result, run: Result, allowed: list[str]) -> None:
    """On other files, the rows that are held out now could be ones that the model trained on."""
    free = {name for key, name in (run.paths | job.paths).items() if _is_under(key, allowed)}
    for name in (run.data.keys() & job.data.keys()) - free:
        if run.data[name].get("sha256") != job.data[name].get("sha256"):
            raise InputError(f"the {name} files are not those that the run was trained on")


def _config_files(run: Result, note: dict[str, Any]) -> dict[str, str]:
    config = _with_paths_found(run)
    groups = [group for group in run.choices if group not in ("model", "experiment")]
    nodes = {group: config.pop(group) for group in groups if config.get(group) is not None}
    options = {group: OPTION if group in nodes else None for group in groups}
    defaults: list[Any] = ["_self_"]
    defaults += [{f"/{group}": options[group]} for group in groups if group not in PRIMARY_GROUPS]
    defaults += [{f"override /{group}": OPTION} for group in PRIMARY_GROUPS if group in nodes]
    model = _yaml({"defaults": defaults, **config, NOTE: note})
    files = {f"{group}/{OPTION}.yaml": _yaml(node) for group, node in nodes.items()}
    return files | {f"model/{OPTION}.yaml": f"# @package _global_\n{model}"}


def _with_paths_found(run: Result) -> dict[str, Any]:
    """The run's settings, with relative paths that still hold from another folder."""
    config = copy.deepcopy(run.config)
    for key in run.paths if run.directory and Path(run.directory) != Path.cwd() else []:
        *parents, name = key.split(".")
        node = config
        for parent in parents:
            node = node[parent]
        if (original := Path(run.directory, node[name])).exists():
            node[name] = str(original)
    return config


def _yaml(node: Any) -> str:
    """JSON is YAML too. The values are resolved, so a `${` in them is only text."""
    return json.dumps(node, indent=1, ensure_ascii=False).replace("${", "\\\\${")


def _sets_a_key(override: str) -> bool:
    key = override.partition("=")[0]
    return "." in key and not key.startswith(("+", "~", "hydra"))


def _is_under(key: str, prefixes: list[str]) -> bool:
    return any(key == prefix or key.startswith(f"{prefix}.") for prefix in prefixes)
