"""From embeddings to scores, and the post-processing that is fitted on them."""

from collections.abc import Iterable, Iterator
from dataclasses import field
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.graphs.calibration import Calibration, Embedded, labelled_edges, labelled_pairs
from evenhand.graphs.data import GraphData
from evenhand.graphs.decoders import Decoder, Dot
from evenhand.graphs.graph import groups_of
from evenhand.graphs.postprocess import GroupThresholds, Postprocess, Rerank
from evenhand.graphs.ranking.exposure import fit_bonuses
from evenhand.graphs.ranking.ranker import MOST_PAIRS, Ranker
from evenhand.loading import each_batch, running_loaders
from evenhand.ranges import Count, Natural
from evenhand.specs import to_spec
from evenhand.task import TaskModule, configurable

ENOUGH_EDGES = 4000  # For steady thresholds.
SIZES = ("num_nodes", "num_features", "num_groups")


@configurable
class CalibratedModule(TaskModule):
    """Scores a pair from its ends' embeddings, by default by their dot product.

    Args:
        postprocess: Fitted on the validation pairs, between training and testing.
        hops: How far features are smoothed, in the models that smooth them.
        max_ranked_pairs: A graph with more pairs of nodes has lists made for a sample of its
            nodes, and no `all_pairs/` figures. With 0, none are made.
        num_nodes, num_features, num_groups: By default those of the first batch. With no
            features, each node of that graph has weights of its own.
    """

    decoder: Decoder = field(default_factory=Dot, init=False)
    postprocess: Postprocess = field(default_factory=Postprocess)
    hops: Natural = 4
    max_ranked_pairs: Natural = MOST_PAIRS
    num_nodes: Count | None = None
    num_features: Natural | None = None
    num_groups: Natural | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.calibration = Calibration()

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
        if isinstance(data, GraphData):
            pairs, groups = data.split.calibration, data.graph.groups
            self.postprocess.check_pairs(pairs.labels.numpy(), groups[pairs.ends].numpy())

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
            ranker = self._ranker(self.calibration.embeddings(z), graph, labelled_edges(graph))
            sources = ranker.sample(self.max_ranked_pairs or MOST_PAIRS)
            self.calibration.bonuses = fit_bonuses(
                ranker, sources, self.postprocess.max_exposure_gap
            )
        self.train(was_training)

    def on_train_batch_start(self, batch: Data, batch_idx: int) -> None:
        self.calibration.postprocess = None  # The weights are about to change.

    def on_train_end(self) -> None:
        self._calibrate_if_due()

    def on_predict_start(self) -> None:
        self._calibrate_if_due()

    def get_extra_state(self) -> dict[str, Any]:
        return self.calibration.to_state()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.calibration = Calibration.from_state(state)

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


def _sizes(graph: Data) -> dict[str, int]:
    return {
        "num_nodes": graph.num_nodes,
        "num_features": 0 if graph.x is None else graph.x.shape[1],
        "num_groups": max(int(groups_of(graph).max()) + 1, 0),
    }
