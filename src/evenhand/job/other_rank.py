"""python -m evenhand.job.other_rank FOLDER: a further process of the DDP job in that folder."""

import sys
from pathlib import Path

from evenhand.job.build import build_parts
from evenhand.job.folder import JobFolder
from evenhand.job.stages import fit_and_test
from evenhand.job.training import Training
from evenhand.result import Result

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    job = Result.read(folder)
    fit_and_test(job, Training(build_parts(job), JobFolder(folder, job).checkpoints))
