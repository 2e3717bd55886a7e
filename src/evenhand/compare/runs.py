"""The runs under some folders, and what is wrong with them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evenhand.console import folded
from evenhand.errors import InputError
from evenhand.result import FILE, Result, is_alive


class Problem(NamedTuple):
    status: str
    job: str
    cause: str


def find_runs(folders: Sequence[Path]) -> tuple[dict[Path, Result], list[Problem]]:
    """The finished runs by their folders, and what is wrong with the others."""
    found: dict[Path, Path] = {}
    for folder in folders:
        jobs = list(_job_folders(folder.parent if folder.name == FILE else folder))
        if not jobs:
            raise InputError(
                f"{folder}: {f'no {FILE} in it' if folder.exists() else 'no such folder'}"
            )
        found |= {job.resolve(): job for job in jobs}
    finished, problems = {}, []
    for folder in found.values():
        try:
            result = Result.read(folder)
        except InputError as error:
            problems.append(Problem("unreadable", str(folder), str(error)))
            continue
        job = " ".join(result.overrides) or str(folder)
        if result.status == "finished":
            finished[folder] = result
        elif result.status == "failed":
            problems.append(Problem("failed", job, f"{result.error} (log in {folder})"))
        elif is_alive(folder):
            problems.append(Problem("running", job, ""))
        else:
            problems.append(Problem("interrupted", job, "launch it again in its folder to resume"))
    return finished, problems


def warnings_of(run: Result) -> list[str]:
    """What puts a run's figures in doubt. Each line starts with an input's name, or "model"."""
    of_data = [(name, text) for name in run.data for text in run.data[name].get("warnings", [])]
    return folded([*of_data, *(("model", text) for text in run.warnings)])


def _job_folders(root: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(root):
        children.sort()
        if FILE in files:
            children.clear()
            yield Path(folder)
