"""A run's `model/` folder: its manifest, and the way from there to the task's predictor."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from evenhand.errors import InputError, describe, listing
from evenhand.files.hashes import folder_hashes

FORMAT = 2  # Format 1 has no weights for graphs, and only the name of a fusion.
MANIFEST = "model.json"
TASKS = ("words", "sentences", "graphs", "claims")


def write_manifest(folder: Path, task: str, **content: Any) -> None:
    """Call this last: it records the hash of each file that the folder holds by then."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest = {"format": FORMAT, "task": task, **content, "sha256": folder_hashes(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2))


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of a `model/` folder, once its files are found to be as the run wrote them."""
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        raise _damaged(folder, f"{MANIFEST} is missing or is not JSON") from None
    if manifest.get("format") not in range(1, FORMAT + 1):
        raise InputError(f"{folder} is in a format that this version of Evenhand does not know")
    found = folder_hashes(folder)
    expected = manifest.get("sha256", {})  # The first release recorded none.
    if changed := [name for name, sha256 in expected.items() if found.get(name) != sha256]:
        raise _damaged(folder, f"missing or changed: {listing(changed)}")
    return manifest


def model_folder_of(run: str | Path) -> Path:
    run = Path(run).expanduser()
    if (run / MANIFEST).exists():
        return run
    if not (run / "model").is_dir():
        raise InputError(
            f"{run} has no model/{MANIFEST}; name the folder of one finished job. "
            "One with export=false, or one that only audits its data, leaves no model"
        )
    return run / "model"


def load(run: str | Path, task: str | None = None) -> Any:
    """The predictor of a finished run, from the run's folder or from its `model/` folder.

    With `task`, a run of any other task is refused.
    """
    folder = model_folder_of(run)
    manifest = read_manifest(folder)
    if manifest.get("task") not in TASKS:
        raise InputError(f"{folder} is of the task {manifest.get('task')}, which has no predictor")
    if task not in (None, manifest["task"]):
        raise InputError(f"{run} is a run of {manifest['task']}, and this needs one of {task}")
    predictor = import_module(f"evenhand.{manifest['task']}.predict").Predictor
    try:
        return predictor(folder, manifest)
    except InputError:
        raise
    except Exception as error:  # Each file format's library has errors of its own.
        raise _damaged(folder, describe(error)) from error


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"{folder} is damaged ({cause}); copy it again, or repeat the run")
