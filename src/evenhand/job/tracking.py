"""Weights & Biases: one run for each job, and one for a sweep's tables."""

import functools
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand.console import say
from evenhand.files.paths import digest
from evenhand.job.overrides import used_overrides
from evenhand.result import Result

if TYPE_CHECKING:
    import polars as pl

    from evenhand.compare.table import Comparison

CONNECT_SECONDS = 8
STEP = "trainer/global_step"
NO_PROBES = {"x_disable_stats": True, "x_disable_meta": True, "x_disable_machine_info": True}


@dataclass
class TrackedRun:
    """A job's W&B run, if it has one."""

    run: Any = None
    upload_rows: bool = False

    def loggers(self) -> list[Any]:
        from pytorch_lightning.loggers import WandbLogger

        return [WandbLogger(experiment=self.run)] if self.run else []

    def log_result(
        self, job: Result, folder: Path, rows: Callable[[], dict[str, "pl.DataFrame"]]
    ) -> None:
        if not self.run:
            return
        import wandb

        media = {f"figures/{png.stem}": wandb.Image(png) for png in folder.glob("figures/*.png")}
        if self.upload_rows:
            media |= {
                f"rows/{name}": _table(frame.columns, frame.rows())
                for name, frame in rows().items()
            }
        self.run.log(media | {"objective": job.objective_value()})
        # The summary holds the kept weights' figures, not the last epoch's.
        self.run.summary.update(job.metrics)


@dataclass
class Tracker:
    enabled: bool = True
    project: str = "evenhand"
    entity: str | None = None
    group: str | None = None
    tags: list[str] = field(default_factory=list)
    upload_rows: bool = False

    @contextmanager
    def track(self, job: Result, folder: Path, sweep: Path | None) -> Iterator[TrackedRun]:
        if not self._is_on():
            yield TrackedRun()
            return
        overrides = [word for word in used_overrides(job) if not word.startswith("logger")]
        setting = " ".join(word for word in overrides if not word.startswith("seed="))
        columns = {"task": job.task, "setting": setting or "defaults"}
        columns |= {f"choice_{group}": str(option) for group, option in job.choices.items()}
        name = " ".join(["evaluate"] * bool(job.evaluates) + overrides) or "defaults"
        with self._start(name, "job", job.config | columns, folder, sweep) as run:
            run.define_metric("train/*", step_metric=STEP, summary="min")
            run.define_metric("val/*", step_metric=STEP)
            run.define_metric("objective", summary=job.objective["direction"])
            yield TrackedRun(run, self.upload_rows)

    def log_sweep(self, folder: Path, tables: list["Comparison"]) -> None:
        if self._is_on():
            with self._start("sweep table", "table", {}, folder, folder) as run:
                for table in tables:
                    records = table.records()
                    rows = [list(record.values()) for record in records]
                    run.log({f"sweep/{table.task}": _table(list(records[0]), rows)})

    def _is_on(self) -> bool:
        return self.enabled and os.environ.get("WANDB_MODE") != "disabled"

    @contextmanager
    def _start(
        self, name: str, kind: str, config: dict, folder: Path, sweep: Path | None
    ) -> Iterator[Any]:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.setdefault("WANDB_SILENT", "true")
        import wandb

        is_online = _is_online()
        if not is_online:
            runs = f"$(find {shlex.quote(str(sweep or folder))} -name 'offline-run-*')"
            _say_once(f"W&B is offline. To upload: wandb sync {runs}")
        group = f"{sweep.resolve().name}-{digest(str(sweep.resolve()))[:4]}" if sweep else None
        run = wandb.init(
            project=self.project,
            entity=self.entity,
            name=name,
            group=self.group or os.environ.get("WANDB_RUN_GROUP") or group,
            job_type=kind,
            tags=self.tags,
            config=config,
            dir=folder.absolute(),  # W&B's own process can have another working folder.
            mode="online" if is_online else "offline",
            reinit="create_new",
            # The console can show rows of the user's data.
            settings=wandb.Settings(console="off", **({} if is_online else NO_PROBES)),
        )
        # `with run` would print a traceback for any exception, even for Ctrl-C.
        try:
            yield run
        except BaseException:
            with suppress(Exception):  # The same signal may have ended W&B's own process.
                run.finish(exit_code=1)
            raise
        run.finish()


@functools.cache
def _is_online() -> bool:
    """Whether the user is logged in and the server answers. It never prompts."""
    import requests
    import wandb

    if os.environ.get("WANDB_MODE") in ("offline", "dryrun"):
        return False
    if not wandb.login(prompt=False, verify=False):
        return False
    try:
        requests.head(_server(), timeout=CONNECT_SECONDS)
    except requests.RequestException:
        say("The W&B server does not answer.", "yellow")
        return False
    return True


def _server() -> str:
    import wandb

    return wandb.setup().settings.base_url


@functools.cache
def _say_once(message: str) -> None:
    say(message, "dim")


def _table(columns: list[str], rows: list[Any]) -> Any:
    import wandb

    return wandb.Table(columns, data=[list(row) for row in rows], allow_mixed_types=True)
