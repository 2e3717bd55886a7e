"""A trained link predictor: graph convolutions, and a decoder of their outputs."""

import copy
import functools
import math
from collections.abc import Callable
from dataclasses import field
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch_geometric.data import Data

from evenhand.errors import InputError, describe
from evenhand.graphs.decoders import Decoder, Dot
from evenhand.graphs.graph import groups_of
from evenhand.graphs.inputs import node_features
from evenhand.graphs.layers import FastDropout, GCNLayer, Projection
from evenhand.graphs.module import LinkModule
from evenhand.graphs.smoothing import smoothed
from evenhand.graphs.terms import Outputs, Regularizers
from evenhand.ranges import Count, Dropout, Natural, Positive, ShareOrZero, Weight
from evenhand.task import configurable

MAX_DENSE_VALUES = 2**28
MAX_LAYER_VALUES = 2**30  # Training holds about twenty times a layer's output.


@configurable
class GCN(LinkModule):
    """Learns to tell the training edges from random non-edges, by binary cross-entropy.

    A training batch that has `edge_label_index` is trained on the edges among those pairs.

    Args:
        backbone: Makes a layer from its input and output widths, as PyG's convolutions do.
        decoder: Scores pairs from the embeddings, and says which pairs a step is trained on.
        feature_scale: The length that a node's features are given on average. None leaves them.
        activation: Between the layers.
        dropout: On the last layer's output.
        regularizer: More terms of the loss, by name. See `Regularizers`.
        smoothing_weight: The share of a score that comes from the smoothed features.
    """

    monitor = "val/auc"

    seed: Natural = 0
    backbone: Callable[[int, int], nn.Module] = field(default_factory=lambda: GCNLayer)
    decoder: Decoder = field(default_factory=Dot)
    feature_scale: Positive | None = None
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
        if (values := max(self.num_nodes, inputs, self.width) * self.width) > MAX_LAYER_VALUES:
            raise InputError(
                f"model.width={self.width} gives a layer {values:,} values on this graph, and the "
                f"limit is {MAX_LAYER_VALUES:,}; a graph trains whole, on one device"
            )
        # PyG's convolutions need dense features, which can be too many to hold.
        is_too_wide = not self.num_features or inputs * self.num_nodes > MAX_DENSE_VALUES
        self.projection = None
        if is_too_wide and not self.takes_sparse_features():
            self.projection, inputs = Projection(inputs, self.width), self.width
        self.layers = nn.ModuleList()
        for _ in range(self.num_layers):
            self.layers.append(self.new_layer(inputs))
            inputs = self._output_width(self.layers[-1], inputs)
        self.output_dropout = FastDropout(self.dropout)
        self.decoder.build(inputs, self.num_features or 0, self.seed)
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
        x = node_features(graph, self.dtype, is_dense, self.feature_scale)  # type: ignore[arg-type]
        outputs = [self.layers[0](self.projection(x) if self.projection else x, graph.edge_index)]
        for layer in self.layers[1:]:
            x = outputs[-1].relu() if self.activation == "relu" else outputs[-1]
            outputs.append(layer(x, graph.edge_index))
        return outputs

    def embed(self, graph: Data) -> Tensor:
        return self._blended(self.layer_outputs(graph)[-1], graph)

    def training_graph(self, batch: Data) -> Data:
        """The graph that this step passes messages over."""
        return batch

    def losses(self, batch: Data) -> dict[str, Tensor]:
        """The terms of one step's loss, by name."""
        graph = self.decoder.masked(batch, self.training_graph(batch), self.global_step)
        graph.groups, graph.training_index = groups_of(batch), batch.edge_index
        layers = self.layer_outputs(graph)
        # A dot product is trained alone, and blended afterwards.
        z = layers[-1] if isinstance(self.decoder, Dot) else self._blended(layers[-1], graph)
        outputs = Outputs(layers, self.layers, functools.partial(self.decoder, z, graph))
        z = self.output_dropout(z)
        self.decoder.add_targets(batch, graph)
        return (
            self.decoder.losses(z, graph) | self.layer_losses() | self.terms.losses(outputs, graph)
        )

    def layer_losses(self) -> dict[str, Tensor]:
        """The terms that belong to the layers themselves."""
        return {}

    def training_step(self, batch: Data, batch_idx: int) -> Tensor:
        self.require_fit(batch)
        terms = self.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        self.log_terms({"loss": loss} | terms)
        return loss

    def configure_optimizers(self) -> Any:
        of_decoder = set(self.decoder.parameters())
        groups = [{"params": [each for each in self.parameters() if each not in of_decoder]}]
        groups += self.decoder.optimizer_groups() if of_decoder else []
        # Lightning refuses to clip for a fused optimizer under mixed precision.
        fused = "mixed" not in self.trainer.precision
        optimizer = torch.optim.Adam(groups, self.lr, weight_decay=self.weight_decay, fused=fused)
        if not any(group.get("anneal") for group in groups):
            return optimizer
        steps = self.trainer.estimated_stepping_batches
        steps = steps if steps > 0 else math.inf
        factors = [
            (lambda step: 1 - step / steps) if group.get("anneal") else (lambda _: 1.0)
            for group in groups
        ]
        schedule = {"scheduler": LambdaLR(optimizer, factors), "interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def _blended(self, z: Tensor, graph: Data) -> Tensor:
        """Their dot product is a weighted mean of the trained score and smoothing's cosine."""
        if not (share := self.smoothing_weight):
            return z
        z = z / z.square().sum(1).mean().sqrt()
        smooth = smoothed(graph, self.hops, z.dtype)
        return torch.cat([(1 - share) ** 0.5 * z, share**0.5 * smooth], 1)

    def _output_width(self, layer: nn.Module, inputs: int) -> int:
        """Attention heads, for one, can make it more than `width`."""
        if self.has_gcn_backbone():
            return self.width
        try:  # On a copy, since some layers keep the first graph that they see.
            trial = copy.deepcopy(layer).eval()
            return trial(torch.ones(2, inputs), torch.tensor([[0, 1], [1, 0]])).shape[1]
        except Exception as error:
            raise InputError(f"the backbone fails on (x, edge_index): {describe(error)}") from error
