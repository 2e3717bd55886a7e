"""FairDrop's link predictor, and G-FAME and G-FAME++ (Liu et al. 2023), which build on it."""

import copy
from typing import Annotated

import torch
from matplotlib.figure import Figure
from pydantic import Field
from torch import Tensor, nn
from torch_geometric.data import Data

from evenhand.graphs import plots
from evenhand.graphs.fairdrop import FairDrop
from evenhand.graphs.gcn import GCN
from evenhand.graphs.layers import ExpertLayer
from evenhand.graphs.memo import memoized
from evenhand.ranges import Count, Weight
from evenhand.task import configurable, derive_seed


@configurable
class FairDropGCN(GCN):
    """A `GCN` that trains on the edges that `FairDrop` keeps.

    Args:
        delta: FairDrop's. With None, no edge is dropped.
        redraw_every: The epochs between two draws.
    """

    delta: Annotated[float, Field(ge=0, le=0.5)] | None = None
    redraw_every: Count = 10

    def training_graph(self, batch: Data) -> Data:
        if (delta := self.delta) is None:
            return batch
        seed = derive_seed(self.seed, self.current_epoch // self.redraw_every)

        def draw() -> Tensor:
            return FairDrop(delta, generator=torch.Generator().manual_seed(seed))(batch).edge_index

        graph = copy.copy(batch)
        sources = [batch.edge_index, batch.get("groups")]
        graph.edge_index = memoized("fair edges", sources, draw, (delta, seed))
        return graph


@configurable
class LinkPredictor(FairDropGCN):
    """G-FAME: FairDrop with `ExpertLayer`s. With the three diversity terms, it is G-FAME++.

    Args:
        num_experts: In each layer. With None, the layers are the backbone's own.
        top_k: How many experts each node uses.
        balance_weight: The weight of the term that evens out the experts' loads.
    """

    num_experts: Count | None = None
    top_k: Count = 2
    balance_weight: Weight = 0.1

    def takes_sparse_features(self) -> bool:
        return bool(self.num_experts) or super().takes_sparse_features()

    def new_layer(self, inputs: int) -> nn.Module:
        if not self.num_experts:
            return super().new_layer(inputs)
        convolution = None if self.has_gcn_backbone() else super().new_layer(self.width)
        return ExpertLayer(inputs, self.width, self.num_experts, self.top_k, convolution)

    def expert_layers(self) -> list[ExpertLayer]:
        return [layer for layer in self.layers if isinstance(layer, ExpertLayer)]

    def layer_losses(self) -> dict[str, Tensor]:
        imbalances = [layer.imbalance() for layer in self.expert_layers()]
        if not imbalances:
            return {}
        return {"balance": self.balance_weight * torch.stack(imbalances).sum()}

    def training_step(self, batch: Data, batch_idx: int) -> Tensor:
        loss = super().training_step(batch, batch_idx)
        loads = {
            f"load/layer{index}_expert{expert}": share
            for index, layer in enumerate(self.expert_layers())
            for expert, share in enumerate(layer.load.detach())
        }
        self.log_terms(loads)
        return loss

    def figures(self) -> dict[str, Figure]:
        loads = [layer.load.tolist() for layer in self.expert_layers()]
        return super().figures() | ({"expert_load": plots.expert_load(loads)} if loads else {})
