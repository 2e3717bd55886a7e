"""What every link predictor shares: from node embeddings to thresholds, metrics and the export."""

from dataclasses import asdict, field
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np
import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor

from evenhand.exports import write_manifest
from evenhand.graphs import plots
from evenhand.graphs.data import GraphData
from evenhand.graphs.graph import Pairs
from evenhand.graphs.metrics import GROUPINGS, TOO_FEW, Rates, link_metrics
from evenhand.graphs.postprocess import Postprocess
from evenhand.graphs.predict import EMBEDDINGS
from evenhand.graphs.smoothing import smoothed
from evenhand.graphs.sparse import adjacency, pair_scores
from evenhand.ranges import Natural
from evenhand.task import TaskModule, configurable


@configurable
class LinkModule(TaskModule):
    """Scores a pair by the dot product of its embeddings. Subclasses write `embed`."""

    task = "graphs"
    objective = ("val/fair_accuracy", "max")

    postprocess: Postprocess = field(default_factory=Postprocess)
    hops: Natural = 4

    def embed(self) -> Tensor:
        """[nodes, width], from the training edges alone."""
        raise NotImplementedError

    def build(self, data: GraphData) -> None:
        self.graph, self.split, self.num_nodes = data.graph, data.split, len(data.graph.ids)
        self.pair_columns = data.pair_columns
        self.home = self.trainer.strategy.root_device
        self.train_graph = adjacency(self.split.train, self.num_nodes, self.home)

    def smoothed_features(self) -> Tensor:
        return smoothed(self.graph.features, self.train_graph, self.hops)

    def test_step(self, *_: Any) -> None:
        self.embeddings = self.postprocess.embeddings(self.embed().float().cpu(), self.graph.groups)
        if warning := self.postprocess.warning(self.embeddings.shape[1], self.graph.groups):
            self.warnings.append(warning)
        calibration = self.split.calibration
        scores, groups = self._scores(calibration)
        self.thresholds = self.postprocess.thresholds(scores, calibration.labels.numpy(), groups)
        for name, pairs in (("val", self.split.val), ("test", self.split.test)):
            margins = torch.from_numpy(self.thresholds.margins(*self._scores(pairs)))
            outcomes = pairs.labels, self.graph.groups[pairs.ends]
            for metric, value in link_metrics(margins, *outcomes).items():
                self.record(f"{name}/{metric}", value, TOO_FEW)
        self.rates = {
            grouping: Rates.of(grouping, margins > 0, *outcomes) for grouping in GROUPINGS
        }
        self.details["test_support"] = {name: rates.support() for name, rates in self.rates.items()}
        self.details["thresholds"] = asdict(self.thresholds)

    def headline(self) -> list[str]:
        return ["test/accuracy", "test/auc", "test/dp_mixed", "test/eo_mixed"]

    def tradeoff(self) -> dict[str, str]:
        return {"utility": "test/accuracy", "fairness": "test/eo_mixed", "direction": "min"}

    def figures(self) -> dict[str, Figure]:
        names = self.graph.group_names
        return {"rates": plots.rates_by_group(self.rates["mixed"], self.rates["group"], names)}

    def export_names(self, data: GraphData) -> list[str]:
        return ["model", EMBEDDINGS]

    def export(self, folder: Path) -> None:
        table = pl.DataFrame({"id": self.graph.ids, "embedding": self.embeddings.numpy()})
        table.write_parquet(folder / EMBEDDINGS, compression="uncompressed")
        (folder / "model").mkdir()
        copyfile(folder / EMBEDDINGS, folder / "model" / EMBEDDINGS)
        np.save(folder / "model" / "groups.npy", self.graph.groups.numpy())
        settings = {"thresholds": asdict(self.thresholds), "columns": asdict(self.pair_columns)}
        write_manifest(folder / "model", "graphs", **settings)

    def _scores(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        return pair_scores(self.embeddings, pairs.ends).numpy(), self.graph.groups[
            pairs.ends
        ].numpy()


class Smoothing(LinkModule):
    """The cosine of smoothed features. Its one training step has nothing to fit."""

    def embed(self) -> Tensor:
        return self.smoothed_features()

    def training_step(self, *_: Any) -> None:
        self.trainer.should_stop = True

    def configure_optimizers(self) -> None:
        return None
