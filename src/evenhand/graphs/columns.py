"""How a node table's columns were turned into features, so that new nodes get the same."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from evenhand.errors import InputError, listing
from evenhand.files.categories import fold
from evenhand.files.numbers import read_numbers, without_gaps
from evenhand.files.tables import Table
from evenhand.files.times import holds_times, read_times
from evenhand.graphs.kinds import UNKNOWN

Features: TypeAlias = np.ndarray | sparse.csr_array


@dataclass
class NumericColumn:
    """Each list has one value for a column of numbers, and several for a column of vectors."""

    name: str
    fill: list[float]
    centre: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, name: str, numbers: np.ndarray) -> "NumericColumn":
        """Standardises the numbers, except those that are mostly zero, which stay sparse."""
        median = np.nan_to_num(np.nanmedian(numbers, 0))
        numbers = np.where(np.isnan(numbers), median, numbers)
        is_dense = (numbers != 0).mean(0) > 0.5
        centre = np.where(is_dense, numbers.mean(0), 0)
        scale = np.where(is_dense, numbers.std(0), np.abs(numbers).max(0))
        return cls(name, median.tolist(), centre.tolist(), np.where(scale > 0, scale, 1).tolist())

    def encode(self, numbers: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(numbers), self.fill, numbers)
        return ((filled - self.centre) / self.scale).astype("float32")


@dataclass
class CategoryColumn:
    name: str
    values: list[str]

    def encode(self, codes: np.ndarray) -> sparse.csr_array:
        rows = np.flatnonzero(codes != UNKNOWN)
        ones, shape = np.ones(len(rows), "float32"), (len(codes), len(self.values))
        return sparse.csr_array((ones, (rows, codes[rows])), shape)


@dataclass
class FeatureColumns:
    numeric: list[NumericColumn] = field(default_factory=list)
    categories: list[CategoryColumn] = field(default_factory=list)
    time_format: str | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "FeatureColumns":
        numeric = [NumericColumn(**each) for each in stored["numeric"]]
        categories = [CategoryColumn(**each) for each in stored["categories"]]
        return cls(numeric, categories, stored["time_format"])

    def read(self, table: Table) -> Features | None:
        """The features of another table's rows. A category that is new counts as missing."""
        dense = [each.encode(self._numbers(table, each)) for each in self.numeric]
        one_hot = [each.encode(self._codes(table, each)) for each in self.categories]
        return side_by_side(dense, one_hot)

    def _codes(self, table: Table, fitted: CategoryColumn) -> np.ndarray:
        text = table.text(table.require(fitted.name))
        codes = codes_among(text, fitted.values)
        if len(new := text.filter(codes == UNKNOWN).drop_nulls().unique(maintain_order=True)):
            table.remarks.append(f"new in {fitted.name}, and taken as missing: {listing(new)}")
        return codes

    def _numbers(self, table: Table, fitted: NumericColumn) -> np.ndarray:
        column, width = table.require(fitted.name), len(fitted.fill)
        numbers = numbers_in(table, column, "mend it", self.time_format)
        if numbers is None:
            text = without_gaps(table.text(column))
            table.refuse(
                text.is_not_null(), f"{column} is {{}}, but held numbers in training", text
            )
            return np.full((len(text), width), np.nan)
        if numbers.shape[1] != width:
            raise InputError(
                f"{table.path}: {column} has {numbers.shape[1]} numbers in a row, and had {width} "
                "in training"
            )
        return numbers


def side_by_side(dense: list[np.ndarray], one_hot: list[sparse.csr_array]) -> Features | None:
    joined = [np.hstack(dense)] if dense else []
    if one_hot:
        return sparse.hstack([*map(sparse.csr_array, joined), *one_hot], format="csr")
    return joined[0] if joined else None


def codes_among(text: pl.Series, names: list[str]) -> np.ndarray:
    """Each value's place among the names, or UNKNOWN. Case and spacing do not count."""
    known, places = fold(pl.Series(names, dtype=pl.String)), range(len(names))
    codes = fold(text).replace_strict(known, places, default=UNKNOWN, return_dtype=pl.Int64)
    return codes.to_numpy()


def numbers_in(
    table: Table, column: str, advice: str, time_format: str | None
) -> np.ndarray | None:
    """[rows, width], with NaN in the gaps, if the column holds numbers, times or vectors."""
    if (vectors := _vectors(table, column, advice)) is not None:
        return vectors
    numbers = read_numbers(table, column, advice)
    if numbers is None and holds_times(table, column):
        numbers = read_times(table, column, time_format)
    return None if numbers is None else numbers.cast(pl.Float64).to_numpy()[:, None]


def _vectors(table: Table, column: str, advice: str) -> np.ndarray | None:
    """The column as a matrix, if its cells are lists of numbers."""
    values = table.frame[column]
    if values.dtype == pl.String and values.head(10).str.contains(r"^\[-?\d").any():
        with suppress(ValueError, TypeError):
            parsed = [cell and json.loads(cell) for cell in table.text(column)]
            values = pl.Series(parsed, dtype=pl.List(pl.Float64))
    if not (isinstance(values.dtype, pl.List | pl.Array) and values.dtype.inner.is_numeric()):
        return None
    lists = values.cast(pl.List(pl.Float64))
    lengths = lists.list.len()
    if not (width := lengths.drop_nulls().first()):
        return None
    table.refuse(lengths != width, f"{column} has another length than above; {advice}")
    matrix = lists.cast(pl.Array(pl.Float64, width)).to_numpy()  # type: ignore[arg-type]
    table.refuse(pl.Series(np.isinf(matrix).any(1)), f"{column} holds infinity; {advice}")
    return matrix
