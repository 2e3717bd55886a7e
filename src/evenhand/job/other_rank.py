"""python -m evenhand.job.other_rank FOLDER: a further process of the DDP job in that folder."""

import os
import signal
import sys
from pathlib import Path

from evenhand.stopping import end_with_parent


def main(folder: Path) -> None:
    # SLURM signals all of a job's processes, and what follows is for rank 0 to decide.
    for number in (signal.SIGTERM, signal.SIGUSR2) if os.name == "posix" else ():
        signal.signal(number, signal.SIG_IGN)
    end_with_parent(os.getppid())
    from evenhand.job.build import build_parts
    from evenhand.job.folder import JobFolder
    from evenhand.job.ranks import READY
    from evenhand.job.stages import fit_and_test
    from evenhand.job.training import Training
    from evenhand.result import Result

    job = Result.read(folder)
    parts = build_parts(job)
    parts.data.setup("test" if job.evaluates else "fit")
    print(READY, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Nobody reads the pipe from here on.
    fit_and_test(job, Training(parts, JobFolder(folder, job).checkpoints))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
