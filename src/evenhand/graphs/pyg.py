"""The graph in a PyG data set, whatever form the data set has."""

import copy
import functools
from inspect import signature
from pathlib import Path
from types import FunctionType
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.files.cache import cache_folder
from evenhand.files.hashes import digest
from evenhand.specs import to_spec


class PyGSource:
    """`graph` is the first one after the data set's transform, and `files` are its raw files."""

    def __init__(self, dataset: Any) -> None:
        if isinstance(dataset, type | functools.partial | FunctionType):
            dataset = _open(dataset)
        if isinstance(dataset, Data):
            dataset = [dataset]
        paths = dataset.raw_paths if getattr(dataset, "has_download", False) else []
        self.files = [Path(path) for path in paths if Path(path).is_file()]
        self.transform = getattr(dataset, "transform", None)
        self.raw = dataset.get(dataset.indices()[0]) if self.transform else dataset[0]
        self.graph = self.transform(copy.copy(self.raw)) if self.transform else copy.copy(self.raw)
        if not isinstance(self.graph, Data):
            raise InputError(f"the data set gives {type(self.graph).__name__}, and not one Data")
        if self.graph.edge_index is None:
            if "adj_t" not in self.graph:
                raise InputError(f"{self.graph} has no edges")
            self.graph.edge_index = self.graph.adj_t.to_sparse_coo().coalesce().indices()

    def features_on(self, training_edges: Tensor) -> Tensor | None:
        """A transform can put the edges into the features, so it runs again without the rest."""
        graph = self.graph
        if self.transform and graph.num_nodes == self.raw.num_nodes and "edge_index" in self.raw:
            nodes = {key: value for key, value in self.raw if not key.startswith("edge_")}
            again = self.transform(Data(**nodes, edge_index=training_edges))
            graph = again if again.num_nodes == graph.num_nodes else graph
        return None if graph.x is None else as_matrix(graph.x)


def as_matrix(features: Tensor) -> Tensor:
    """Floats of shape [nodes, features], dense or in sparse COO form."""
    if features.layout != torch.strided:
        return features.to_sparse_coo().float()
    return features.float().reshape(len(features), -1)


def _open(make: Any) -> Any:
    given = getattr(make, "keywords", {})
    if "root" not in signature(make).parameters or "root" in given:
        return make()
    name = getattr(make, "func", make).__name__
    # PyG would reuse what another pre_transform has made in the same folder.
    if "pre_transform" in given:
        name += "-" + digest(to_spec(given["pre_transform"]))[:8]
    return make(root=str(cache_folder() / "pyg" / name))
