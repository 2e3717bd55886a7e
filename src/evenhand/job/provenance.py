"""What a result came from, and so whether it may stand for another job."""

import functools
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evenhand.code_identity import code_hash, package_hash
from evenhand.errors import InputError, listing
from evenhand.exports import MANIFEST, model_folder_of, read_manifest
from evenhand.files.hashes import content_hash, digest
from evenhand.job import stored
from evenhand.job.parts import Parts
from evenhand.job.targets import all_targets
from evenhand.result import BOOKKEEPING, Result

PACKAGES = ("evenhand", "torch", "pytorch-lightning", "torch-geometric", "transformers")


def record(job: Result, parts: Parts) -> None:
    job.task, job.versions, job.directory = parts.model.task, _versions(), str(Path.cwd())
    settings = {key: node for key, node in job.config.items() if key not in BOOKKEEPING}
    job.code = digest([package_hash(), code_hash(all_targets(settings), skip=["evenhand"])])
    if job.evaluates:
        _record_evaluation(job, parts)
    else:
        _record_inputs(job, parts.data.inputs(), parts.model.inputs())


def origin(job: Result) -> dict[str, Any]:
    """The settings, the input files and the code."""
    settings = {key: value for key, value in job.settings().items() if key not in job.paths}
    others = {
        "the version of Evenhand": job.versions["evenhand"],
        "the code": job.code,
        "the evaluated weights": job.evaluates.get("sha256"),
    }
    return settings | job.input_hashes() | others


def require_same(finished: Result, job: Result, folder: Path) -> None:
    old, new = origin(finished), origin(job)
    if changed := [key for key in old | new if old.get(key) != new.get(key)]:
        raise InputError(
            f"{folder} holds a finished result that differs in {listing(changed, 4)}; "
            "use another folder, or delete this one"
        )


def _record_inputs(job: Result, data: dict[str, list[Path]], models: dict[str, list[Path]]) -> None:
    job.data, job.pretrained = _hashes(data), _hashes(models)
    job.paths = _path_settings(job, data | models)


def _record_evaluation(job: Result, parts: Parts) -> None:
    """The job inherits what the run's weights came from, and needs no pretrained model."""
    run = Result.read(Path(job.evaluates["folder"]))
    allowed = parts.model.after_training() + parts.data.after_training()
    stored.require_after_training(job, run, allowed)
    model = model_folder_of(job.evaluates["folder"])
    read_manifest(model)
    job.evaluates["sha256"] = content_hash([model / MANIFEST])
    _record_inputs(job, parts.data.inputs(), {})
    stored.require_same_inputs(job, run, allowed)
    job.pretrained = run.pretrained
    job.paths |= {key: name for key, name in run.paths.items() if name in run.pretrained}
    if run.code != job.code:
        job.code = digest([run.code, job.code])


def _path_settings(job: Result, inputs: dict[str, list[Path]]) -> dict[str, str]:
    """The settings that name an input's file or folder, each with that input's name."""
    paths: dict[str, str] = {}
    for key, value in job.settings().items():
        if not (value and isinstance(value, str)):
            continue
        named = Path(os.path.expanduser(value))  # noqa: PTH111  Path's raises on an unknown user.
        names = [name for name, files in inputs.items() if named in files]
        names += [name for name, files in inputs.items() if files and named == files[0].parent]
        if names:
            # One file can be two inputs, as in data.val=a.csv data.test=a.csv.
            paths[key] = next((name for name in names if key.endswith(f".{name}")), names[0])
    return paths


def _hashes(inputs: dict[str, list[Path]]) -> dict[str, dict[str, Any]]:
    return {name: {"sha256": content_hash(files)} for name, files in inputs.items()}


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
