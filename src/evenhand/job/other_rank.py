"""python -m evenhand.job.other_rank FOLDER: a further process of the DDP job in that folder."""

import os
import signal
import sys
from pathlib import Path

from evenhand.stopping import end_with_parent
lazy from evenhand.job.build import build_parts
lazy from evenhand.job.folder import JobFolder
lazy from evenhand.job.ranks import READY
lazy from evenhand.job.stages import fit_and_test
lazy from evenhand.job.training import Training
lazy from evenhand.result import Result


def main(folder: Path) -> None:
    # SLURM signals all of a job's processes, and what follows is for rank 0 to decide.
    # The imports are lazy so that this comes before they take their seconds.
    for number in (signal.SIGTERM, signal.SIGUSR2) if os.name == "posix" else ():
        signal.signal(number, signal.SIG_IGN)
    end_with_parent(os.getppid())
    job = Result.read(folder)
    parts = build_parts(job)
    parts.data.setup("test" if job.evaluates else "fit")
    print(READY, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nobody reads the pipe from here on.
    fit_and_test(job, Training(parts, JobFolder(folder, job).checkpoints))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
