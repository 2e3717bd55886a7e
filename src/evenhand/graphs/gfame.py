"""One trained link predictor. GCN, FairDrop, G-FAME and G-FAME++ differ only in its parts."""

from dataclasses import field
from itertools import pairwise
from typing import Annotated, Any, Literal

import torch
from matplotlib.figure import Figure
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from evenhand.graphs import plots
from evenhand.graphs.data import GraphData
from evenhand.graphs.fairdrop import fair_edges
from evenhand.graphs.graph import pair_ends, pair_keys, sample_non_edges
from evenhand.graphs.layers import ConvolutionLayer, ExpertLayer, Features
from evenhand.graphs.metrics import auc
from evenhand.graphs.module import LinkModule
from evenhand.graphs.regularizers import Regularizers
from evenhand.graphs.sparse import SparseMatrix, adjacency, pair_scores
from evenhand.ranges import Count, Dropout, Natural, Positive, Weight
from evenhand.task import configurable, derive_seed


@configurable
class LinkPredictor(LinkModule):
    """With no `num_experts` the layers are GCN's; with no `delta` no edge is dropped."""

    monitor = "val/auc"

    seed: Natural = 0
    width: Count = 128
    num_layers: Count = 2
    activation: Literal["none", "relu"] = "none"
    dropout: Dropout = 0.0
    lr: Positive = 0.005
    weight_decay: Weight = 0.0
    delta: Annotated[float, Field(ge=0, le=0.5)] | None = None
    redraw_every: Count = 10
    num_experts: Count | None = None
    top_k: Count = 2
    balance_weight: Weight = 0.1
    regularizer: Regularizers = field(default_factory=Regularizers)
    smoothing_weight: Dropout = 0.0

    def build(self, data: GraphData) -> None:
        super().build(data)
        self.features = Features.of_nodes(self.graph.features, self.num_nodes, self.home)
        sizes = pairwise([len(self.features.mean), *[self.width] * self.num_layers])
        self.layers = nn.ModuleList(
            ExpertLayer(*size, self.num_experts, self.top_k)
            if self.num_experts
            else ConvolutionLayer(*size)
            for size in sizes
        )
        self.expert_layers = [layer for layer in self.layers if isinstance(layer, ExpertLayer)]
        self.train_keys = pair_keys(self.split.train, self.num_nodes)
        self.drawn: dict[int, tuple[Tensor, SparseMatrix]] = {}
        self.smooth = self.smoothed_features() if self.smoothing_weight else None

    def forward(self, graph: SparseMatrix) -> list[Tensor]:
        """Each layer's output."""
        outputs = [self.layers[0](self.features, graph)]
        for layer in self.layers[1:]:
            outputs.append(
                layer(outputs[-1].relu() if self.activation == "relu" else outputs[-1], graph)
            )
        return outputs

    def embed(self) -> Tensor:
        z = self(self.train_graph)[-1]
        if self.smooth is None:
            return z
        # The dot product is then a weighted mean of the trained score and smoothing's cosine.
        z = z / z.square().sum(1).mean().sqrt()
        return torch.cat(
            [(1 - self.smoothing_weight) ** 0.5 * z, self.smoothing_weight**0.5 * self.smooth], 1
        )

    def epoch_graph(self) -> tuple[Tensor, SparseMatrix]:
        """The edges that this epoch predicts and passes messages over."""
        if self.delta is None:
            return self.split.train, self.train_graph
        draw = self.current_epoch // self.redraw_every
        if draw not in self.drawn:
            edges = fair_edges(
                self.split.train, self.graph.groups, self.delta, derive_seed(self.seed, draw)
            )
            self.drawn = {draw: (edges, adjacency(edges, self.num_nodes, self.home))}
        return self.drawn[draw]

    def losses(self) -> dict[str, Tensor]:
        edges, graph = self.epoch_graph()
        outputs = self(graph)
        z = outputs[-1]
        if self.dropout:  # Several times faster on the CPU than torch's own.
            z = z * torch.rand_like(z).ge_(self.dropout).div_(1 - self.dropout)
        non_edges = pair_ends(
            sample_non_edges(edges.shape[1], self.train_keys, self.num_nodes), self.num_nodes
        )
        positive, negative = pair_scores(z, torch.cat([edges, non_edges], 1)).chunk(2)
        terms = {"link": softplus(torch.cat([-positive, negative])).mean()}
        if self.expert_layers:
            imbalance = torch.stack([layer.imbalance() for layer in self.expert_layers]).sum()
            terms["balance"] = self.balance_weight * imbalance
        experts: list[Tensor] = [layer.experts for layer in self.expert_layers]
        return terms | self.regularizer.terms(outputs, experts, graph.matrix)

    def training_step(self, *_: Any) -> Tensor:
        terms = self.losses()
        loss = torch.stack(list(terms.values())).sum()
        loads = {
            f"load/layer{index}_expert{expert}": share
            for index, layer in enumerate(self.expert_layers)
            for expert, share in enumerate(layer.load.detach())
        }
        self.log_terms({"loss": loss} | terms | loads)
        return loss

    def validation_step(self, *_: Any) -> None:
        scores = pair_scores(self.embed(), self.split.val.ends).cpu()
        self.log(self.monitor, auc(scores, self.split.val.labels), batch_size=1)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        fused = "mixed" not in self.trainer.precision
        return torch.optim.Adam(
            self.parameters(), self.lr, weight_decay=self.weight_decay, fused=fused
        )

    def figures(self) -> dict[str, Figure]:
        loads = [layer.load.tolist() for layer in self.expert_layers]
        return super().figures() | ({"expert_load": plots.expert_load(loads)} if loads else {})
