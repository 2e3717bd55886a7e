"""What a run is called in W&B, and the columns to group it by."""

import re
from pathlib import Path, PureWindowsPath

from evenhand.files.hashes import digest
from evenhand.job.overrides import used_overrides
from evenhand.result import Result

ROOT = r"(?!(?<=:)//)(?:~[\w.-]*|[A-Za-z]:)?[/\\]"  # Not the slashes of hf://
# In quotes, or bare as a value or in a list or dictionary.
ABSOLUTE_PATH = re.compile(
    rf"(?<=['\"]){ROOT}.*?(?=(?<!\\)['\"])|(?<=[=\[,: ]){ROOT}(?:\\.|[^,\]}}'\"])*"
)


def run_name(job: Result) -> str:
    return " ".join(["evaluate"] * bool(job.evaluates) + _overrides(job)) or "defaults"


def columns(job: Result) -> dict[str, str]:
    setting = " ".join(word for word in _overrides(job) if not word.startswith("seed="))
    choices = {f"choice_{group}": str(option) for group, option in job.choices.items()}
    return {"task": job.task, "setting": setting or "defaults"} | choices


def group_name(sweep: Path) -> str:
    return _short(str(sweep.resolve()))


def without_paths(override: str) -> str:
    return ABSOLUTE_PATH.sub(lambda path: _short(path[0]), override)


def _overrides(job: Result) -> list[str]:
    return [without_paths(word) for word in used_overrides(job) if not word.startswith("logger")]


def _short(path: str) -> str:
    """The path's last part, and a hash that tells it from others with that name."""
    return f"{PureWindowsPath(path).name}-{digest(path)[:4]}"  # It splits at either slash.
