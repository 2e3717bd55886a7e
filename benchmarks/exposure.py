"""python benchmarks/exposure.py FIGURE: what an even exposure costs in recall, on LastFM."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import evenhand
from matplotlib.figure import Figure

from evenhand.result import Result

LIMITS, SEEDS = (0.0, 0.005), range(5)
METRICS = ("top10/exposure_gap", "top10/recall")


def measure(seed, folder):
    """The two figures, in percent, for each limit and then with no re-ranking."""
    plain, sweep = folder / "plain", folder / "reranked"
    job = ["experiment=accurate_links", "data=lastfm", f"seed={seed}", "logger=none"]
    evenhand(*job, f"hydra.run.dir={plain}")
    limits = "postprocess.max_exposure_gap=" + ",".join(map(str, LIMITS))
    evenhand("evaluate", str(plain), "-m", "postprocess=rerank", limits, f"hydra.sweep.dir={sweep}")
    runs = [Result.read(file.parent) for file in sweep.glob("*/result.json")]
    runs.sort(key=lambda run: run.config["postprocess"]["max_exposure_gap"])
    return [[100 * run.metrics[name] for name in METRICS] for run in [*runs, Result.read(plain)]]


def main(file):
    with tempfile.TemporaryDirectory() as folder:
        figures = np.array([measure(seed, Path(folder, str(seed))) for seed in SEEDS])
    figure = Figure((5.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for of_seed in figures:
        axes.plot(*of_seed.T, color="0.8", linewidth=1)
    axes.plot(*figures.mean(0).T, "o-")
    names = [*(f"limit {limit:g}" for limit in LIMITS), "no re-ranking"]
    for name, mean, spread in zip(names, figures.mean(0), figures.std(0, ddof=1), strict=True):
        axes.annotate(name, mean, (0, 7), textcoords="offset points", ha="center")
        print(
            f"{name}: gap {mean[0]:.1f} ± {spread[0]:.1f}, recall {mean[1]:.1f} ± {spread[1]:.1f}"
        )
    axes.set(xlabel="exposure gap (points)", ylabel="recall of the top 10 (%)")
    axes.margins(0.12)
    figure.savefig(file, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
