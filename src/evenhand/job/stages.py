"""The path that every method takes: load, fit, test, export."""

import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from evenhand.errors import InputError, suggest
from evenhand.files.atomic import PARTIAL, remove
from evenhand.files.cache import digest
from evenhand.job.build import Parts
from evenhand.job.callbacks import History
from evenhand.job.provenance import origin
from evenhand.job.ranks import other_ranks
from evenhand.job.trainer import Training
from evenhand.result import Result

CHECKPOINTS = "checkpoints"
# Lists what an export is about to move into the folder, so that a killed one can be replaced.
EXPORTING = ".exporting"
log = logging.getLogger("evenhand")


def run_stages(job: Result, parts: Parts, folder: Path, sweep: Path | None) -> None:
    model, history = parts.model, History()
    name, direction = model.objective
    job.objective = {
        "name": parts.objective.name or name,
        "direction": parts.objective.direction or direction,
    }
    _prepare_folder(job, folder)
    with _timed(job, "load"):
        parts.data.setup()
    with parts.logger.track(job, folder, sweep) as run:
        with other_ranks(parts.trainer["devices"], folder):
            training = Training(parts, checkpoint_file(job, folder), history, run.loggers())
            with _timed(job, "fit"):
                training.fit()
            with _timed(job, "test"):
                training.test()
        _collect(job, parts)
        with _timed(job, "export"), _staging(job, folder) as staged:
            history.write(staged / "history.csv")
            for name, figure in model.figures().items():
                (staged / "figures").mkdir(exist_ok=True)
                figure.savefig(staged / "figures" / f"{name}.png", dpi=110)
            if parts.export:
                model.export(staged)
        job.status = "finished"
        job.write(folder)
        run.log_result(job, folder, model.rows)
    remove(folder / EXPORTING)
    if not parts.checkpoint.keep:
        _remove_checkpoints(folder / CHECKPOINTS)


def checkpoint_file(job: Result, folder: Path) -> Path:
    """Named by the job's origin, so that no other job resumes from it."""
    return folder / CHECKPOINTS / f"{digest(origin(job))[:12]}.ckpt"


def _remove_checkpoints(folder: Path) -> None:
    """Only those that jobs wrote: `hydra.run.dir` can name a folder that holds the user's own."""
    for path in [*folder.glob("[0-9a-f]" * 12 + ".ckpt"), *folder.glob(f"{PARTIAL}*")]:
        remove(path)
    with suppress(OSError):
        folder.rmdir()


def _prepare_folder(job: Result, folder: Path) -> None:
    for leftover in folder.glob(f"{PARTIAL}*"):
        remove(leftover)
    (folder / ".hydra").mkdir(exist_ok=True)
    for name, content in (("config", job.config), ("overrides", job.overrides)):
        text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        (folder / ".hydra" / f"{name}.yaml").write_text(text, encoding="utf-8")
    job.write(folder)


def _collect(job: Result, parts: Parts) -> None:
    model = parts.model
    for name, facts in parts.data.report.items():
        job.data[name] = job.data.get(name, {}) | facts
    job.metrics, job.notes, job.details = model.metrics, model.notes, model.details
    job.headline, job.tradeoff = model.headline(), model.tradeoff()
    if (name := job.objective["name"]) not in job.metrics:
        # The training is done, so keep its results and rank by the task's own objective.
        job.notes["objective"] = f"there is no metric {name}; {suggest(name, job.metrics)}"
        job.objective = dict(zip(("name", "direction"), model.objective, strict=True))


@contextmanager
def _staging(job: Result, folder: Path) -> Iterator[Path]:
    """Files move into the folder once all are written, and replace only this job's own."""
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as scratch:
        yield Path(scratch)
        job.files = sorted(path.name for path in Path(scratch).iterdir())
        marker = folder / EXPORTING
        ours = marker.read_text().split("\n") if marker.exists() else []
        for name in job.files:
            if (folder / name).exists() and name not in ours:
                raise InputError(f"{folder / name} is not this job's file; use another folder")
        marker.write_text("\n".join(job.files))
        for name in job.files:
            remove(folder / name)
            (Path(scratch) / name).rename(folder / name)


@contextmanager
def _timed(job: Result, stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    job.seconds[stage] = round(time.perf_counter() - start, 3)
    log.info("%s took %.2f s", stage, job.seconds[stage])
