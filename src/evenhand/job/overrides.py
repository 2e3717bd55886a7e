"""The words of a command line that set a key or pick a group's option."""

from typing import Any

from evenhand.result import Result


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def used_overrides(job: Result) -> list[str]:
    """The overrides that reach this job's settings."""
    return [override for override in job.overrides if _reaches(override, job)]


def _reaches(override: str, job: Result) -> bool:
    key = key_of(override)
    if key in job.choices:
        is_emptied = job.config.get(key) == {} and not override.endswith("=none")
        return job.choices[key] is not None and not is_emptied
    node: Any = job.config
    for part in key.split("."):
        if isinstance(node, list):
            break
        if not isinstance(node, dict) or part not in node:
            return override.startswith("~")
        node = node[part]
    return True
