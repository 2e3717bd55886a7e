"""From Hydra's config to the plain settings that a job uses, and from those to its name."""

import functools
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

from evenhand.errors import InputError
from evenhand.files.hashes import digest
from evenhand.job import stored
from evenhand.job.targets import argument_names, has_target, target_of
from evenhand.result import Result
from evenhand.specs import TARGET
from evenhand.usage import CONF

# What the job itself reads. Any other group is for the model's or the data's constructor.
OWN_KEYS = ["seed", "export", "objective", "checkpoint", "metrics", "trainer", "logger"]
OWN_KEYS += ["callbacks", "model", "data"]


def describe_job(config: DictConfig, hydra: DictConfig) -> Result:
    """A result that holds only the job's settings so far."""
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    # Through JSON, so that the settings equal those read back from result.json.
    plain = json.loads(json.dumps(OmegaConf.to_container(own, resolve=True)), parse_constant=str)
    choices = {
        group: option
        for group, option in sorted(hydra.runtime.choices.items())
        if not group.startswith("hydra/")
    }
    for override in hydra.overrides.task:  # Hydra records no choice of several options.
        if (match := re.fullmatch(r"(\w+)=\[(.*)]", override)) and (CONF / match[1]).is_dir():
            choices[match[1]] = "+".join(re.findall(r"\w+", match[2]))
    job = Result(config=plain, choices=choices, overrides=list(hydra.overrides.task))
    stored.adopt(job)
    _name_after_files(job)
    with suppress(InputError):  # Building the job will name the target that is wrong.
        _drop_unused(job)
    return job


def job_folder(*, _root_: DictConfig) -> str:
    """A readable name and a hash of the settings: jobs that coincide share a folder."""
    if "model" not in _root_:  # `--cfg hydra` has cut the job's settings off.
        return "NAME-HASH"
    job = describe_job(_root_, _root_.hydra)
    groups = dict.fromkeys(["model", "data", *job.choices])
    unnamed = ("trainer", "logger", "experiment")
    options = [job.choices.get(group) for group in groups if group not in unnamed]
    words = [option for option in options if option and option != "none"]
    name = "-".join([*words, f"seed{job.config['seed']}"])
    return re.sub(r"[^\w-]", "_", name)[:120] + "-" + digest(job.settings())[:8]


def objective_of(config: DictConfig) -> tuple[str, str]:
    """The figure that a job will return, and its direction."""
    name, direction = target_of({TARGET: config.model[TARGET]}, "model").objective
    return config.objective.name or name, config.objective.direction or direction


def _name_after_files(job: Result) -> None:
    """With a `path`, the user's file takes the place of the shipped one that `name` gives."""
    for group in job.choices.keys() - OWN_KEYS:
        node = job.config.get(group)
        if isinstance(node, dict) and "name" in node and isinstance(node.get("path"), str):
            job.choices[group] = node["name"] = Path(node["path"]).stem


def _drop_unused(job: Result) -> None:
    """Remove the groups and the shared keys that the chosen classes' constructors do not take."""
    config = job.config
    takers = [argument_names(target_of(config[name], name)) for name in ("model", "data")]
    for group in job.choices.keys() & config.keys():
        if group not in OWN_KEYS and not any(group in parameters for parameters in takers):
            config[group] = job.choices[group] = None
        node = config[group]
        if isinstance(node, dict) and (group != "logger" or has_target(node)):
            config[group] = _without_unused(node, _shared_keys(group), group)
            if not config[group]:
                job.choices[group] = "none"


def _without_unused(node: dict[str, Any], shared: set[str], group: str) -> dict[str, Any]:
    """A group can also be of named parts, such as loss terms. Those with a target stay."""
    taken = argument_names(target_of(node, group)) if has_target(node) else set()
    unused = {key for key in shared - taken if not has_target(node.get(key))}
    return {key: value for key, value in node.items() if key not in unused}


@functools.cache
def _shared_keys(group: str) -> set[str]:
    """The keys that every option of a group accepts, so that one sweep can hold them all."""
    if group == "model":
        nodes = [yaml.safe_load(file.read_bytes())["model"] for file in CONF.glob("task/*.yaml")]
    else:
        nodes = [yaml.safe_load(file.read_bytes()) for file in CONF.glob(f"{group}/none.yaml")]
    return {key for node in nodes for key in node or {}} - {TARGET}
