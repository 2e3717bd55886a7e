"""Graph data: any source's graph, checked and split."""

from collections.abc import Callable
from inspect import signature
from pathlib import Path
from shutil import copyfile
from typing import Any, Literal

import numpy as np
import polars as pl
import torch

from evenhand.errors import InputError
from evenhand.files.cache import cache_folder, cached
from evenhand.files.downloads import fetch_folder
from evenhand.files.paths import content_hash
from evenhand.graphs.graph import MAX_GROUPS, UNKNOWN, Graph, split_edges
from evenhand.graphs.pairs import PairColumns
from evenhand.ranges import Natural, Share
from evenhand.task import TaskData, configurable


@configurable
class GraphData(TaskData):
    """Subclasses write `read`. The split follows the job's seed unless `split_seed` is set."""

    task = "graphs"
    seed: Natural = 0
    split_seed: Natural | None = None
    val_share: Share = 0.1
    test_share: Share = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.pair_columns = PairColumns()  # How `predict` should read files like this data's.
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
        seed = self.seed if self.split_seed is None else self.split_seed
        try:
            self.split, dropped = split_edges(graph, self.val_share, self.test_share, seed)
        except InputError as error:
            raise InputError(f"{self.source_name('edges')}: {error}") from None
        for reason, count in dropped.items():
            self.count_dropped("edges", reason, count)
        self.report.setdefault("edges", {})["rows"] = graph.edges.shape[1] - sum(dropped.values())
        sizes = graph.groups[graph.groups != UNKNOWN].bincount().tolist()
        self.report.setdefault("nodes", {}).update(
            rows=len(graph.ids),
            features=0 if graph.features is None else graph.features.shape[1],
            groups=dict(zip(graph.group_names, sizes, strict=True)),
        )
        if missing := len(graph.ids) - sum(sizes):
            self.remark("nodes", f"{missing:,} have no sensitive value, and count in no gap")


@configurable
class PyGData(GraphData):
    """The first graph of a PyG data set. `sensitive` names one of its node attributes."""

    dataset: Callable[..., Any]
    sensitive: str = "y"

    def open(self) -> Any:
        given = getattr(self.dataset, "keywords", {})
        if "root" in signature(self.dataset).parameters and "root" not in given:
            name = getattr(self.dataset, "func", self.dataset).__name__
            return self.dataset(root=str(cache_folder() / "pyg" / name))
        return self.dataset()

    def inputs(self) -> dict[str, list[Path]]:
        dataset = self.open()
        paths = map(Path, dataset.raw_paths if getattr(dataset, "has_download", False) else [])
        files = [path for path in paths if path.is_file()]
        return {"edges": files} if files else {}

    def read(self) -> Graph:
        torch.manual_seed(0)  # Some of PyG's data sets are generated.
        data = self.open()[0]
        values = getattr(data, self.sensitive, None)
        if not isinstance(values, torch.Tensor) or values.numel() != data.num_nodes:
            raise InputError(
                f"data.sensitive={self.sensitive} is not one value for each node of {data}"
            )
        if data.x is not None and not data.x.isfinite().all():
            raise InputError("the data set's features hold NaN or infinity")
        return numbered_graph(
            None if data.x is None else data.x.to_dense(), values.flatten(), data.edge_index
        )


@configurable
class Planetoid(GraphData):
    """A citation graph. As in FairDrop, a paper's class stands in for a sensitive attribute."""

    name: Literal["Cora", "CiteSeer", "PubMed"]
    normalize_features: bool = True  # Each row sums to 1, as in the papers' code.

    def inputs(self) -> dict[str, list[Path]]:
        return {"edges": fetch_folder(f"planetoid/{self.name}")}

    def read(self) -> Graph:
        files = self.inputs()["edges"]

        def process(root: Path) -> None:
            from torch_geometric.io import read_planetoid_data

            root.mkdir()
            for file in files:  # They are pickles, and by now their hashes are checked.
                copyfile(file, root / file.name)
            data = read_planetoid_data(str(root), self.name)
            torch.save([data.x, data.y, data.edge_index], root / "graph.pt")

        folder = cached("planetoid", content_hash(files), process)
        features, classes, edges = torch.load(folder / "graph.pt", weights_only=True)
        if self.normalize_features:
            features = torch.nn.functional.normalize(features, p=1)
        return numbered_graph(features, classes, edges[:, edges[0] < edges[1]])


def numbered_graph(
    features: torch.Tensor | None, values: torch.Tensor, edges: torch.Tensor
) -> Graph:
    """A graph whose ids are the nodes' numbers. A negative or NaN value is a missing one."""
    is_known = values >= 0
    names, codes = values[is_known].unique(return_inverse=True)
    groups = torch.full(values.shape, UNKNOWN).masked_scatter(is_known, codes)
    ids = pl.Series(np.arange(len(values))).cast(pl.String)
    matrix = None if features is None else features.float().numpy()
    return Graph(ids, matrix, groups, [str(name) for name in names.tolist()], edges)
