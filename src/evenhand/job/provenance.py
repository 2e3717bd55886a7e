"""What a result came from, and so whether it may stand for another job."""

import functools
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand.errors import InputError, listing
from evenhand.files.paths import content_hash
from evenhand.result import Result

if TYPE_CHECKING:
    from evenhand.job.build import Parts

PACKAGES = ("evenhand", "torch", "pytorch-lightning", "torch-geometric", "transformers")


def record(job: Result, parts: "Parts") -> None:
    job.task = parts.model.task
    job.versions = _versions()
    data, pretrained = parts.data.inputs(), parts.model.inputs()
    job.data, job.pretrained = _hashes(data), _hashes(pretrained)
    job.paths = _path_settings(job, data | pretrained)


def origin(job: Result) -> dict[str, Any]:
    """The settings, input files and package version."""
    settings = {key: value for key, value in job.settings().items() if key not in job.paths}
    return settings | job.input_hashes() | {"the version of Evenhand": job.versions["evenhand"]}


def require_same(finished: Result, job: Result, folder: Path) -> None:
    old, new = origin(finished), origin(job)
    if changed := [key for key in old | new if old.get(key) != new.get(key)]:
        raise InputError(
            f"{folder} holds a finished result that differs in {listing(changed, 4)}; "
            "use another folder, or delete this one"
        )


def _path_settings(job: Result, inputs: dict[str, list[Path]]) -> dict[str, str]:
    """The settings that name an input's file or folder, each with that input's name."""
    places = {name: {*files, *(file.parent for file in files)} for name, files in inputs.items()}
    paths: dict[str, str] = {}
    for key, value in job.settings().items():
        if value and isinstance(value, str):
            named = Path(os.path.expanduser(value))  # noqa: PTH111  Path's raises on an unknown user.
            if name := next((name for name in inputs if named in places[name]), None):
                paths[key] = name
    return paths


def _hashes(inputs: dict[str, list[Path]]) -> dict[str, dict[str, Any]]:
    return {name: {"sha256": content_hash(files)} for name, files in inputs.items()}


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
