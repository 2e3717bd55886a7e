"""python benchmarks/overhead.py: what the framework costs beyond the methods' own work."""

import random
import subprocess
import sys
import tempfile
import time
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


def first_job(folder):
    """The seconds until the first of 200 jobs has written its settings."""
    grid = ["model=gcn,fairdrop,gfame,gfame_pp", "model.lr=0.002,0.005", "seed=range(25)"]
    command = [sys.executable, "-m", "evenhand", "-m", *grid, f"hydra.sweep.dir={folder}"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not any(folder.glob("*/result.json")) and process.poll() is None:
            time.sleep(0.02)
        took = time.perf_counter() - start
        process.terminate()
    return took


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
        starts = [first_job(scratch / f"first{attempt}") for attempt in range(3)]
        print(f"the first of 200 jobs starts after {median(starts):.1f} s")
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
