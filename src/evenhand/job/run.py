"""The functions that Hydra calls for each job: they own the folder, the status and the log."""

import gc
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from evenhand.console import print_metrics, say
from evenhand.errors import JobFailed, describe
from evenhand.job import provenance
from evenhand.job.settings import describe_job, used_overrides
from evenhand.result import FILE, LOCK, Result

if TYPE_CHECKING:
    from evenhand.job.build import Parts

LOG = "job.log"
log = logging.getLogger("evenhand")


def run_job(config: DictConfig) -> float | None:
    """Run the job, or reuse its finished result. Returns the objective, for Hydra's sweepers."""
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    sweep = Path(hydra.sweep.dir) if hydra.mode == RunMode.MULTIRUN else None
    job = describe_job(config, hydra)  # type: ignore[arg-type]
    used = used_overrides(job)
    say(" ".join(["evenhand", *used]), "bold")
    if unused := [override for override in job.overrides if override not in used]:
        say(f"Not used by this job: {' '.join(unused)}", "dim")
    with FileLock(folder / LOCK), _logging_to(folder / LOG):
        result = _settle(job, folder, sweep)
    gc.collect()
    if result.status != "finished":
        # Hydra carries a sweep past an exception; alone, it would only repeat the error.
        raise JobFailed(result.error) if sweep else SystemExit(1)
    return result.objective_value()


def fetch_job(config: DictConfig) -> None:
    job = describe_job(config, HydraConfig.get())  # type: ignore[arg-type]
    parts = _build(job)
    names = [*parts.data.inputs(), *parts.model.inputs()]
    say(f"{' '.join(used_overrides(job)) or 'defaults'}: ready ({', '.join(names) or 'no files'})")


def _settle(job: Result, folder: Path, sweep: Path | None) -> Result:
    may_write = False
    try:
        previous = Result.read(folder) if (folder / FILE).exists() else None
        finished = previous if previous and previous.status == "finished" else None
        if may_write := finished is None:
            job.write(folder)
        parts = _build(job)
        provenance.record(job, parts)
        if finished:
            provenance.require_same(finished, job, folder)
            say(f"Already finished in {folder}", "dim")
            return finished
        from evenhand.job.stages import run_stages

        run_stages(job, parts, folder, sweep)
    except Exception as error:
        log.exception("The job failed")
        job.status, job.error = "failed", describe(error)
        say(f"error: {job.error}", "red")
        if may_write:
            job.write(folder)
        return job
    _show(job, folder)
    return job


def _build(job: Result) -> "Parts":
    """Load the libraries only now, and keep their many objects out of every later collection."""
    # joblib shares the cores out through this variable, which polars does not read.
    if threads := os.environ.get("OMP_NUM_THREADS"):
        os.environ.setdefault("POLARS_MAX_THREADS", threads)
    # Huge pages for large tensors, which a big graph allocates anew in every step.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    is_first_job = gc.get_freeze_count() == 0
    gc.disable()
    try:
        from evenhand.job.build import build_parts

        return build_parts(job)
    finally:
        if is_first_job:
            gc.freeze()
        gc.enable()


def _show(job: Result, folder: Path) -> None:
    names = [*job.headline, job.objective["name"]]
    print_metrics({name: job.metrics[name] for name in names}, job.notes)
    for name, facts in job.data.items():
        counts = [
            f"{count:,} dropped ({why})" for why, count in facts.get("dropped", {}).items() if count
        ]
        counts += [f"{facts['truncated']:,} truncated"] if facts.get("truncated") else []
        if remarks := counts + facts.get("remarks", []):
            say(f"{name}: {'; '.join(remarks)}", "dim")
    if job.is_generated():
        say("The data is generated, with a planted bias.", "yellow")
    say(f"Results in {folder}")


@contextmanager
def _logging_to(file: Path) -> Iterator[None]:
    """Send the libraries' messages and warnings to the job's log, not to the console."""
    handler = logging.FileHandler(file, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.getLogger().addHandler(handler)
    log.setLevel(logging.INFO)
    logging.captureWarnings(True)
    try:
        with warnings.catch_warnings(action="default"):
            yield
    finally:
        logging.captureWarnings(False)
        logging.getLogger().removeHandler(handler)
        handler.close()
