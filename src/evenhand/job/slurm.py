"""hydra/launcher=slurm: Hydra's submitit launcher, which also reports and outlasts its jobs."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from shutil import which
from typing import Any

import submitit
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import SlurmLauncher
from submitit.core.utils import FailedJobError, UncompletedJobError

from evenhand.console import say
from evenhand.errors import InputError, JobFailed, counted

QUEUE_SECONDS = 30  # Between questions to the controller, which a whole cluster shares.


class Slurm(SlurmLauncher):
    """Hydra's own prints nothing, and gives up on all jobs when SLURM kills one."""

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        jobs = self._submit(job_overrides, initial_job_idx)
        array = jobs[0].job_id.partition("_")[0]
        say(f"Submitted {counted(len(jobs), 'job')} to SLURM. The logs, by job id:", "bold")
        for job, overrides in zip(jobs, job_overrides, strict=True):
            say(f"{job.job_id}  {' '.join(overrides)}  {job.paths.stderr}")
        try:
            _wait(jobs, array)
        except BaseException:
            say(f"The jobs go on. To end them: scancel {array}", "yellow")
            raise
        return [_outcome(job) for job in jobs]

    def _submit(self, job_overrides: Sequence[Sequence[str]], first: int) -> list[submitit.Job]:
        """Each job's first task. On several machines, that one has the results."""
        if not which("sbatch"):
            raise InputError("hydra/launcher=slurm needs SLURM, and there is no sbatch command")
        settings, state = dict(self.params), Singleton.get_state()
        executor = submitit.AutoExecutor(
            settings.pop("submitit_folder"),
            cluster="slurm",
            slurm_max_num_timeout=settings.pop("max_num_timeout"),
        )
        general = {field.name for field in fields(BaseQueueConf)}
        executor.update_parameters(
            **{key if key in general else f"slurm_{key}": value for key, value in settings.items()}
        )
        calls: list[Any] = [
            (list(overrides), "hydra.sweep.dir", number, str(number), state)
            for number, overrides in enumerate(job_overrides, first)
        ]
        try:
            return [job.task(0) for job in executor.map_array(self, *zip(*calls, strict=True))]
        except FailedJobError as error:
            raise InputError(f"SLURM refused the jobs: {' '.join(str(error).split())}") from None


def _wait(jobs: list[submitit.Job], array: str) -> None:
    """Until each has a result or has left the queue. A requeued job stays in the queue."""
    asked = time.monotonic()
    while not all(job.paths.result_pickle.exists() for job in jobs):
        time.sleep(1)
        if time.monotonic() > asked + QUEUE_SECONDS:
            if _has_left_the_queue(array):
                return
            asked = time.monotonic()


def _has_left_the_queue(array: str) -> bool:
    """submitit asks sacct, which not every cluster has, and which calls a requeued job ended."""
    answer = subprocess.run(["squeue", "--noheader", "--jobs", array], capture_output=True)
    # Any other error is of a controller that is busy or restarting.
    return b"Invalid job id" in answer.stderr if answer.returncode else not answer.stdout.strip()


def _outcome(job: submitit.Job) -> JobReturn:
    with suppress(FileNotFoundError):  # Listing a folder refreshes a network file system's cache.
        list(Path(job.paths.folder).iterdir())
    with suppress(FailedJobError, UncompletedJobError):
        if job.paths.result_pickle.exists():
            return job.result()
    cause = f"SLURM job {job.job_id} ended without a result; see {job.paths.stderr}"
    say(f"error: {cause}", "red")
    return JobReturn(overrides=[], status=JobStatus.FAILED, _return_value=JobFailed(cause))
