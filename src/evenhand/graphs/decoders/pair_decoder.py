"""A decoder on pair features, to which the encoder adds what they miss."""

from collections.abc import Iterator
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.graphs.decoders.base import Decoder
from evenhand.graphs.decoders.folds import Fold
from evenhand.graphs.decoders.pair_features import PairFeatures
from evenhand.graphs.decoders.shortlist import shortlists
from evenhand.graphs.graph import edge_keys
from evenhand.graphs.layers import FastDropout
from evenhand.graphs.memo import memoized
from evenhand.graphs.non_edges import is_among, pair_keys
from evenhand.graphs.ranking.candidates import Block, OpenPairs
from evenhand.graphs.sparse import pair_scores
from evenhand.ranges import Count, Dropout, Natural, Positive, Weight

NON_EDGES_PER_EDGE = 4
CANDIDATES_PER_PLACE = 4
PAIRS_TO_RANK = 1_200_000  # A small graph's shortlists are as long as this allows.


class PairDecoder(Decoder):
    """score(u, v) = MLP(features of the pair) + trust * z_u . z_v

    Each step predicts one fold of the training edges, from the graph without that fold. The
    encoder learns what the MLP gets wrong on some of the folds. It soon knows those edges by
    heart, so `trust` is learned on the other folds.

    Args:
        folds: How many folds the training edges are cut into.
        encoder_folds: How many of them the encoder learns from. With 0, only the features count.
        width, dropout: Of the MLP's hidden layers.
        lr, weight_decay: The MLP's own, as in AdamW. The rate falls to 0 over the training.
        shortlist: The least number of candidates that are scored for a node's ranked list.
    """

    ranks_every_pair = False

    def __init__(
        self,
        folds: Annotated[int, Field(ge=2)] = 10,
        encoder_folds: Natural = 8,
        width: Count = 64,
        dropout: Dropout = 0.2,
        lr: Positive = 0.02,
        weight_decay: Weight = 0.7,
        shortlist: Count = 64,
    ) -> None:
        super().__init__()
        if encoder_folds >= folds:
            raise InputError("decoder.encoder_folds should be less than decoder.folds")
        self.folds, self.encoder_folds, self.shortlist = folds, encoder_folds, shortlist
        self.width, self.dropout, self.lr, self.weight_decay = width, dropout, lr, weight_decay

    def build(self, width: int, num_features: int, seed: int) -> None:
        self.seed, count = seed, PairFeatures.count(has_features=bool(num_features))
        self.mlp = nn.Sequential(
            # The large epsilon tames a feature that was constant in training.
            nn.BatchNorm1d(count, eps=1e-4, momentum=None, affine=False),
            nn.Linear(count, self.width),
            nn.SiLU(),
            FastDropout(self.dropout),
            nn.Linear(self.width, self.width),
            nn.SiLU(),
            nn.Linear(self.width, 1),
        )
        self.trust = nn.Parameter(torch.zeros(()))

    def forward(self, z: Tensor, graph: Data, ends: Tensor) -> Tensor:
        return self._from_features(graph, ends) + self.trust * pair_scores(z, ends)

    def blocks(
        self, z: Tensor, graph: Data, sources: Tensor, open_pairs: OpenPairs, k: int
    ) -> Iterator[Block]:
        length = max(self.shortlist, CANDIDATES_PER_PLACE * k, PAIRS_TO_RANK // graph.num_nodes)
        for block in shortlists(PairFeatures.of(graph), sources, open_pairs, length):
            ends, _ = block.open_pairs()
            if ends.numel():
                scores = self(z, graph, ends.to(z.device)).to(block.scores)
                block.scores[block.scores > -torch.inf] = scores
            yield block

    def masked(self, batch: Data, graph: Data, step: int) -> Data:
        fold = Fold.of(batch, step % self.folds, self.folds, self.seed)
        edges, device = len(fold.keys), fold.keys.device
        others = torch.randint(edges, len(fold.features), [NON_EDGES_PER_EDGE * edges])
        masked = fold.pairs_in(graph, torch.cat([torch.arange(edges), others]).to(device))
        masked.teaches_encoder = step % self.folds < self.encoder_folds
        keys = pair_keys(masked.edge_label_index, batch.num_nodes)
        is_kept = is_among(keys, edge_keys(graph.edge_index, batch.num_nodes))
        masked.edge_label_weight = (is_kept | (masked.edge_label == 0)).float()
        return masked

    def add_targets(self, batch: Data, graph: Data) -> None:
        """It has them: they are what was masked."""

    def losses(self, z: Tensor, graph: Data) -> dict[str, Tensor]:
        def loss(scores: Tensor) -> Tensor:
            labels, weights = graph.edge_label.to(scores.dtype), graph.edge_label_weight
            return binary_cross_entropy_with_logits(scores, labels, weights)

        own = self._from_features(graph, graph.edge_label_index)
        if not self.encoder_folds:
            return {"pair_features": loss(own)}
        dot = pair_scores(z, graph.edge_label_index)
        added = dot if graph.teaches_encoder else self.trust * dot.detach()
        return {"pair_features": loss(own), "link": loss(own.detach() + added)}

    def optimizer_groups(self) -> list[dict]:
        own = {"lr": self.lr, "decoupled_weight_decay": True, "anneal": True}
        matrices = [each for each in self.parameters() if each.dim() > 1]
        others = [each for each in self.parameters() if each.dim() <= 1]
        return [
            own | {"params": matrices, "weight_decay": self.weight_decay},
            own | {"params": others, "weight_decay": 0.0},
        ]

    def unseen_edges(self, graph: Data) -> Iterator[Data]:
        for number in range(self.encoder_folds, self.folds):
            fold = Fold.of(graph, number, self.folds, self.seed)
            yield fold.pairs_in(graph, torch.arange(len(fold.keys), device=fold.keys.device))

    def _from_features(self, graph: Data, ends: Tensor) -> Tensor:
        if "pair_features" in graph and ends is graph.edge_label_index:
            features = graph.pair_features
        else:
            sources = [ends, graph.edge_index, graph.x]
            features = memoized("described", sources, lambda: PairFeatures.of(graph)(ends))
        with torch.autocast(self.trust.device.type, enabled=False):  # It would tie the scores.
            chunks = features.to(self.trust).split(2**16)
            return torch.cat([self.mlp(chunk)[:, 0] for chunk in chunks])
