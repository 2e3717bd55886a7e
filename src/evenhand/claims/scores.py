"""A model's scores by kind, each [rows, classes]: `p`, or else `te`, `nde` and `tie`."""

from collections.abc import Sequence

import polars as pl
from torch import Tensor

Scores = dict[str, Tensor]


def deciding(scores: Scores) -> Tensor:
    """The scores whose largest is the verdict."""
    return scores["tie"] if "tie" in scores else scores["p"]


def verdict_table(scores: Scores, classes: Sequence[str]) -> pl.DataFrame:
    """The verdict and the scores, one row for each of theirs."""
    names, scores = pl.Series(classes), {kind: values.cpu() for kind, values in scores.items()}
    columns = {"verdict": names.gather(deciding(scores).argmax(1).numpy())}
    if "te" in scores:
        columns["verdict_te"] = names.gather(scores["te"].argmax(1).numpy())
    for kind, values in scores.items():
        for name, column in zip(classes, values.T, strict=True):
            columns[f"{kind}_{name.lower().replace(' ', '_')}"] = pl.Series(column.numpy())
    return pl.DataFrame(columns)
