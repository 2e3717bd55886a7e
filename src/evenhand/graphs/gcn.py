"""A trained link predictor: graph convolutions, and the dot product of their outputs."""

import copy
import functools
from collections.abc import Callable
from dataclasses import field
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch_geometric.data import Data

from evenhand.errors import InputError, describe
from evenhand.graphs.graph import edge_keys, groups_of
from evenhand.graphs.inputs import node_features
from evenhand.graphs.layers import GCNLayer, Projection
from evenhand.graphs.memo import memoized
from evenhand.graphs.module import LinkModule
from evenhand.graphs.non_edges import NonEdges, pair_ends, pair_keys
from evenhand.graphs.smoothing import smoothed
from evenhand.graphs.sparse import pair_scores
from evenhand.graphs.terms import Outputs, Regularizers
from evenhand.ranges import Count, Dropout, Natural, Positive, ShareOrZero, Weight
from evenhand.task import configurable

MAX_DENSE_VALUES = 2**28


@configurable
class GCN(LinkModule):
    """Learns to tell the training edges from random non-edges, by binary cross-entropy.

    A training batch that has `edge_label_index` is trained on the edges among those pairs.

    Args:
        backbone: Makes a layer from its input and output widths, as PyG's convolutions do.
        activation: Between the layers.
        dropout: On the last layer's output.
        regularizer: More terms of the loss, by name. See `Regularizers`.
        smoothing_weight: The share of a score that comes from the smoothed features.
    """

    monitor = "val/auc"

    seed: Natural = 0
    backbone: Callable[[int, int], nn.Module] = field(default_factory=lambda: GCNLayer)
    width: Count = 128
    num_layers: Count = 2
    activation: Literal["none", "relu"] = "none"
    dropout: Dropout = 0.0
    lr: Positive = 0.005
    weight_decay: Weight = 0.0
    regularizer: Any = field(default_factory=Regularizers)
    smoothing_weight: ShareOrZero = 0.0

    def build(self, data: Any) -> None:
        super().build(data)
        assert self.num_nodes and self.num_groups is not None
        inputs = self.num_features or self.num_nodes
        # PyG's convolutions need dense features, which can be too many to hold.
        is_too_wide = not self.num_features or inputs * self.num_nodes > MAX_DENSE_VALUES
        self.projection = None
        if is_too_wide and not self.takes_sparse_features():
            self.projection, inputs = Projection(inputs, self.width), self.width
        self.layers = nn.ModuleList()
        for _ in range(self.num_layers):
            self.layers.append(self.new_layer(inputs))
            inputs = self._output_width(self.layers[-1], inputs)
        self.terms = Regularizers.of(self.regularizer)
        self.term_modules = self.terms.build(inputs, self.num_groups)

    def has_gcn_backbone(self) -> bool:
        return getattr(self.backbone, "func", self.backbone) is GCNLayer

    def takes_sparse_features(self) -> bool:
        return self.has_gcn_backbone()

    def new_layer(self, inputs: int) -> nn.Module:
        return self.backbone(inputs, self.width)

    def layer_outputs(self, graph: Data) -> list[Tensor]:
        """Each layer's output, [nodes, width]."""
        is_dense = not (self.takes_sparse_features() or self.projection)
        x = node_features(graph, self.dtype, is_dense)  # type: ignore[arg-type]
        outputs = [self.layers[0](self.projection(x) if self.projection else x, graph.edge_index)]
        for layer in self.layers[1:]:
            x = outputs[-1].relu() if self.activation == "relu" else outputs[-1]
            outputs.append(layer(x, graph.edge_index))
        return outputs

    def embed(self, graph: Data) -> Tensor:
        z = self.layer_outputs(graph)[-1]
        if not (share := self.smoothing_weight):
            return z
        # The dot product is then a weighted mean of the trained score and smoothing's cosine.
        z = z / z.square().sum(1).mean().sqrt()
        smooth = smoothed(graph, self.hops, z.dtype)
        return torch.cat([(1 - share) ** 0.5 * z, share**0.5 * smooth], 1)

    def training_graph(self, batch: Data) -> Data:
        """The graph that this step passes messages over."""
        return batch

    def losses(self, batch: Data) -> dict[str, Tensor]:
        """The terms of one step's loss, by name."""
        graph = copy.copy(self.training_graph(batch))
        outputs = Outputs(self.layer_outputs(graph), self.layers)
        z = outputs[-1]
        if self.dropout:  # Several times faster on the CPU than torch's own.
            z = z * torch.rand_like(z).ge_(self.dropout).div_(1 - self.dropout)
        graph.groups, graph.training_index = groups_of(batch), batch.edge_index
        graph.edge_label_index, graph.edge_label = _training_pairs(graph, batch)
        positive, negative = pair_scores(z, graph.edge_label_index).chunk(2)
        link = softplus(torch.cat([-positive, negative])).mean()
        return {"link": link} | self.layer_losses() | self.terms.losses(outputs, graph)

    def layer_losses(self) -> dict[str, Tensor]:
        """The terms that belong to the layers themselves."""
        return {}

    def training_step(self, batch: Data, batch_idx: int) -> Tensor:
        self.require_fit(batch)
        terms = self.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        self.log_terms({"loss": loss} | terms)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Lightning refuses to clip for a fused optimizer under mixed precision.
        fused = "mixed" not in self.trainer.precision
        return torch.optim.Adam(
            self.parameters(), self.lr, weight_decay=self.weight_decay, fused=fused
        )

    def _output_width(self, layer: nn.Module, inputs: int) -> int:
        """Attention heads, for one, can make it more than `width`."""
        if self.has_gcn_backbone():
            return self.width
        try:  # On a copy, since some layers keep the first graph that they see.
            trial = copy.deepcopy(layer).eval()
            return trial(torch.ones(2, inputs), torch.tensor([[0, 1], [1, 0]])).shape[1]
        except Exception as error:
            raise InputError(f"the backbone fails on (x, edge_index): {describe(error)}") from error


def _training_pairs(graph: Data, batch: Data) -> tuple[Tensor, Tensor]:
    """The edges to predict, then as many fresh non-edges, and their labels.

    `graph` is what is left of `batch` for this step. An edge that it has lost is not predicted.
    """
    num_nodes = batch.num_nodes
    known, edges = edge_keys(batch.edge_index, num_nodes), edge_keys(graph.edge_index, num_nodes)
    if "edge_label_index" in batch:
        asked = pair_keys(batch.edge_label_index, num_nodes)
        asked = asked[batch.edge_label > 0] if "edge_label" in batch else asked
        edges = asked[torch.isin(asked, edges) | ~torch.isin(asked, known)]
    node_type = batch.get("node_type")
    build = functools.partial(NonEdges, known, num_nodes, node_type)
    non_edges = memoized("non-edges", [batch.edge_index, node_type], build, num_nodes)
    keys = torch.cat([edges, non_edges.sample(len(edges))])
    labels = torch.arange(len(keys), device=keys.device) < len(edges)
    return pair_ends(keys, num_nodes), labels.float()
