"""What every link predictor shares: from scores to thresholds, metrics and the export."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, field
from pathlib import Path
from typing import Any, ClassVar

import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.exports import write_manifest
from evenhand.graphs import export, plots, rank_report
from evenhand.graphs.calibration import Calibration, Embedded, labelled_pairs
from evenhand.graphs.data import GraphData
from evenhand.graphs.decoders import Decoder, Dot
from evenhand.graphs.exposure import fit_bonuses
from evenhand.graphs.graph import groups_of
from evenhand.graphs.metrics import link_metrics, why_undefined
from evenhand.graphs.postprocess import GroupThresholds, Postprocess, Rerank
from evenhand.graphs.predict import EMBEDDINGS
from evenhand.graphs.probe import attribute_probe
from evenhand.graphs.ranking import MOST_PAIRS, Ranker
from evenhand.graphs.rates import GROUPINGS, Rates
from evenhand.graphs.smoothing import smoothed
from evenhand.loading import each_batch, running_loaders
from evenhand.ranges import Count, Natural
from evenhand.specs import TARGET, to_spec
from evenhand.task import TaskModule, configurable
from evenhand.weights import WEIGHTS, load_weights, save_weights

ENOUGH_EDGES = 4000  # For steady thresholds.
NOT_FOR_SCORING = ("regularizer", "extra_metrics", "postprocess")
SIZES = ("num_nodes", "num_features", "num_groups")


@configurable
class LinkModule(TaskModule):
    """Scores a pair from its ends' embeddings, by default by their dot product. Subclasses write
    `embed`.

    A batch is a PyG `Data`, as `GraphData` describes it. Extra metrics are updated with
    `(probabilities, labels)`, both [pairs], and with `groups`, [2, pairs], if they take it.

    Args:
        postprocess: Fitted on the validation pairs, between training and testing.
        hops: How far features are smoothed, in the models that smooth them.
        max_ranked_pairs: A graph with more pairs of nodes has lists made for a sample of its
            nodes, and no `all_pairs/` figures. With 0, none are made.
        num_nodes, num_features, num_groups: By default those of the first batch. With no
            features, each node of that graph has weights of its own.
    """

    task = "graphs"
    objective = ("val/fair_accuracy", "max")
    has_embeddings: ClassVar[bool] = True

    decoder: Decoder = field(default_factory=Dot, init=False)
    postprocess: Postprocess = field(default_factory=Postprocess)
    hops: Natural = 4
    max_ranked_pairs: Natural = MOST_PAIRS
    num_nodes: Count | None = None
    num_features: Natural | None = None
    num_groups: Natural | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.link_metrics, self.calibration = link_metrics(), Calibration()
        self.outcomes: list[tuple[Data, Tensor]] = []  # Each batch so far, and its margins.

    @property
    def reranks(self) -> bool:
        return isinstance(self.postprocess, Rerank)

    def after_training(self) -> list[str]:
        return ["postprocess", "model.max_ranked_pairs"]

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
            if isinstance(data, GraphData):
                pairs = data.split.calibration
                self.postprocess.check_pairs(
                    pairs.labels.numpy(), data.graph.groups[pairs.ends].numpy()
                )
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
        embedded = [Embedded(batch, self.embed(batch)) for batch in batches]
        more_edges = self._unseen_edges(batches)
        self.calibration = Calibration.fit(self.postprocess, self.decoder, embedded, more_edges)
        if isinstance(self.postprocess, Rerank):
            graph, z = embedded[0]
            ranker = self._ranker(self.calibration.embeddings(z), graph, _edges_among_pairs(graph))
            sources = ranker.sample(self.max_ranked_pairs or MOST_PAIRS)
            self.calibration.bonuses = fit_bonuses(
                ranker, sources, self.postprocess.max_exposure_gap
            )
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

    def on_predict_start(self) -> None:
        self._calibrate_if_due()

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

    def get_extra_state(self) -> dict[str, Any]:
        return self.calibration.to_state()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.calibration = Calibration.from_state(state)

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
        return ["model", export.SPLIT, *([EMBEDDINGS] if self.has_embeddings else [])]

    def export(self, folder: Path) -> None:
        data, model = self.datamodule(), folder / "model"
        model.mkdir(parents=True)
        export.write_embeddings(folder, data.graph.ids, self.embeddings)
        export.write_split(folder / export.SPLIT, data)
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

    def _margins(self, z: Tensor, graph: Data, is_fitted: bool = False) -> Tensor:
        if "edge_label_index" not in graph:
            raise InputError("the graph has no pairs to score in edge_label_index; see `embed`")
        ends = graph.edge_label_index
        scores = self.decoder(z, graph, ends)
        return self.calibration.margins(scores, ends, groups_of(graph), is_fitted)

    def _unseen_edges(self, batches: list[Data]) -> Iterator[Embedded]:
        """Training edges that are as good as held out, if validation has too few of its own."""
        graph, count = batches[0], sum(int(labelled_pairs(each)[1].sum()) for each in batches)
        is_wanted = isinstance(self.postprocess, GroupThresholds) and count < ENOUGH_EDGES
        if is_wanted and graph.get("is_random_split"):
            for masked in self.decoder.unseen_edges(graph):
                del masked.spare_index
                yield Embedded(masked, self.embed(masked))

    def _ranker(self, z: Tensor, graph: Data, more_links: Tensor) -> Ranker:
        known, fitted = torch.cat([graph.edge_index, more_links], 1), self.calibration
        return Ranker(self.decoder, z, graph, known, fitted.thresholds, fitted.bonuses)

    def _whole_graph_figures(self, batches: list[Data]) -> rank_report.Figures:
        graph = batches[-1]
        probe = attribute_probe(self.embeddings, groups_of(graph).cpu())
        why = "too few nodes with a group" if self.has_embeddings else "the model has no embeddings"
        yield "test/attribute_probe", probe, why
        names = rank_report.LIST_FIGURES + rank_report.ALL_PAIRS_FIGURES
        if len(batches) > 1:
            yield from rank_report.undefined(names, "the test has more than one batch")
        elif not self.max_ranked_pairs:
            yield from rank_report.undefined(names, rank_report.TOO_LARGE)
        else:
            known = graph.get("known_index", graph.edge_index[:, :0])
            ranker = self._ranker(self.embeddings.to(self.device), graph, known)
            edges = _edges_among_pairs(graph).cpu()
            yield from rank_report.whole_graph(ranker, edges, self.max_ranked_pairs, self.reranks)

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
            types = rank_report.training_types(self.outcomes[-1][0])
            for figure in rank_report.top_pairs(
                split, margins, labels, groups, types, self.reranks
            ):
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


def _edges_among_pairs(batch: Data) -> Tensor:
    ends, is_edge = labelled_pairs(batch)
    return ends[:, is_edge]


def _sizes(graph: Data) -> dict[str, int]:
    return {
        "num_nodes": graph.num_nodes,
        "num_features": 0 if graph.x is None else graph.x.shape[1],
        "num_groups": max(int(groups_of(graph).max()) + 1, 0),
    }
