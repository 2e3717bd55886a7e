"""python benchmarks/search.py FOLDER [DATA [SEARCHES]]

The front of accuracy and parity that 30 trials find, beside that of 60 random ones. A front's size
is its area: the part of the square of accuracy (from 0.5) and DP gap (up to 1) that it beats.
"""

import sys
from pathlib import Path
from statistics import median

from common import evenhand

from evenhand.result import Result
from evenhand.search.trials import Record

SPACE = [
    "model.lr=tag(log,interval(0.001,0.1))",
    "model.weight_decay=tag(log,interval(0.00001,0.1))",
    "model.dropout=interval(0,0.7)",
    "model.delta=interval(0,0.5)",
    "regularizer.parity.weight=tag(log,interval(0.1,100))",
]
JOB = ["model=fairdrop", "regularizer=parity", "trainer.max_epochs=40", "model.max_ranked_pairs=0"]
JOB += ["export=false", "logger=none", "hydra.sweeper.objectives=[val/accuracy,val/dp_mixed]"]


def area(points):
    total, best = 0, 0.5
    for gap, accuracy in sorted(points):
        total += (1 - gap) * max(accuracy - best, 0)
        best = max(best, accuracy)
    return total / 0.5


def search(folder, data, sampler, trials, seed):
    """The area of the front on validation, and that of the same settings on the test set."""
    settings = {"sampler": sampler, "n_trials": trials, "seed": seed}
    own = [f"hydra.sweeper.{key}={value}" for key, value in settings.items()]
    folder = Path(folder, f"{data}-{sampler}-{seed}")
    where = [f"data={data}", f"seed={seed}", f"hydra.sweep.dir={folder}"]
    evenhand("-m", "hydra/sweeper=search", *own, *JOB, *SPACE, *where)
    front = [Result.read(folder / trial.jobs[0]).metrics for trial in Record.read(folder).best()]
    return [
        area((each[f"{split}/dp_mixed"], each[f"{split}/accuracy"]) for each in front)
        for split in ("val", "test")
    ]


def main(folder, data="cora", searches="5"):
    for sampler, trials in (("gp", 30), ("random", 60)):
        areas = [search(folder, data, sampler, trials, seed) for seed in range(int(searches))]
        for split, each in zip(("validation", "test"), zip(*areas, strict=True), strict=True):
            figures = " ".join(f"{value:.3f}" for value in each)
            print(f"{trials} trials of {sampler}, {split}: median {median(each):.3f} of {figures}")


if __name__ == "__main__":
    main(*sys.argv[1:])
