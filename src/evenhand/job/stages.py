"""The path that every method takes: load, fit, test, export."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.errors import suggest
from evenhand.job.build import Parts
from evenhand.job.callbacks import History
from evenhand.job.folder import JobFolder
from evenhand.job.ranks import other_ranks
from evenhand.job.trainer import Training
from evenhand.result import Result

log = logging.getLogger("evenhand")


def run_stages(job: Result, parts: Parts, folder: Path, sweep: Path | None) -> None:
    model, history = parts.model, History()
    name, direction = model.objective
    job.objective = {
        "name": parts.objective.name or name,
        "direction": parts.objective.direction or direction,
    }
    files = JobFolder(folder, job)
    files.prepare(model.export_names(parts.data) if parts.export else [])
    with _timed(job, "load"):
        parts.data.setup()
    with parts.logger.track(job, folder, sweep) as run:
        with other_ranks(parts.trainer["devices"], folder):
            training = Training(parts, files.checkpoint, history, run.loggers())
            with _timed(job, "fit"):
                training.fit()
            with _timed(job, "test"):
                training.test()
        _collect(job, parts)
        with _timed(job, "export"), files.exporting() as staged:
            history.write(staged / "history.csv")
            for name, figure in model.figures().items():
                (staged / "figures").mkdir(exist_ok=True)
                figure.savefig(staged / "figures" / f"{name}.png", dpi=110)
            if parts.export:
                model.export(staged)
        job.status = "finished"
        job.write(folder)
        run.log_result(job, folder, model.rows)
    if not parts.checkpoint.keep:
        files.remove_checkpoint()


def _collect(job: Result, parts: Parts) -> None:
    model = parts.model
    for name, facts in parts.data.report.items():
        job.data[name] = job.data.get(name, {}) | facts
    job.metrics, job.notes, job.details = model.metrics, model.notes, model.details
    job.warnings = model.warnings
    job.headline, job.tradeoff = model.headline(), model.tradeoff()
    if (name := job.objective["name"]) not in job.metrics:
        # The training is done, so keep its results and rank by the task's own objective.
        job.notes["objective"] = f"there is no metric {name}; {suggest(name, job.metrics)}"
        job.objective = dict(zip(("name", "direction"), model.objective, strict=True))


@contextmanager
def _timed(job: Result, stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    job.seconds[stage] = round(time.perf_counter() - start, 3)
    log.info("%s took %.2f s", stage, job.seconds[stage])
