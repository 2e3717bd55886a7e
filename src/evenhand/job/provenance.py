"""What a result came from, and so whether it may stand for another job."""

import functools
import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand.errors import InputError, listing
from evenhand.files.cache import content_hash
from evenhand.result import Result

if TYPE_CHECKING:
    from evenhand.job.build import Parts

PACKAGES = ("evenhand", "torch", "pytorch-lightning", "torch-geometric", "transformers")


def record(job: Result, parts: "Parts") -> None:
    job.task = parts.model.task
    job.versions = _versions()
    job.data = _hashes(parts.data.inputs())
    job.pretrained = _hashes(parts.model.inputs())


def origin(job: Result) -> dict[str, Any]:
    """The settings, input files and package version."""
    return (
        job.settings() | job.input_hashes() | {"the version of Evenhand": job.versions["evenhand"]}
    )


def require_same(finished: Result, job: Result, folder: Path) -> None:
    old, new = origin(finished), origin(job)
    if changed := [key for key in old | new if old.get(key) != new.get(key)]:
        raise InputError(
            f"{folder} holds a finished result that differs in {listing(changed, 4)}; "
            "use another folder, or delete this one"
        )


def _hashes(inputs: dict[str, list[Path]]) -> dict[str, dict[str, Any]]:
    return {name: {"sha256": content_hash(files)} for name, files in inputs.items()}


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
