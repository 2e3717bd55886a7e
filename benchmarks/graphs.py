"""python benchmarks/graphs.py [epoch] [target] [scale]"""

import json
import os
import sys
import tempfile
import time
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
    """The seconds and the validation AUC at every tenth epoch."""

    def on_train_start(self, *_):
        self.start, self.points = time.perf_counter(), []

    def on_validation_end(self, trainer, _):
        self.points.append(
            (time.perf_counter() - self.start, float(trainer.callback_metrics["val/auc"]))
        )


def race(data, regularizer, epochs, seed=0, our_epochs=None):
    """The baseline's points and ours, from the same first weights."""
    torch.manual_seed(seed)
    ours = LinkPredictor(seed=seed, regularizer=regularizer, **DEFAULTS)
    trainer().validate(ours, datamodule=data, verbose=False)
    clocks = Clock(), Clock()
    for module, clock, count in zip(
        (StockGFame(ours, data), ours.train()), clocks, (epochs, our_epochs or epochs), strict=True
    ):
        trainer(max_epochs=count, check_val_every_n_epoch=10, callbacks=[clock]).fit(
            module, datamodule=data
        )
    return [clock.points for clock in clocks]


def epoch():
    graphs = {
        "Cora": (Planetoid(name="Cora"), 60),
        "PubMed": (Planetoid(name="PubMed"), 20),
        "dense features (20,000 x 64)": (Communities(num_nodes=20_000), 20),
    }
    for name, (data, epochs) in graphs.items():
        times = [1000 * points[-1][0] / epochs for points in race(data, {}, epochs)]
        report(f"G-FAME epoch, {name}", *times, "ms")


def target():
    ratios = []
    for seed in range(5):
        theirs, ours = race(Planetoid(name="Cora", seed=seed), ALL, 150, seed, our_epochs=300)
        their_time, best = max(theirs, key=lambda point: point[1])
        our_time = next((time for time, auc in ours if auc >= best), float("inf"))
        report(f"seed {seed}: G-FAME++ epoch", theirs[-1][0] / 0.15, ours[-1][0] / 0.3, "ms")
        report(f"seed {seed}: G-FAME++ to a validation AUC of {best:.3f}", their_time, our_time)
        ratios.append(their_time / our_time)
    print(f"median {median(ratios):.1f}x")


def scale():
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # The job imports EpochTimes.
    for nodes in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            clock = "+trainer.callbacks=[{_target_:graphs.EpochTimes,file:'" + folder + "/times'}]"
            run = [f"data.num_nodes={nodes}", "trainer.max_epochs=4", "logger=none", clock]
            total, peak = evenhand(*run, f"hydra.run.dir={folder}")
            each = median(json.loads(Path(folder, "times").read_text()))
            print(
                f"{nodes:,} nodes: {each:.2f} s an epoch, {total:.0f} s in all, {peak:.2f} GB",
                flush=True,
            )


class EpochTimes(Callback):
    def __init__(self, file):
        self.file, self.times = Path(file), []

    def on_train_epoch_start(self, *_):
        self.start = time.perf_counter()

    def on_train_batch_end(self, *_):
        self.times.append(time.perf_counter() - self.start)
        self.file.write_text(json.dumps(self.times))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["epoch", "target", "scale"]:
        {"epoch": epoch, "target": target, "scale": scale}[part]()
