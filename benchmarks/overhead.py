"""python benchmarks/overhead.py: what the framework costs beyond the methods' own work."""

import random
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from common import evenhand

from evenhand.result import Result


def sweep(folder, jobs, logger):
    seeds = f"seed=range({jobs})"
    small = ["model=gcn", "data.num_nodes=200", "trainer.max_epochs=10", f"logger={logger}"]
    total, peak = evenhand("-m", *small, seeds, f"hydra.sweep.dir={folder}")
    work = sum(
        sum(Result.read(file.parent).seconds.values()) for file in folder.glob("*/result.json")
    )
    return total - work, peak


def many_runs(model, folder, count=1000, seeds=10):
    for index in range(count):
        config = model.config | {
            "seed": index % seeds,
            "model": model.config["model"] | {"lr": index // seeds},
        }
        metrics = {name: random.random() for name in model.metrics}
        replace(model, config=config, metrics=metrics).write(folder / str(index))


if __name__ == "__main__":
    print(f"--help: {median(evenhand('--help')[0] for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for logger in ("none", "wandb"):
            (few, low), (many, high) = (sweep(scratch / f"{logger}{n}", n, logger) for n in (5, 50))
            print(
                f"logger={logger}: {(many - few) / 45:.2f} s a job; "
                f"{low:.2f} GB for 5 jobs, {high:.2f} GB for 50"
            )
        many_runs(Result.read(next(scratch.glob("none5/gcn*"))), scratch / "runs")
        runs = ["compare", str(scratch / "runs")]
        print(f"compare, 1,000 runs: {evenhand(*runs)[0]:.2f} s")
        print(f"with all files: {evenhand(*runs, '--output', str(scratch / 'report'))[0]:.2f} s")
        model = Result.read(scratch / "runs/0")
        for count in (1000, 5000):
            many_runs(model, scratch / str(count), count, seeds=1)
            took = evenhand("compare", str(scratch / str(count)))[0]
            print(f"compare, {count:,} distinct settings: {took:.2f} s")
