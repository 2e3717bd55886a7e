"""What goes to W&B: one run for each job, and one for a sweep's tables."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import polars as pl

from evenhand.job.tracking import names
from evenhand.job.tracking.safe_run import SafeRun
from evenhand.result import Result
lazy from evenhand.compare.table import Comparison

type Rows = Callable[[], dict[str, pl.DataFrame]]
PACKING_SECONDS = 120  # For W&B to copy a table of rows, or to hash a model.
MODEL_BYTES_A_SECOND = 2e6  # The slowest upload of a model that is waited for.


@dataclass
class Tracker:
    enabled: bool = True
    project: str | None = None
    entity: str | None = None
    group: str | None = None
    tags: list[str] = field(default_factory=list)
    upload_rows: bool = False
    upload_model: bool = False

    @contextmanager
    def track(
        self, job: Result, folder: Path, sweep: Path | None, checkpoint: Path
    ) -> Iterator[TrackedJob]:
        """A job that will resume from `checkpoint` continues the run that wrote it."""
        defaults = {"run_name": names.run_name(job), "run_job_type": "job"}
        if self._is_on():
            defaults |= _identity(folder, checkpoint)
        with self._run(defaults, job.config | names.columns(job), folder, sweep) as run:
            yield TrackedJob(self, run, job, folder)

    def log_sweep(self, folder: Path, tables: list[Comparison]) -> None:
        defaults = {"run_name": "sweep table", "run_job_type": "table", "run_id": _new_id()}
        with self._run(defaults, {}, folder, folder) as run:
            run.send(lambda to: _log_tables(to, tables))

    def _is_on(self) -> bool:
        return self.enabled and os.environ.get("WANDB_MODE") != "disabled"

    @contextmanager
    def _run(
        self, defaults: dict[str, Any], config: dict[str, Any], folder: Path, sweep: Path | None
    ) -> Iterator[SafeRun]:
        keys = {"project": self.project, "entity": self.entity, "run_group": self.group}
        chosen = {key: value for key, value in keys.items() if value} | {"run_tags": self.tags}
        # wandb-core can have another working folder.
        defaults = defaults | {"root_dir": str(folder.absolute())}
        if sweep and self._is_on():
            defaults["run_group"] = names.group_name(sweep)
            chosen["run_id"] = defaults["run_id"]  # WANDB_RUN_ID would merge the sweep's runs.
        run = SafeRun(defaults, chosen, config, top=(sweep or folder).absolute())
        if self._is_on():
            run.open()
        try:
            yield run
        except BaseException:
            run.close(exit_code=1)
            raise
        run.close(exit_code=0)


@dataclass
class TrackedJob:
    wanted: Tracker
    run: SafeRun
    job: Result
    folder: Path

    def loggers(self) -> list[Any]:
        from evenhand.job.tracking.logger import SafeLogger

        return [SafeLogger(self.run)] if self.run.is_open else []

    def log_result(self, rows: Rows) -> None:
        """Each part is sent alone, so that a fault in one spares the others."""
        self.run.send(self._log_metrics)
        self.run.send(self._log_figures)
        if self.wanted.upload_rows:
            self.run.send(lambda run: _log_rows(run, rows), PACKING_SECONDS)
        if self.wanted.upload_model and "model" in self.job.files:
            size = sum(file.stat().st_size for file in (self.folder / "model").rglob("*"))
            wait = 5 + round(size / MODEL_BYTES_A_SECOND)
            self.run.send(lambda run: self._log_model(run, wait), PACKING_SECONDS + wait)

    def _log_metrics(self, run: Any) -> None:
        run.define_metric("objective", summary=self.job.objective["direction"])
        run.log({"objective": self.job.objective_value()})
        # The summary holds the kept weights' figures, not the last epoch's.
        run.summary.update(self.job.metrics)

    def _log_figures(self, run: Any) -> None:
        import wandb

        pngs = self.folder.glob("figures/*.png")
        run.log({f"figures/{png.stem}": wandb.Image(png) for png in pngs})

    def _log_model(self, run: Any, wait: int) -> None:
        import wandb

        artifact = wandb.Artifact(f"model-{run.id}", type="model")
        # By default W&B would make two more copies of the files.
        artifact.add_dir(str(self.folder.absolute() / "model"), skip_cache=True, policy="immutable")
        run.log_artifact(artifact)
        if not run.offline:
            artifact.wait(wait)


def _identity(folder: Path, checkpoint: Path) -> dict[str, str]:
    """The run's id is kept under the checkpoint's name, which no other job shares."""
    file, run_id = folder / "wandb" / f".run-of-{checkpoint.stem}", _new_id()
    with suppress(OSError, ValueError):
        if checkpoint.exists() and file.exists():
            return {"run_id": file.read_text(), "resume": "allow"}
        file.parent.mkdir(exist_ok=True)
        file.write_text(run_id)
    return {"run_id": run_id}


def _new_id() -> str:
    return secrets.token_hex(6)


def _log_tables(run: Any, tables: list[Comparison]) -> None:
    for table in tables:
        records = table.records()
        rows = [record.values() for record in records]
        run.log({f"sweep/{table.task}": _table(list(records[0]), rows)})


def _log_rows(run: Any, rows: Rows) -> None:
    run.log({f"rows/{name}": _table(frame.columns, frame.rows()) for name, frame in rows().items()})


def _table(columns: list[str], rows: list[Any]) -> Any:
    import wandb

    return wandb.Table(columns, data=[list(row) for row in rows], allow_mixed_types=True)
