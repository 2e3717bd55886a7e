"""A run's `model/` folder: its manifest, and the way from there to the task's predictor."""

import json
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from evenhand.errors import InputError

FORMAT = 1
MANIFEST = "model.json"
TASKS = ("words", "graphs", "claims")


@dataclass
class Scores:
    """What a predictor measured on a file that had labels."""

    metrics: dict[str, float | None] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)


def write_manifest(folder: Path, task: str, **content: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"format": FORMAT, "task": task, **content}, indent=2)
    (folder / MANIFEST).write_text(text)


def load(run: str | Path) -> Any:
    """The predictor of a finished run, from the run's folder or from its `model/` folder."""
    folder = Path(run) if (Path(run) / MANIFEST).exists() else Path(run) / "model"
    if not (folder / MANIFEST).exists():
        raise InputError(f"{run} has no model/{MANIFEST}; name the folder of one finished job")
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest.get("format") != FORMAT or manifest.get("task") not in TASKS:
        raise InputError(f"{folder} is in a format that this version of Evenhand does not know")
    return import_module(f"evenhand.{manifest['task']}.predict").Predictor(folder, manifest)
