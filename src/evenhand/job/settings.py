"""From Hydra's config to plain settings, and from those to a job's name."""

import json
import re
from typing import Any

from omegaconf import DictConfig, OmegaConf

from evenhand.files.paths import digest
from evenhand.result import Result

# Lists the keys that an option accepts, so that it can share a sweep, but does not use.
UNUSED = "_unused_"


def describe_job(config: DictConfig, hydra: DictConfig) -> Result:
    """A result that holds only the job's settings so far."""
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    # Through JSON, so that the settings equal those read back from result.json.
    plain = json.loads(json.dumps(OmegaConf.to_container(own, resolve=True)), parse_constant=str)
    plain |= dict.fromkeys(plain.get(UNUSED, []))
    plain = _drop_unused(plain | {UNUSED: []})
    choices = {
        group: None if plain.get(group, {}) is None else option
        for group, option in sorted(hydra.runtime.choices.items())
        if not group.startswith("hydra/")
    }
    return Result(config=plain, choices=choices, overrides=list(hydra.overrides.task))


def job_folder(*, _root_: DictConfig) -> str:
    """A readable name and a hash of the settings: jobs that coincide share a folder."""
    job = describe_job(_root_, _root_.hydra)
    groups = dict.fromkeys(["model", "data", *job.choices])
    options = [
        job.choices.get(group)
        for group in groups
        if group not in ("trainer", "logger", "experiment")
    ]
    name = "-".join(
        [
            *(option for option in options if option not in (None, "none")),
            f"seed{job.config['seed']}",
        ]
    )
    return re.sub(r"[^\w-]", "_", name)[:120] + "-" + digest(job.settings())[:8]


def used_overrides(job: Result) -> list[str]:
    """The overrides that reach this job's settings."""
    return [override for override in job.overrides if _reaches(override, job)]


def _reaches(override: str, job: Result) -> bool:
    key = override.partition("=")[0].lstrip("+~")
    if key in job.choices:
        return job.choices[key] is not None
    node: Any = job.config
    for part in key.split("."):
        if isinstance(node, list):
            break
        if not isinstance(node, dict) or part not in node:
            return override.startswith("~")
        node = node[part]
    return True


def _drop_unused(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    dropped = [UNUSED, *node.get(UNUSED, [])]
    return {key: _drop_unused(value) for key, value in node.items() if key not in dropped}
