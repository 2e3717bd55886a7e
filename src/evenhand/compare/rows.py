"""A row of a table: the runs that differ only in their seed, and what sets it apart."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evenhand.compare.statistics import Difference, Summary
from evenhand.files.hashes import digest
from evenhand.result import Result

# Settings that cannot change a figure. The objective only ranks, and has its own place in a row.
NEUTRAL = {"export", "objective.name", "objective.direction", "data.output"}
NEUTRAL |= {"trainer.enable_progress_bar", "trainer.log_every_n_steps"}


@dataclass
class Row:
    first: Result
    settings: dict[str, Any]
    seeds: dict[int, Result] = field(default_factory=dict)
    folders: dict[int, Path] = field(default_factory=dict)  # Of each seed.
    labels: dict[str, str] = field(default_factory=dict)  # What sets it apart from other rows.
    is_best: bool = False
    baseline: Row | None = None

    def values(self, metric: str) -> dict[int, float]:
        found = {seed: run.metrics.get(metric) for seed, run in self.seeds.items()}
        return {seed: value for seed, value in found.items() if value is not None}

    def summary(self, metric: str) -> Summary:
        return Summary.of(list(self.values(metric).values()))

    def difference(self, metric: str) -> Difference | None:
        if self.baseline is None or self.baseline is self:
            return None
        return Difference.of(self.values(metric), self.baseline.values(metric))

    def data(self) -> str:
        """Equal for rows that were scored on the same data. Augmenters only add to training."""
        own = {key: value for key, value in self.settings.items() if key.startswith("data.")}
        files = {
            name: facts.get("sha256")
            for name, facts in self.first.data.items()
            if not name.startswith("augment")
        }
        return digest([own, files])

    def objective(self) -> str:
        return "{name} ({direction})".format(**self.first.objective)

    def merit(self) -> float:
        """Higher for a better objective, and lowest if it is undefined."""
        mean = self.summary(self.first.objective["name"]).mean
        if mean is None:
            return -math.inf
        return mean if self.first.objective["direction"] == "max" else -mean

    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.labels.items() if value)

    def matches(self, conditions: dict[str, str]) -> bool:
        known = self.labels | self.settings | self.first.choices
        return all(
            key in known and setting_text(known[key]) == value for key, value in conditions.items()
        )


def group_seeds(runs: dict[Path, Result]) -> list[Row]:
    """Runs share a row if only their seeds differ, or the paths to the same files."""
    rows: dict[str, Row] = {}
    spellings: dict[tuple[str, str | None], Any] = {}
    for folder, run in runs.items():
        settings = {key: value for key, value in run.settings().items() if key not in NEUTRAL}
        for key in run.paths:
            settings[key] = spellings.setdefault((key, run.hash_of(key)), settings[key])
        seed = settings.pop("seed")
        key = digest([settings, run.objective, run.input_hashes(), _version(run)])
        row = rows.setdefault(key, Row(run, settings))
        if seed not in row.seeds:
            row.seeds[seed], row.folders[seed] = run, folder
    return list(rows.values())


def label(rows: list[Row]) -> None:
    """Set each row's `labels`: its choices, and then whatever else tells it from the others."""
    groups = _shown_groups(rows)
    for row in rows:
        row.labels = {group: row.first.choices.get(group) or "" for group in groups}
    keys = _shown_keys(rows)
    for row in rows:
        row.labels |= {key: setting_text(row.settings.get(key, "")) for key in keys}
    if len({row.objective() for row in rows}) > 1:
        for row in rows:
            row.labels["objective"] = row.objective()
    if len({(row.name(), _version(row.first)) for row in rows}) > len({row.name() for row in rows}):
        for row in rows:
            row.labels["code"] = _version(row.first)[:8]
    if len({row.name() for row in rows}) < len(rows):
        for row in rows:
            row.labels["inputs"] = digest(row.first.input_hashes())[:8]


def _shown_groups(rows: list[Row]) -> list[str]:
    """The model, the data, and each other group in which the rows differ."""
    varied = differing([row.first.choices for row in rows])
    return list(dict.fromkeys(["model", "data", *(group for group in varied if group != "logger")]))


def _shown_keys(rows: list[Row]) -> list[str]:
    """The keys that differ between rows with the same labels, and the overrides that vary."""
    alike = defaultdict(list)
    for row in rows:
        alike[tuple(row.labels.values())].append(row.settings)
    keys = [key for settings in alike.values() for key in differing(settings)]
    overrides = [word for row in rows for word in row.first.overrides]
    for key in sorted({word.partition("=")[0].lstrip("+") for word in overrides}):
        if len({setting_text(row.settings[key]) for row in rows if key in row.settings}) > 1:
            keys.append(key)
    return list(dict.fromkeys(keys))


def _version(run: Result) -> str:
    """The hash of the run's code. Version 0.1.0 recorded none."""
    return run.code or run.versions.get("evenhand", "")


def differing(settings: list[dict[str, Any]]) -> list[str]:
    """The keys whose values are not the same throughout."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]


def setting_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
