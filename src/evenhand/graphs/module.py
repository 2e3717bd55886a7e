"""What every link predictor shares: its metrics, its figures and its export."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.exports import write_manifest
from evenhand.graphs import export, plots, pyg_mend  # noqa: F401
from evenhand.graphs.calibrated import SIZES, CalibratedModule
from evenhand.graphs.calibration import Calibration, Embedded, labelled_edges, labelled_pairs
from evenhand.graphs.data import GraphData
from evenhand.graphs.decoders import Dot
from evenhand.graphs.file_names import EMBEDDINGS, SPLIT
from evenhand.graphs.graph import groups_of
from evenhand.graphs.metrics import link_metrics, why_undefined
from evenhand.graphs.postprocess import Postprocess, Rerank
from evenhand.graphs.probe import attribute_probe
from evenhand.graphs.ranking import report
from evenhand.graphs.rates import GROUPINGS, Rates
from evenhand.graphs.smoothing import smoothed
from evenhand.specs import TARGET, to_spec
from evenhand.task import configurable
from evenhand.weights import WEIGHTS, load_weights, save_weights

NOT_FOR_SCORING = ("regularizer", "extra_metrics", "postprocess")


@configurable
class LinkModule(CalibratedModule):
    """A link predictor. Subclasses write `embed`.

    A batch is a PyG `Data`, as `GraphData` describes it. Extra metrics are updated with
    `(probabilities, labels)`, both [pairs], and with `groups`, [2, pairs], if they take it.
    """

    task = "graphs"
    objective = ("val/fair_accuracy", "max")
    has_embeddings: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.link_metrics = link_metrics()
        self.outcomes: list[tuple[Data, Tensor]] = []  # Each batch so far, and its margins.

    @property
    def reranks(self) -> bool:
        return isinstance(self.postprocess, Rerank)

    def after_training(self) -> list[str]:
        return ["postprocess", "model.max_ranked_pairs"]

    def on_validation_start(self) -> None:
        if not self.is_fitting():
            self._calibrate_if_due()
        self._reset_metrics()

    def on_test_start(self) -> None:
        self._calibrate_if_due()
        self._reset_metrics()

    def validation_step(self, batch: Data, batch_idx: int) -> None:
        if not self.is_fitting():
            margins = self._margins(self._embeddings(batch), batch, is_fitted=True)
            self._update_metrics(margins, batch)
            return
        # The curves, and so the choice of weights, do not depend on the post-processing.
        z = self.embed(batch)
        self.calibration = Calibration.fit(Postprocess(), self.decoder, [Embedded(batch, z)])
        if batch_idx:  # It has not seen all the pairs.
            self.calibration.postprocess = None
        self._update_metrics(self._margins(self.calibration.embeddings(z), batch), batch)

    def test_step(self, batch: Data, batch_idx: int) -> None:
        z = self._embeddings(batch)
        self._update_metrics(self._margins(z, batch), batch)
        self.embeddings, self.warnings = z.cpu(), self.warnings_for(z, batch)

    def warnings_for(self, z: Tensor, graph: Data) -> list[str]:
        """Why the figures on this graph mean less than they seem to."""
        warning = self.postprocess.warning(z.shape[1], groups_of(graph))
        warnings = [warning] if warning else []
        if self.calibration.eraser and not isinstance(self.decoder, Dot):
            warnings.append("postprocess=neutralize changes the embeddings, not the pair features")
        return warnings

    def on_validation_epoch_end(self) -> None:
        self._record_metrics("val")
        self.outcomes.clear()

    def on_test_epoch_end(self) -> None:
        margins, labels, groups = self._record_metrics("test")
        self.rates = {name: Rates.of(name, margins > 0, labels, groups) for name in GROUPINGS}
        self.details["test_support"] = {name: rates.support() for name, rates in self.rates.items()}
        self.details["thresholds"] = asdict(self.calibration.thresholds)
        for figure in self._whole_graph_figures([batch for batch, *_ in self.outcomes]):
            self.record(*figure)
        self.outcomes.clear()

    def headline(self) -> list[str]:
        names = ["test/accuracy", "test/auc", "test/dp_mixed", "test/eo_mixed"]
        ranking = ["test/hits_at_100"]
        if self.reranks:
            ranking += ["test/precision_at_1000", "test/ndkl_at_1000"]
            ranking += ["top10/recall", "top10/exposure_gap"]
        return names + [name for name in ranking if self.metrics.get(name) is not None]

    def tradeoff(self) -> dict[str, str]:
        if self.reranks:
            return {"utility": "top10/recall", "fairness": "top10/exposure_gap", "direction": "min"}
        return {"utility": "test/accuracy", "fairness": "test/eo_mixed", "direction": "min"}

    def figures(self) -> dict[str, Figure]:
        data, numbers = self.datamodule(), range(len(self.rates["group"].counts))
        names = data.graph.group_names if isinstance(data, GraphData) else list(map(str, numbers))
        return {"rates": plots.rates_by_group(self.rates["mixed"], self.rates["group"], names)}

    def export_names(self, data: GraphData) -> list[str]:
        return ["model", SPLIT, *([EMBEDDINGS] if self.has_embeddings else [])]

    def export(self, folder: Path) -> None:
        data, model = self.datamodule(), folder / "model"
        model.mkdir(parents=True)
        export.write_embeddings(folder, data.graph.ids, self.embeddings)
        export.write_split(folder / SPLIT, data)
        save_weights(self, model / WEIGHTS)
        settings = {k: value for k, value in self.hparams.items() if k not in NOT_FOR_SCORING}
        write_manifest(
            model,
            "graphs",
            **export.write_graph(model, data),
            **export.write_calibration(model, self.calibration),
            sizes={name: getattr(self, name) for name in SIZES},
            is_dot_product=type(self.decoder) is Dot,
            model={TARGET: to_spec(type(self))[TARGET], **settings},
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

    def _whole_graph_figures(self, batches: list[Data]) -> report.Figures:
        graph = batches[-1]
        if self.has_embeddings:
            probe = attribute_probe(self.embeddings, groups_of(graph).cpu())
            yield "test/attribute_probe", probe, "too few nodes have a group"
        if not self.max_ranked_pairs:
            return
        if len(batches) > 1:
            names = report.LIST_FIGURES + report.ALL_PAIRS_FIGURES
            yield from report.undefined(names, "the test has more than one batch")
        else:
            known = graph.get("known_index", graph.edge_index[:, :0])
            ranker = self._ranker(self.embeddings.to(self.device), graph, known)
            edges = labelled_edges(graph).cpu()
            yield from report.whole_graph(ranker, edges, self.max_ranked_pairs, self.reranks)

    def _update_metrics(self, margins: Tensor, batch: Data) -> None:
        labels, groups = _labels_and_groups(batch)
        self.link_metrics.update(margins, labels, groups)
        self.user_metrics.update(margins.sigmoid(), labels.long(), groups=groups)
        self.outcomes.append((batch, margins))

    def _reset_metrics(self) -> None:
        self.link_metrics.reset()
        self.user_metrics.reset()
        self.outcomes.clear()

    def _record_metrics(self, split: str) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the margins, the labels and the ends' groups of all the batches."""
        for name, value in self.link_metrics.compute().items():
            self.record(f"{split}/{name}", value, why_undefined(name))
        self.link_metrics.reset()
        self.record_all(split, self.user_metrics)
        parts = [(margins, *_labels_and_groups(batch)) for batch, margins in self.outcomes]
        margins, labels, groups = (torch.cat(each, -1) for each in zip(*parts, strict=True))
        if not self.is_fitting():
            types = report.training_types(self.outcomes[-1][0])
            for figure in report.top_pairs(split, margins, labels, groups, types, self.reranks):
                self.record(*figure)
        return margins, labels, groups


class Untrained(LinkModule):
    """A predictor with no weights to train."""

    closed_form = True

    def training_step(self, batch: Data, batch_idx: int) -> None:
        self.trainer.should_stop = True

    def configure_optimizers(self) -> None:
        return None


class Smoothing(Untrained):
    """The cosine of features that are summed over `hops` hops."""

    def embed(self, graph: Data) -> Tensor:
        return smoothed(graph, self.hops, self.dtype)  # type: ignore[arg-type]


def _labels_and_groups(batch: Data) -> tuple[Tensor, Tensor]:
    ends, labels = labelled_pairs(batch)
    return labels, groups_of(batch)[ends]
