"""A sweep's folder: checked before its first job, and summarised after its last."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from evenhand.compare import compare_folders
from evenhand.compare.outputs import file_names
from evenhand.console import print_table, say
from evenhand.errors import InputError, counted
from evenhand.exports import TASKS
from evenhand.files.outputs import OutputFolder, not_ours
from evenhand.job.plugins import adapt_plugins
from evenhand.job.targets import has_target
from evenhand.job.tracking import Tracker
from evenhand.result import FILE, Result
from evenhand.search.trials import Record

COMPARISON = "comparison"


@dataclass
class Sweep:
    folder: Path

    def require_free(self) -> None:
        OutputFolder(self.folder / COMPARISON, "compare").require_free(file_names(TASKS))
        settings = self.folder / "multirun.yaml"  # Hydra writes it, and it names this module.
        if settings.exists() and b"evenhand.job." not in settings.read_bytes():
            raise not_ours(settings, "sweep")

    def note_refusal(self, job: Result, job_folder: Path) -> None:
        """A refused job may not touch its folder, and may run on another machine."""
        self._refusals().mkdir(exist_ok=True)
        note = json.dumps([" ".join(job.overrides), job.error])
        (self._refusals() / job_folder.name).write_text(note)

    def take_refusals(self) -> list[list[str]]:
        """Each refused job of this launch, with the cause."""
        notes = [json.loads(file.read_bytes()) for file in sorted(self._refusals().glob("*"))]
        shutil.rmtree(self._refusals(), ignore_errors=True)
        return notes

    def summarize(self, logger: dict[str, Any]) -> None:
        if refused := self.take_refusals():
            print_table(["status", "job", "cause"], [["refused", *note] for note in refused])
            say(
                f"{counted(len(refused), 'job')} refused, so there is no new table. "
                f"`evenhand compare {self.folder}` shows the results that the folder holds.",
                "red",
            )
        elif any(self.folder.glob(f"*/{FILE}")):
            tables = compare_folders([self.folder], output=self.folder / COMPARISON)
            if search := Record.read(self.folder):
                search.show()
            if tables and not has_target(logger):
                Tracker(**logger).log_sweep(self.folder, tables)

    def _refusals(self) -> Path:
        return self.folder / f".refused-{os.environ.get('EVENHAND_LAUNCH')}"


class SweepStart(Callback):
    """Notes where the sweep writes, since Hydra calls nothing at the end of one that failed."""

    started: ClassVar[list[tuple[Sweep, Any]]] = []

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        sweep = Sweep(Path(config.hydra.sweep.dir))
        try:
            sweep.require_free()
        except InputError as error:  # Hydra would turn it into a warning, and go on.
            say(f"error: {error}", "red")
            raise SystemExit(1) from None
        self.started.append((sweep, OmegaConf.to_container(config.logger, resolve=True)))
        adapt_plugins(config)
