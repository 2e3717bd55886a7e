"""What a link predictor's run leaves: its embeddings, its split, and `model/`."""

from dataclasses import asdict
from pathlib import Path
from shutil import copyfile
from typing import Any

import numpy as np
import polars as pl
import torch
from safetensors.torch import save_file
from torch import Tensor

from evenhand.graphs.calibration import Calibration
from evenhand.graphs.data import GraphData
from evenhand.graphs.file_names import EMBEDDINGS, ERASER
from evenhand.graphs.graph import Pairs
from evenhand.graphs.known_graph import KnownGraph
from evenhand.graphs.sparse import to_array


def write_embeddings(folder: Path, ids: pl.Series, embeddings: Tensor) -> None:
    """Beside `model/` and in it. For a model with none, `model/` gets the ids alone."""
    vectors = {"embedding": embeddings.numpy()} if embeddings.shape[1] else {}
    table = pl.DataFrame({"id": ids, **vectors})
    table.write_parquet(folder / "model" / EMBEDDINGS, compression="uncompressed")
    if vectors:
        copyfile(folder / "model" / EMBEDDINGS, folder / EMBEDDINGS)


def write_split(file: Path, data: GraphData) -> None:
    split, ids = data.split, data.graph.ids
    train = Pairs.of(split.train, split.train[:, :0])
    frames = [
        pl.DataFrame(
            {
                "source": ids.gather(pairs.ends[0].numpy()),
                "target": ids.gather(pairs.ends[1].numpy()),
                "label": pairs.labels.long().numpy(),
            }
        ).with_columns(split=pl.lit(name))
        for name, pairs in {"train": train, "val": split.val, "test": split.test}.items()
    ]
    pl.concat(frames).write_parquet(file)


def write_graph(model: Path, data: GraphData) -> dict[str, Any]:
    """Returns the manifest's entries on how to read files like the data's."""
    graph, x = data.graph, data.training_graph.x
    features = None if x is None else to_array(x)
    held_out = torch.cat([data.split.val.edges(), data.split.test.edges()], 1).numpy()
    types = None if graph.node_type is None else graph.node_type.numpy()
    groups = graph.groups.numpy()
    KnownGraph(graph.ids, groups, data.split.train.numpy(), held_out, features, types).save(model)
    np.save(model / "groups.npy", groups)
    return {"columns": asdict(data.pair_columns), "nodes": asdict(data.node_format)}


def write_calibration(model: Path, calibration: Calibration) -> dict[str, Any]:
    """Returns its entries of the manifest."""
    if calibration.eraser:
        parts = asdict(calibration.eraser).items()
        save_file({name: each.cpu().contiguous().clone() for name, each in parts}, model / ERASER)
    return {"thresholds": asdict(calibration.thresholds), "bonuses": calibration.bonuses}
