"""Graph data: any source's graph, checked and split."""

import copy
import functools
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import field
from pathlib import Path
from shutil import copyfile
from typing import Any, Literal

import numpy as np
import polars as pl
import torch
from pytorch_lightning.utilities.seed import isolate_rng
from scipy.sparse import issparse
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.io import read_planetoid_data

from evenhand.errors import InputError
from evenhand.files.cache import cached
from evenhand.files.downloads import fetch_folder
from evenhand.files.hashes import content_hash
from evenhand.graphs.graph import MAX_GROUPS, MAX_NODE_TYPES, Graph, split_edges
from evenhand.graphs.kinds import ABSENT, UNKNOWN
from evenhand.graphs.node_format import NodeFormat
from evenhand.graphs.pairs import PairColumns
from evenhand.graphs.pyg import PyGSource, as_matrix
from evenhand.graphs.sides import evident_sides
from evenhand.graphs.sparse import to_array, to_tensor
from evenhand.ranges import Natural, Share
from evenhand.task import TaskData, configurable


@configurable
class GraphData(TaskData):
    """One graph, split by its edges. Subclasses write `read`.

    Each loader yields one PyG `Data`, in the form that `RandomLinkSplit` gives:

    - `x`: [nodes, features], dense or sparse, or None.
    - `edge_index`: [2, edges], the training edges in both directions.
    - `groups`: [nodes], each node's sensitive group from 0, or -1 if it is not known. It is -2
      for a type of node that has no groups.
    - `node_type`: [nodes], if there are types. Non-edges join only the types that edges join.
    - `edge_label_index`, `edge_label`: [2, pairs] and [pairs], to validate or test on.
    - `spare_index`: [2, pairs], more of validation's non-edges, for steadier thresholds.
    - `is_random_split`: in validation, whether its edges are like the training edges.
    - `known_index`: [2, edges], in the test, validation's edges, which ranked lists leave out.

    Args:
        seed: The job's seed, which the split follows unless `split_seed` is set.
        transform: A PyG transform that gives the features. It sees the training edges alone.
    """

    task = "graphs"
    seed: Natural = 0
    split_seed: Natural | None = None
    val_share: Share = 0.1
    test_share: Share = 0.2
    transform: Callable[[Data], Data] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.pair_columns = PairColumns()  # How `predict` should read files like this data's.
        self.node_format = NodeFormat()
        if self.val_share + self.test_share >= 1:
            raise InputError("data.val_share and data.test_share leave no edges for training")

    def read(self) -> Graph:
        raise NotImplementedError

    def source_name(self, part: Literal["nodes", "edges"]) -> str:
        return f"the graph's {part}"

    def load(self) -> None:
        self.graph = graph = self.read()
        if not 2 <= len(graph.group_names) <= MAX_GROUPS:
            raise InputError(
                f"{self.source_name('nodes')}: the sensitive attribute has "
                f"{len(graph.group_names):,} group(s), and needs 2 to {MAX_GROUPS:,}"
            )
        self._find_sides(graph)
        self.node_format.group_names = graph.group_names
        seed = self.seed if self.split_seed is None else self.split_seed
        try:
            self.split, dropped = split_edges(graph, self.val_share, self.test_share, seed)
        except InputError as error:
            raise InputError(f"{self.source_name('edges')}: {error}") from None
        for reason, count in dropped.items():
            self.count_dropped("edges", reason, count)
        self.report.setdefault("edges", {})["rows"] = graph.edges.shape[1] - sum(dropped.values())
        sizes = graph.groups[graph.groups >= 0].bincount().tolist()
        self.report.setdefault("nodes", {}).update(
            rows=len(graph.ids),
            features=0 if graph.features is None else graph.features.shape[1],
            groups=dict(zip(graph.group_names, sizes, strict=True)),
        )
        if missing := int((graph.groups == UNKNOWN).sum()):
            self.remark("nodes", f"{missing:,} have no sensitive value, and count in no gap")

    def batch(self, split: Literal["train", "val", "test"]) -> Data:
        batch = copy.copy(self.training_graph)
        if split != "train":
            pairs = getattr(self.split, split)
            batch.edge_label_index, batch.edge_label = pairs.ends, pairs.labels.float()
        if split == "val":
            batch.spare_index = self.split.calibration.ends[:, len(self.split.val.labels) :]
            batch.is_random_split = self.graph.parts is None and self.graph.times is None
        if split == "test":
            batch.known_index = self.split.val.edges()
        return batch

    @functools.cached_property
    def training_graph(self) -> Data:
        features, edges = self.graph.features, self.split.train
        graph = Data(
            edge_index=torch.cat([edges, edges.flip(0)], 1),
            groups=self.graph.groups,
            num_nodes=len(self.graph.ids),
        )
        if self.graph.node_type is not None:
            graph.node_type = self.graph.node_type
        if features is not None:
            graph.x = to_tensor(features)
        with fixed_randomness():
            graph.x = self.features_of(copy.copy(graph))
        return graph

    def features_of(self, graph: Data) -> Tensor | None:
        """The features of the training graph after the transform."""
        transformed = self.transform(graph) if self.transform else graph
        if transformed.x is not None and len(transformed.x) != graph.num_nodes:
            raise InputError("data.transform runs after the split, so it has to keep the nodes")
        return transformed.x

    def _find_sides(self, graph: Graph) -> None:
        if graph.node_type is None and (found := evident_sides(graph.groups, graph.edges)):
            sign, graph.node_type = found
            self.remark("edges", f"bipartite, since {sign}")
        if graph.node_type is not None:
            if (count := len(graph.node_type.unique())) > MAX_NODE_TYPES:
                raise InputError(
                    f"data.node_type has {count:,} values, and the limit is {MAX_NODE_TYPES}"
                )
            has_groups = torch.isin(graph.node_type, graph.node_type[graph.groups >= 0])
            graph.groups = graph.groups.where(has_groups, ABSENT)


