"""An exported model at work on a graph, which may have grown since the training."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.graphs.decoders import Dot
from evenhand.graphs.file_names import ERASER
from evenhand.graphs.known_graph import KnownGraph
from evenhand.graphs.ranking.ranker import Ranker
from evenhand.graphs.sparse import to_tensor
from evenhand.graphs.thresholds import Thresholds
from evenhand.specs import from_spec
from evenhand.subspace import Eraser

MAX_SCORED_PAIRS = 10**12  # Over an hour of dot products.


class Scorer:
    """`embeddings` are those of the graph's nodes, if the run has stored them."""

    def __init__(
        self,
        folder: Path,
        manifest: dict[str, Any],
        known: KnownGraph,
        embeddings: np.ndarray | None,
    ) -> None:
        self.folder, self.manifest, self.known = folder, manifest, known
        self.graph = _as_data(known, manifest["sizes"]["num_nodes"])
        self.decoder = Dot() if manifest["is_dot_product"] else self.model.decoder
        self.z = self._embed() if embeddings is None else torch.tensor(embeddings)

    @functools.cached_property
    def model(self) -> Any:
        model = from_spec(self.manifest["model"], "model")
        model.load_export(self.folder, self.manifest)
        return model.to(next((each.dtype for each in model.parameters()), torch.float32)).eval()

    @torch.no_grad()
    def scores(self, ends: np.ndarray) -> np.ndarray:
        chunks = torch.tensor(ends).split(2**20, 1)
        return torch.cat([self.decoder(self.z, self.graph, chunk) for chunk in chunks]).numpy()

    @torch.no_grad()
    def lists(self, sources: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The ends, [2, pairs], and the scores of each source's best, in order."""
        size = self.graph.num_nodes
        if self.decoder.ranks_every_pair and len(sources) * size > MAX_SCORED_PAIRS:
            raise InputError(
                f"this decoder would score {len(sources) * size:,} pairs, and the limit is "
                f"{MAX_SCORED_PAIRS:,}; ask for at most {MAX_SCORED_PAIRS // size:,} sources at a "
                "time, or train with decoder=pair_features, which scores a shortlist"
            )
        known = torch.tensor(np.concatenate([self.known.edges, self.known.held_out], 1))
        thresholds, bonuses = Thresholds(**self.manifest["thresholds"]), self.manifest["bonuses"]
        ranker = Ranker(self.decoder, self.z, self.graph, known, thresholds, bonuses)
        ends, scores = ranker.lists(torch.tensor(sources), k).open_pairs()
        return ends.numpy(), scores.numpy()

    @torch.no_grad()
    def _embed(self) -> torch.Tensor:
        z, eraser = self.model.embed(self.graph), self.folder / ERASER
        return Eraser(**load_file(eraser))(z) if eraser.exists() else z


def _as_data(known: KnownGraph, num_trained_nodes: int) -> Data:
    edges = torch.tensor(known.edges)
    graph = Data(
        edge_index=torch.cat([edges, edges.flip(0)], 1),
        groups=torch.tensor(known.groups),
        num_nodes=len(known.ids),
        num_trained_nodes=num_trained_nodes,
    )
    if known.features is not None:
        graph.x = to_tensor(known.features)
    if known.node_type is not None:
        graph.node_type = torch.tensor(known.node_type)
    return graph
