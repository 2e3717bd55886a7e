"""A node table's columns as features and as sensitive groups."""

import numpy as np
import polars as pl
import torch
from scipy import sparse

from evenhand.files.tables import Table
from evenhand.graphs.graph import UNKNOWN
from evenhand.graphs.reading import plain_integers


def categories(text: pl.Series) -> tuple[np.ndarray, list[str]]:
    """Each value's code, or UNKNOWN, and the codes' names. Case and spacing do not count."""
    folded = fold(text)
    codes = folded.rank("dense").cast(pl.Int64).fill_null(UNKNOWN + 1) - 1
    names = pl.DataFrame({"code": codes, "name": plain_integers(text)}).drop_nulls()
    return codes.to_numpy(), names.unique("code", keep="first").sort("code")["name"].to_list()


def fold(text: pl.Series) -> pl.Series:
    plain = plain_integers(text.str.normalize("NFKC")).str.to_lowercase()
    return plain.str.replace_all(r"\s+", " ").str.replace(r"\b\.$", "")


def read_groups(table: Table, column: str, missing: list[str]) -> tuple[torch.Tensor, list[str]]:
    text = table.text(column)
    is_missing = fold(text).is_in(fold(pl.Series(missing, dtype=pl.String)).implode())
    codes, names = categories(text.set(is_missing.fill_null(True), None))
    return torch.tensor(codes), names


def read_features(
    table: Table, columns: list[str]
) -> tuple[np.ndarray | sparse.csr_array | None, list[str]]:
    """Numbers and one-hot categories, and the columns left out as free text or as empty."""
    numeric, categorical, ignored = [], [], []
    for column in columns:
        if (numbers := _numbers(table, column)) is not None:
            numeric.append(numbers)
            continue
        codes, names = categories(table.text(column))
        if not names or len(names) > max(len(codes) // 2, 2):
            ignored.append(column)
            continue
        rows = np.flatnonzero(codes != UNKNOWN)
        shape = len(codes), len(names)
        categorical.append(
            sparse.csr_array((np.ones(len(rows), "float32"), (rows, codes[rows])), shape)
        )
    dense = [_scaled(np.hstack(numeric))] if numeric else []
    if categorical:
        return sparse.hstack([*map(sparse.csr_array, dense), *categorical], format="csr"), ignored
    return dense[0] if dense else None, ignored


def _numbers(table: Table, column: str) -> np.ndarray | None:
    """[rows, width] if most of the column is numbers. Then all of it has to be."""
    values = table.frame[column]
    if isinstance(values.dtype, pl.List | pl.Array) and values.dtype.inner.is_numeric():
        lengths = values.cast(pl.List(pl.Float64)).list.len()
        table.refuse(lengths.ne_missing(lengths[0]), f"{column} has another length than above")
        numbers = np.vstack(list(values.to_numpy()))
    else:
        if not values.dtype.is_numeric():
            text = table.text(column)
            # Spreadsheets in many languages write a decimal comma.
            values = text.str.replace(r"^(-?\d+),(\d{1,2}|\d{4,})$", "$1.$2").cast(
                pl.Float64, strict=False
            )
            if 2 * text.str.contains(r"^[-+.,'\s\deE]*\d$").sum() <= text.count():
                return None
        numbers = values.cast(pl.Float64).to_numpy()[:, None]
    is_bad = pl.Series(~np.isfinite(numbers).all(1))
    if is_bad.any():
        cause = f"the feature {column} is {{}}, not a finite number"
        cause += "; mend it, or list the others in data.features"
        table.refuse(is_bad, cause, table.text(column).fill_null("empty"))
    return numbers


def _scaled(numbers: np.ndarray) -> np.ndarray:
    """Standardise the columns, except those that are mostly zero, which stay sparse."""
    is_dense = (numbers != 0).mean(0) > 0.5
    centre = np.where(is_dense, numbers.mean(0), 0)
    scale = np.where(is_dense, numbers.std(0), np.abs(numbers).max(0))
    return ((numbers - centre) / np.where(scale > 0, scale, 1)).astype("float32")
