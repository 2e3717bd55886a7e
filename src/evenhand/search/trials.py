"""search.json: what a search has tried, and all that it needs to go on."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from evenhand.console import print_table
from evenhand.errors import InputError, counted, listing
from evenhand.files.outputs import OutputFolder

FILE = "search.json"


@dataclass
class Trial:
    point: dict[str, Any]
    overrides: list[str]
    scores: dict[str, float] = field(default_factory=dict)  # Each objective's mean over the jobs.
    error: str | None = None
    jobs: list[str] = field(default_factory=list)  # Their folders' names.

    def is_pending(self) -> bool:
        return not self.scores and self.error is None


@dataclass
class Record:
    """`objectives` gives each validation figure its direction, min or max."""

    overrides: list[str]
    objectives: dict[str, str]
    trials: list[Trial] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> Record | None:
        """None unless the folder holds the record as a search wrote it."""
        try:
            OutputFolder(folder, "search").require_free([FILE])
            content = json.loads((folder / FILE).read_bytes())
        except ValueError, FileNotFoundError:
            return None
        trials = [Trial(**trial) for trial in content["trials"]]
        return cls(content["overrides"], content["objectives"], trials)

    def resume(self, folder: Path) -> None:
        """Take over the trials of the same search, if the folder holds one."""
        OutputFolder(folder, "search").require_free([FILE])
        if old := Record.read(folder):
            changed = sorted(set(old.overrides) ^ set(self.overrides))
            if old.objectives != self.objectives:
                changed.append("the objectives")
            if changed:
                raise InputError(
                    f"{folder} holds a search that differs in {listing(changed, 4)}; "
                    "use another folder"
                )
            self.trials = old.trials

    def show(self) -> None:
        names = list(self.objectives)
        rows = [
            [" ".join(trial.overrides), *(f"{trial.scores[name]:.4f}" for name in names)]
            for trial in self.best()
        ]
        kind = "best" if len(names) == 1 else "Pareto front"
        title = f"The {kind} of {counted(len(self.trials), 'trial')}, on validation"
        if rows:
            print_table(["overrides", *names], rows, title)

    def write(self, folder: Path) -> None:
        content = asdict(self) | {"best": [asdict(trial) for trial in self.best()]}
        with OutputFolder(folder, "search").staging() as staged:
            text = json.dumps(content, indent=2, ensure_ascii=False)
            (staged / FILE).write_text(text + "\n", encoding="utf-8")

    def scored(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.scores]

    def gains(self, trial: Trial) -> list[float]:
        """The scores, each turned so that higher is better."""
        signs = {"max": 1, "min": -1}
        return [signs[way] * trial.scores[name] for name, way in self.objectives.items()]

    def best(self) -> list[Trial]:
        """The trials that no other beats in every objective. Of equal ones, the first."""
        front: list[Trial] = []
        for trial in sorted(self.scored(), key=self.gains, reverse=True):
            if not any(self._is_as_good(other, trial) for other in front):
                front.append(trial)
        return front

    def _is_as_good(self, trial: Trial, rival: Trial) -> bool:
        return all(a >= b for a, b in zip(self.gains(trial), self.gains(rival), strict=True))
