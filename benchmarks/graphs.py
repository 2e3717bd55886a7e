"""python benchmarks/graphs.py [epoch] [scale] [recommend]"""

import json
import os
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median

import torch
from common import evenhand, report, trainer
from pytorch_lightning import Callback
from stock_graphs import StockGFame

from evenhand.graphs.communities import Communities
from evenhand.graphs.data import Planetoid
from evenhand.graphs.gfame import LinkPredictor
from evenhand.graphs.regularizers import EmbeddingDiversity, ExpertDiversity, LayerDiversity

ALL = {
    "embedding": EmbeddingDiversity(1.0),
    "layer": LayerDiversity(4.0),
    "expert": ExpertDiversity(0.01),
}
DEFAULTS = {"width": 64, "num_experts": 3, "delta": 0.38, "dropout": 0.2, "weight_decay": 0.005}


class Clock(Callback):
    def on_train_start(self, *_):
        self.start = time.perf_counter()

    def on_validation_end(self, *_):
        self.seconds = time.perf_counter() - self.start


def race(data, regularizer, epochs):
    """The milliseconds of the baseline's epoch and of ours, from the same first weights."""
    torch.manual_seed(0)
    ours, times = LinkPredictor(regularizer=regularizer, **DEFAULTS), []
    trainer().validate(ours, datamodule=data, verbose=False)
    for module in (StockGFame(ours, data), ours.train()):
        arguments = {"max_epochs": epochs, "check_val_every_n_epoch": 10}
        trainer(callbacks=[clock := Clock()], **arguments).fit(module, datamodule=data)
        times.append(1000 * clock.seconds / epochs)
    return times


def epoch():
    races = {
        "G-FAME, Cora": (Planetoid(name="Cora"), {}, 30),
        "G-FAME, PubMed": (Planetoid(name="PubMed"), {}, 10),
        "G-FAME, dense features (20,000 x 64)": (Communities(num_nodes=20_000), {}, 30),
        "G-FAME++, Cora": (Planetoid(name="Cora"), ALL, 30),
    }
    for name, arguments in races.items():
        times = zip(*(race(*arguments) for _ in range(3)), strict=True)
        report(f"An epoch of {name}", *map(median, times), "ms")


def scale():
    """Ten epochs, so that the pair features of every fold are made."""
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # The job imports EpochTimes.
    for decoder, nodes in product(("pair_features", "dot"), (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            clock = "+trainer.callbacks=[{_target_:graphs.EpochTimes,file:'" + folder + "/times'}]"
            total, peak = train(decoder, nodes, folder, clock, "trainer.check_val_every_n_epoch=5")
            each = median(json.loads(Path(folder, "times").read_text()))
            figures = f"{each:.2f} s an epoch, {total:.0f} s in all, {peak:.2f} GB"
            print(f"{decoder}, {nodes:,} nodes: {figures}", flush=True)


def recommend():
    for decoder, nodes in product(("pair_features", "dot"), (25_000, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            train(decoder, nodes, folder, "model.max_ranked_pairs=0")
            total, peak = evenhand("recommend", folder, "--output", f"{folder}/top.csv")
            print(f"{decoder}, top 10 of {nodes:,} nodes: {total:.0f} s, {peak:.2f} GB", flush=True)


def train(decoder, nodes, folder, *overrides):
    job = [f"decoder={decoder}", f"data.num_nodes={nodes}", "trainer.max_epochs=10", "logger=none"]
    return evenhand(*job, *overrides, f"hydra.run.dir={folder}")


class EpochTimes(Callback):
    def __init__(self, file):
        self.file, self.times = Path(file), []

    def on_train_epoch_start(self, *_):
        self.start = time.perf_counter()

    def on_train_batch_end(self, *_):
        self.times.append(time.perf_counter() - self.start)
        self.file.write_text(json.dumps(self.times))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["epoch", "scale", "recommend"]:
        {"epoch": epoch, "scale": scale, "recommend": recommend}[part]()
