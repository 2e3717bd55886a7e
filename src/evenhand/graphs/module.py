"""What every link predictor shares: from node embeddings to thresholds, metrics and the export."""

from collections.abc import Iterable
from dataclasses import asdict, field
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np
import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.exports import write_manifest
from evenhand.graphs import plots
from evenhand.graphs.calibration import Calibration, labelled_pairs
from evenhand.graphs.data import GraphData
from evenhand.graphs.graph import groups_of
from evenhand.graphs.metrics import link_metrics
from evenhand.graphs.postprocess import Postprocess
from evenhand.graphs.predict import EMBEDDINGS
from evenhand.graphs.rates import GROUPINGS, TOO_FEW, Rates
from evenhand.graphs.smoothing import smoothed
from evenhand.loading import each_batch, running_loaders
from evenhand.ranges import Count, Natural
from evenhand.specs import to_spec
from evenhand.task import TaskModule, configurable
from evenhand.weights import WEIGHTS, load_weights, save_weights

SIZES = ("num_nodes", "num_features", "num_groups")


@configurable
class LinkModule(TaskModule):
    """Scores a pair by the dot product of its ends' embeddings. Subclasses write `embed`.

    A batch is a PyG `Data`, as `GraphData` describes it. Extra metrics are updated with
    `(probabilities, labels)`, both [pairs], and with `groups`, [2, pairs], if they take it.

    Args:
        postprocess: Fitted on the validation pairs, between training and testing.
        hops: How far features are smoothed, in the models that smooth them.
        num_nodes, num_features, num_groups: By default those of the first batch. With no
            features, each node of that graph has weights of its own.
    """

    task = "graphs"
    objective = ("val/fair_accuracy", "max")

    postprocess: Postprocess = field(default_factory=Postprocess)
    hops: Natural = 4
    num_nodes: Count | None = None
    num_features: Natural | None = None
    num_groups: Natural | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.link_metrics, self.calibration = link_metrics(), Calibration()

    def after_training(self) -> list[str]:
        return ["postprocess"]

    def embed(self, graph: Data) -> Tensor:
        """[nodes, width], from `graph.x` and `graph.edge_index`. In eval mode it is not random."""
        raise NotImplementedError

    def forward(self, graph: Data) -> Tensor:
        """The score of each pair in `edge_label_index`, less its threshold: above 0 is a link."""
        return self._margins(self._embeddings(graph), graph)

    def predict_step(self, batch: Data, batch_idx: int, dataloader_idx: int = 0) -> Tensor:
        return self(batch)

    def build(self, data: Any) -> None:
        if missing := [name for name in SIZES if getattr(self, name) is None]:
            graph = next(each_batch(running_loaders(self.trainer)))
            self.postprocess.check(groups_of(graph))
            sizes = _sizes(graph)
            self.remember(**{name: sizes[name] for name in missing})

    def require_fit(self, graph: Data) -> None:
        """Refuse a graph that the weights were not made for."""
        features = 0 if graph.x is None else graph.x.shape[1]
        if features != self.num_features:
            raise InputError(
                f"the graph has {features} features, and the model {self.num_features}"
            )
        if not features and graph.num_nodes != self.num_nodes:
            raise InputError("with no features, the model knows only the nodes that it trained on")

    @torch.no_grad()
    def calibrate(self, batches: Iterable[Data]) -> None:
        """Fit the post-processing on validation batches."""
        batches, was_training = [batch.to(self.device) for batch in batches], self.training
        self.eval()
        embeddings = [self.embed(batch) for batch in batches]
        self.calibration = Calibration.fit(self.postprocess, embeddings, batches)
        self.train(was_training)

    def on_train_batch_start(self, batch: Data, batch_idx: int) -> None:
        self.calibration.postprocess = None  # The weights are about to change.

    def on_train_end(self) -> None:
        self._calibrate_if_due()

    def on_validation_start(self) -> None:
        if not self.is_fitting():
            self._calibrate_if_due()
        self._reset_metrics()

    def on_test_start(self) -> None:
        self._calibrate_if_due()
        self._reset_metrics()
        self.test_outcomes: list[tuple[Tensor, Tensor, Tensor]] = []

    def on_predict_start(self) -> None:
        self._calibrate_if_due()

    def validation_step(self, batch: Data, batch_idx: int) -> None:
        if not self.is_fitting():
            self._update_metrics(self(batch), batch)
            return
        # The curves, and so the choice of weights, do not depend on the post-processing.
        z = self.embed(batch)
        self.calibration = Calibration.fit(Postprocess(), [z], [batch])
        if batch_idx:  # It has not seen all the pairs.
            self.calibration.postprocess = None
        self._update_metrics(self._margins(self.calibration.embeddings(z), batch), batch)

    def test_step(self, batch: Data, batch_idx: int) -> None:
        z = self._embeddings(batch)
        self.test_outcomes.append(self._update_metrics(self._margins(z, batch), batch))
        self.embeddings = z.cpu()
        warning = self.postprocess.warning(z.shape[1], groups_of(batch))
        self.warnings = [warning] if warning else []

    def on_validation_epoch_end(self) -> None:
        self._record_metrics("val")

    def on_test_epoch_end(self) -> None:
        self._record_metrics("test")
        outcomes, self.test_outcomes = zip(*self.test_outcomes, strict=True), []
        margins, labels, groups = (torch.cat(parts, -1) for parts in outcomes)
        self.rates = {name: Rates.of(name, margins > 0, labels, groups) for name in GROUPINGS}
        self.details["test_support"] = {name: rates.support() for name, rates in self.rates.items()}
        self.details["thresholds"] = asdict(self.calibration.thresholds)

    def get_extra_state(self) -> dict[str, Any]:
        return self.calibration.to_state()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.calibration = Calibration.from_state(state)

    def headline(self) -> list[str]:
        return ["test/accuracy", "test/auc", "test/dp_mixed", "test/eo_mixed"]

    def tradeoff(self) -> dict[str, str]:
        return {"utility": "test/accuracy", "fairness": "test/eo_mixed", "direction": "min"}

    def figures(self) -> dict[str, Figure]:
        data, numbers = self.datamodule(), range(len(self.rates["group"].counts))
        names = data.graph.group_names if isinstance(data, GraphData) else list(map(str, numbers))
        return {"rates": plots.rates_by_group(self.rates["mixed"], self.rates["group"], names)}

    def export_names(self, data: GraphData) -> list[str]:
        return ["model", EMBEDDINGS]

    def export(self, folder: Path) -> None:
        data, model = self.datamodule(), folder / "model"
        model.mkdir(parents=True)
        table = pl.DataFrame({"id": data.graph.ids, "embedding": self.embeddings.numpy()})
        table.write_parquet(folder / EMBEDDINGS, compression="uncompressed")
        copyfile(folder / EMBEDDINGS, model / EMBEDDINGS)
        np.save(model / "groups.npy", data.graph.groups.numpy())
        save_weights(self, model / WEIGHTS)
        write_manifest(
            model,
            "graphs",
            thresholds=asdict(self.calibration.thresholds),
            columns=asdict(data.pair_columns),
            sizes={name: getattr(self, name) for name in SIZES},
        )

    def load_export(self, folder: Path, manifest: dict[str, Any]) -> None:
        if "sizes" not in manifest:
            raise InputError(
                f"{folder} has embeddings but no weights, as version 0.1.0 wrote it. It can still "
                "predict; to evaluate it, first train it again with `evenhand repeat`"
            )
        self.remember(**manifest["sizes"])
        self.build_once(None)
        load_weights(self, folder / WEIGHTS)

    def _calibrate_if_due(self) -> None:
        if self.calibration.postprocess == to_spec(self.postprocess):
            return
        data = self.datamodule()
        loaders = self.trainer.val_dataloaders
        if isinstance(data, GraphData):
            loaders = data.val_dataloader()
        if loaders is not None:
            with self.trainer.precision_plugin.forward_context():
                self.calibrate(each_batch(loaders))
        elif type(self.postprocess) is not Postprocess and not self.is_fitting():
            raise InputError("the post-processing needs validation pairs; call trainer.validate")

    def _embeddings(self, graph: Data) -> Tensor:
        if not self.closed_form:
            self.require_fit(graph)
        return self.calibration.embeddings(self.embed(graph))

    def _margins(self, z: Tensor, graph: Data) -> Tensor:
        if "edge_label_index" not in graph:
            raise InputError("the graph has no pairs to score in edge_label_index; see `embed`")
        return self.calibration.margins(z, graph.edge_label_index, groups_of(graph))

    def _update_metrics(self, margins: Tensor, batch: Data) -> tuple[Tensor, Tensor, Tensor]:
        ends, labels = labelled_pairs(batch)
        groups = groups_of(batch)[ends]
        self.link_metrics.update(margins, labels, groups)
        self.user_metrics.update(margins.sigmoid(), labels.long(), groups=groups)
        return margins, labels, groups

    def _reset_metrics(self) -> None:
        self.link_metrics.reset()
        self.user_metrics.reset()

    def _record_metrics(self, split: str) -> None:
        self.record_all(split, self.link_metrics, TOO_FEW)
        self.record_all(split, self.user_metrics)


class Smoothing(LinkModule):
    """The cosine of features that are summed over `hops` hops. It has no weights to train."""

    closed_form = True

    def embed(self, graph: Data) -> Tensor:
        return smoothed(graph, self.hops, self.dtype)  # type: ignore[arg-type]

    def training_step(self, batch: Data, batch_idx: int) -> None:
        self.trainer.should_stop = True

    def configure_optimizers(self) -> None:
        return None


def _sizes(graph: Data) -> dict[str, int]:
    return {
        "num_nodes": graph.num_nodes,
        "num_features": 0 if graph.x is None else graph.x.shape[1],
        "num_groups": max(int(groups_of(graph).max()) + 1, 0),
    }
