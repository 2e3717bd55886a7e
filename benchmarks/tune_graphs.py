"""python benchmarks/tune_graphs.py FILE [PROCESSES]: the search behind the graph models' defaults.

Each model gets the same number of random settings, and its best few are then run on more seeds.
Only validation pairs are scored. FILE keeps each run's figures, so that the search can resume.
"""

import functools
import json
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl
import torch
from common import trainer
from pytorch_lightning import Callback

from evenhand.graphs import published
from evenhand.graphs.data import Planetoid
from evenhand.graphs.gcn import GCN
from evenhand.graphs.gfame import FairDropGCN, LinkPredictor
from evenhand.graphs.regularizers import EmbeddingDiversity, ExpertDiversity, LayerDiversity

TRIALS, FINALISTS, SEEDS, EPOCHS = 24, 4, (10, 11, 12), 200
GRAPHS = {
    "cora": functools.partial(Planetoid, name="Cora"),
    "citeseer": functools.partial(Planetoid, name="CiteSeer"),
    "nba": published.NBA,
    "german": published.German,
    "facebook": published.Facebook,
    "lastfm": published.LastFM,
}
SHARED = {
    "feature_scale": [None, 0.25, 1.0, 4.0],
    "width": [64, 128],
    "activation": ["none", "relu"],
    "dropout": [0.0, 0.2, 0.5],
    "lr": [0.002, 0.005, 0.01],
    "weight_decay": [0.0, 0.0001, 0.001, 0.005],
}
FAIR = SHARED | {"delta": [0.16, 0.25, 0.38]}  # The range that the papers use.
EXPERTS = FAIR | {"num_experts": [2, 3]}
MODELS = {
    "gcn": (GCN, SHARED),
    "fairdrop": (FairDropGCN, FAIR),
    "gfame": (LinkPredictor, EXPERTS),
    "gfame_pp": (LinkPredictor, EXPERTS | {"embedding": [0.3, 1.0], "layer": [0.25, 1.0, 4.0]}),
}


class BestValidation(Callback):
    """The figures of the validation whose weights a job would keep."""

    def on_train_start(self, *_):
        self.metrics = {"val/auc": 0}

    def on_validation_end(self, _, model):
        if model.metrics["val/auc"] > self.metrics["val/auc"]:
            self.metrics = dict(model.metrics)


def score(run):
    torch.set_num_threads(1)
    torch.manual_seed(run["seed"])
    settings, best = json.loads(run["settings"]), BestValidation()
    if "layer" in settings:
        settings["regularizer"] = {
            "embedding": EmbeddingDiversity(settings.pop("embedding")),
            "layer": LayerDiversity(settings.pop("layer")),
            "expert": ExpertDiversity(0.01),
        }
    model = MODELS[run["model"]][0](seed=run["seed"], **settings)
    trainer(max_epochs=EPOCHS, check_val_every_n_epoch=10, callbacks=[best]).fit(
        model, datamodule=loaded(run["graph"], run["seed"])
    )
    return run | best.metrics


@functools.cache
def loaded(graph, seed):
    return GRAPHS[graph](seed=seed)


def ranked(candidates, seeds, file, pool):
    """The (model, settings) pairs, best first: by AUC and fair accuracy, over graphs and seeds."""
    runs = pl.DataFrame(
        {"model": model, "settings": settings, "graph": graph, "seed": seed}
        for model, settings in candidates
        for graph in GRAPHS
        for seed in seeds
    )
    left = runs.join(pl.read_ndjson(file), runs.columns, "anti") if file.exists() else runs
    for result in pool.map(score, left.to_dicts()):
        with file.open("a") as stream:
            print(json.dumps(result), file=stream)
    results = pl.read_ndjson(file).join(runs, runs.columns)
    means = results.group_by("model", "settings").agg(pl.col("^val/.*$").mean())
    return means.sort(pl.col("val/auc") + pl.col("val/fair_accuracy"), descending=True)


def main(file, processes=2):
    draw = random.Random(0).choice
    trials = [
        (model, json.dumps({name: draw(values) for name, values in space.items()}))
        for _ in range(TRIALS)
        for model, (_, space) in MODELS.items()
    ]
    with ProcessPoolExecutor(int(processes), get_context("spawn")) as pool:
        first = ranked(dict.fromkeys(trials), SEEDS[:1], Path(file), pool)
        finalists = first.group_by("model").head(FINALISTS).select("model", "settings").rows()
        final = ranked(finalists, SEEDS, Path(file), pool).sort("model", maintain_order=True)
    for row in final.select("model", "val/auc", "val/fair_accuracy", "settings").rows():
        print("{} AUC {:.3f}, fair accuracy {:.3f}: {}".format(*row))


if __name__ == "__main__":
    main(*sys.argv[1:])
