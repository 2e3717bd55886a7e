"""result.json: the record of one job, and all that `compare` reads."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from evenhand.errors import InputError
from evenhand.files.atomic import replacing

FORMAT = 1
FILE = "result.json"
LOCK = ".evenhand-lock"
# Settings that cannot change a result.
BOOKKEEPING = ("logger", "checkpoint.every_seconds", "checkpoint.keep")


@dataclass
class Result:
    format: int = FORMAT
    status: str = "running"
    error: str | None = None
    task: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, str | None] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)
    metrics: dict[str, float | None] = field(default_factory=dict)
    headline: list[str] = field(default_factory=list)
    objective: dict[str, str] = field(default_factory=dict)
    tradeoff: dict[str, str] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    data: dict[str, dict[str, Any]] = field(default_factory=dict)
    pretrained: dict[str, dict[str, Any]] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    code: str = ""
    directory: str = ""
    evaluates: dict[str, Any] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Result:
        try:
            content = json.loads((folder / FILE).read_bytes())
            if content["format"] != FORMAT:
                raise ValueError(f"this version reads format {FORMAT}, not {content['format']}")
            result = cls(**{k: v for k, v in content.items() if k in cls.__dataclass_fields__})
            if "paths" not in content:
                result.paths = _paths_of_first_release(result)
            return result
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{folder / FILE} is not a readable result: {error}") from None

    def write(self, folder: Path) -> None:
        text = json.dumps(asdict(self), indent=2, ensure_ascii=False, allow_nan=False)
        with replacing(folder / FILE) as partial:
            partial.write_text(text + "\n", encoding="utf-8")

    def settings(self) -> dict[str, Any]:
        """Every setting that can change the result, under its command-line name."""
        settings = flatten({k: v for k, v in self.config.items() if k not in BOOKKEEPING})
        return {key: value for key, value in settings.items() if key not in BOOKKEEPING}

    def input_hashes(self) -> dict[str, str]:
        inputs = self.data | self.pretrained
        return {
            f"the {name} files": facts["sha256"]
            for name, facts in inputs.items()
            if "sha256" in facts
        }

    def hash_of(self, key: str) -> str | None:
        """The hash of the input that a setting in `paths` names."""
        return (self.data | self.pretrained)[self.paths[key]].get("sha256")

    def objective_value(self) -> float | None:
        return self.metrics.get(self.objective.get("name", ""))

    def is_generated(self) -> bool:
        return any(facts.get("generated") for facts in self.data.values())


def flatten(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _paths_of_first_release(result: Result) -> dict[str, str]:
    """Version 0.1.0 did not record which settings name its inputs."""
    names = {f"data.{name}": name for name in ("edges", "nodes", "train", "val", "test")}
    names |= {f"data.test.{name}": name for name in result.data}
    names |= {"data.path": "vectors", "lexicon.path": "lexicon"}
    settings = result.settings()
    return {key: name for key, name in names.items() if settings.get(key) and name in result.data}


def is_alive(folder: Path) -> bool:
    """Whether a job is at work in `folder`. The system frees its lock however the job ends."""
    try:
        with FileLock(folder / LOCK, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # A read-only copy.
        return False
