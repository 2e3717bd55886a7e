"""The path that every method takes: load, fit, validate, test, export."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.errors import suggest
from evenhand.exports import model_folder_of, read_manifest
from evenhand.job.build import build_logger
from evenhand.job.folder import JobFolder
from evenhand.job.nodes import other_ranks
from evenhand.job.parts import Parts
from evenhand.job.training import Training
from evenhand.result import Result

log = logging.getLogger("evenhand")


def run_stages(job: Result, parts: Parts, folder: Path, sweep: Path | None) -> None:
    model = parts.model
    name, direction = model.objective
    job.objective = {
        "name": parts.objective.name or name,
        "direction": parts.objective.direction or direction,
    }
    files = JobFolder(folder, job)
    files.prepare(model.export_names(parts.data) if parts.export else [])
    with _timed(job, "load"):
        parts.data.setup("test" if job.evaluates else "fit")
    with parts.tracker.track(job, folder, sweep, files.checkpoints.resume) as run:
        loggers = run.loggers()
        if parts.logger:
            loggers.append(build_logger(parts.logger, folder))
            loggers[-1].log_hyperparams(job.settings())
        with other_ranks(parts.trainer, folder):
            training = Training(parts, files.checkpoints, loggers)
            fit_and_test(job, training)
        _collect(job, parts)
        with _timed(job, "export"), files.exporting() as staged:
            training.history.write(staged / "history.csv")
            for name, figure in model.figures().items():
                (staged / "figures").mkdir(exist_ok=True)
                figure.savefig(staged / "figures" / f"{name}.png", dpi=110)
            if parts.export:
                model.export(staged)
        job.status = "finished"
        job.write(folder)
        files.checkpoints.remove()
        run.log_result(model.rows)


def fit_and_test(job: Result, training: Training) -> None:
    """What every process of a job does. A job that evaluates a run takes its weights."""
    if job.evaluates:
        folder = model_folder_of(job.evaluates["folder"])
        training.parts.model.load_export(folder, read_manifest(folder))
    elif training.is_wanted():
        with _timed(job, "fit"):
            training.fit()
    with _timed(job, "test"):
        training.test()


def _collect(job: Result, parts: Parts) -> None:
    model = parts.model
    for name, facts in parts.data.report.items():
        job.data[name] = job.data.get(name, {}) | facts
    job.metrics, job.notes, job.details = model.metrics, model.notes, model.details
    job.warnings = model.warnings
    job.headline, job.tradeoff = model.headline(), model.tradeoff()
    job.headline += [name for name in _added_metrics(job) if name not in job.headline]
    if (name := job.objective["name"]) not in job.metrics:
        # The training is done, so keep its results and rank by the task's own objective.
        job.notes["objective"] = f"there is no metric {name}; {suggest(name, job.metrics)}"
        job.objective = dict(zip(("name", "direction"), model.objective, strict=True))


def _added_metrics(job: Result) -> list[str]:
    """The user's own metrics, on the sets that the headline is of."""
    sets = dict.fromkeys(name.partition("/")[0] for name in job.headline)
    names = [f"{each}/{metric}" for metric in job.config["metrics"] for each in sets]
    return [name for name in names if name in job.metrics]


@contextmanager
def _timed(job: Result, stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    job.seconds[stage] = round(time.perf_counter() - start, 3)
    log.info("%s took %.2f s", stage, job.seconds[stage])
