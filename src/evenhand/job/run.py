"""The functions that Hydra calls for each job: they own the folder, the status and the log."""

import gc
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from evenhand.console import say
from evenhand.errors import JobFailed, describe, listing
from evenhand.exports import read_manifest
from evenhand.files.outputs import OutputFolder
from evenhand.job import provenance
from evenhand.job.build import build_parts
from evenhand.job.nodes import cluster_of
from evenhand.job.overrides import used_overrides
from evenhand.job.settings import describe_job
from evenhand.job.stages import run_stages
from evenhand.job.summary import show, show_warnings
from evenhand.job.sweep import Sweep
from evenhand.result import FILE, LOCK, Result
from evenhand.stopping import raise_if_stopped

LOG = "job.log"
log = logging.getLogger("evenhand")


def run_job(config: DictConfig) -> float | None:
    """Run the job, or reuse its finished result. Returns the objective, for Hydra's sweepers."""
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    sweep = Path(hydra.runtime.cwd, hydra.sweep.dir) if hydra.mode == RunMode.MULTIRUN else None
    job = describe_job(config, hydra)  # type: ignore[arg-type]
    if _assists_another_node(job, folder):
        if hydra.runtime.choices["hydra/launcher"] == "basic":
            raise SystemExit(0)  # That was the whole sweep.
        return None
    used = used_overrides(job)
    say(" ".join(["evenhand", *["evaluate"] * bool(job.evaluates), *used]), "bold")
    if unused := [override for override in job.overrides if override not in used]:
        say(f"Not used by this job: {' '.join(unused)}", "dim")
    with FileLock(folder / LOCK):
        result = _settle(job, folder, sweep)
    raise_if_stopped()
    gc.collect()  # A trainer and its model refer to each other, and the next job needs the memory.
    gc.freeze()  # What is left is the libraries, which would make each collection slow.
    if result.status != "finished":
        # Hydra carries a sweep past an exception; alone, it would only repeat the error.
        raise JobFailed(result.error) if sweep else SystemExit(1)
    return result.objective_value()


def fetch_job(config: DictConfig) -> None:
    job = describe_job(config, HydraConfig.get())  # type: ignore[arg-type]
    parts = build_parts(job)
    names = [*parts.data.inputs(), *parts.model.inputs()]
    say(f"{' '.join(used_overrides(job)) or 'defaults'}: ready ({', '.join(names) or 'no files'})")


def _assists_another_node(job: Result, folder: Path) -> bool:
    """On any machine of several but the first, work for that one until its command ends."""
    count = job.config["trainer"].get("num_nodes", 1)
    if not isinstance(count, int) or count <= 1 or cluster_of(count).node == 0:
        return False
    cluster_of(count).assist()
    with suppress(OSError):
        folder.rmdir()  # Hydra has made one, which need not be the first machine's.
    return True


def _settle(job: Result, folder: Path, sweep: Path | None) -> Result:
    """The finished result, old or new, or the job with the cause of its failure."""
    try:
        previous = _previous_result(folder)
        if previous and previous.status == "finished":
            return _reuse(previous, job, folder)
    except Exception as error:  # The folder is not this job's to write to.
        _fail(job, error)
        if sweep:
            Sweep(sweep).note_refusal(job, folder)
        return job
    job.write(folder)
    with _logging_to(folder / LOG):
        try:
            parts = build_parts(job)
            provenance.record(job, parts)
            run_stages(job, parts, folder, sweep)
        except Exception as error:
            raise_if_stopped()
            log.exception("The job failed")
            _fail(job, error)
            job.write(folder)
            return job
    show(job, folder)
    return job


def _previous_result(folder: Path) -> Result | None:
    if (folder / FILE).exists():
        return Result.read(folder)
    OutputFolder(folder, "job").require_free([FILE, LOG])
    return None


def _reuse(finished: Result, job: Result, folder: Path) -> Result:
    with warnings.catch_warnings(action="ignore"):
        provenance.record(job, build_parts(job))
    provenance.require_same(finished, job, folder)
    if (folder / "model").exists() and "model" in finished.files:
        read_manifest(folder / "model")
    say(f"Already finished in {folder}", "dim")
    if lost := [name for name in finished.files if not (folder / name).exists()]:
        say(f"It no longer has {listing(lost)}; delete the folder to run the job again.", "yellow")
    show_warnings(finished)
    return finished


def _fail(job: Result, error: Exception) -> None:
    job.status, job.error = "failed", describe(error)
    say(f"error: {job.error}", "red")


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