@configurable
class PyGData(GraphData):
    """The first graph of a PyG data set.

    Args:
        dataset: A `Data`, a data set, or what makes one. If that takes a `root` and has none, it
            gets a folder in the cache.
        sensitive, node_type: The names of node attributes.
    """

    dataset: Any
    sensitive: str = "y"
    node_type: str | None = None

    @functools.cached_property
    def source(self) -> PyGSource:
        with fixed_randomness():  # Some of PyG's data sets are generated.
            return PyGSource(self.dataset)

    def inputs(self) -> dict[str, list[Path]]:
        return {"edges": self.source.files} if self.source.files else {}

    def read(self) -> Graph:
        data = self.source.graph
        graph = numbered_graph(
            data.x, self._attribute("sensitive", self.sensitive), data.edge_index
        )
        if self.node_type:
            graph.node_type = self._attribute("node_type", self.node_type)
        return graph

    def _attribute(self, key: str, name: str) -> Tensor:
        data = self.source.graph
        values = getattr(data, name, None)
        if not isinstance(values, Tensor) or values.numel() != data.num_nodes:
            raise InputError(f"data.{key}={name} is not one value for each node of {data}")
        return values.flatten()

    def features_of(self, graph: Data) -> Tensor | None:
        graph.x = self.source.features_on(graph.edge_index)
        return super().features_of(graph)


@configurable
class Planetoid(GraphData):
    """A citation graph. As in FairDrop, a paper's class stands in for a sensitive attribute."""

    name: Literal["Cora", "CiteSeer", "PubMed"] = field()  # Required, unlike Lightning's `name`.
    normalize_features: bool = True  # Each row sums to 1, as in the papers' code.

    def inputs(self) -> dict[str, list[Path]]:
        return {"edges": fetch_folder(f"planetoid/{self.name}")}

    def read(self) -> Graph:
        files = self.inputs()["edges"]

        def process(root: Path) -> None:
            root.mkdir()
            for file in files:  # They are pickles, and by now their hashes are checked.
                copyfile(file, root / file.name)
            data = read_planetoid_data(str(root), self.name)
            torch.save([data.x, data.y, data.edge_index], root / "graph.pt")

        folder = cached("planetoid", content_hash(files), process)
        features, classes, edges = torch.load(folder / "graph.pt", weights_only=True)
        if self.normalize_features:
            features = torch.nn.functional.normalize(features, p=1)
            self.node_format.sums_to_one = not self.transform
        return numbered_graph(features, classes, edges[:, edges[0] < edges[1]])


def numbered_graph(features: Tensor | None, values: Tensor, edges: Tensor) -> Graph:
    """A graph whose ids are the nodes' numbers.

    Args:
        features: [nodes, features], dense or sparse, or None.
        values: [nodes], the sensitive attribute. A negative or NaN value is a missing one.
        edges: [2, edges], in one direction or both.
    """
    is_known = values >= 0
    names, codes = values[is_known].unique(return_inverse=True)
    groups = torch.full(values.shape, UNKNOWN).masked_scatter(is_known, codes)
    ids = pl.Series(np.arange(len(values))).cast(pl.String)
    matrix: Any = None
    if features is not None:
        matrix = to_array(as_matrix(features))
        if not np.isfinite(matrix.data if issparse(matrix) else matrix).all():
            raise InputError("the data set's features hold NaN or infinity")
    return Graph(ids, matrix, groups, [str(name) for name in names.tolist()], edges)


@contextmanager
def fixed_randomness() -> Iterator[None]:
    """The same random numbers every time, with the global generators left as they were."""
    with isolate_rng(include_cuda=False):
        random.seed(0)
        np.random.seed(0)
        torch.default_generator.manual_seed(0)
        yield
