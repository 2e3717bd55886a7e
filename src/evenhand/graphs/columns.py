"""How a node table's columns were turned into features, so that new nodes get the same."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from evenhand.errors import InputError, listing
from evenhand.files.categories import fold
from evenhand.files.numbers import read_numbers, without_gaps
from evenhand.files.tables import Table
from evenhand.files.times import holds_times, read_times
from evenhand.graphs.kinds import UNKNOWN

type Features = np.ndarray | sparse.csr_array
DECIMALS_OR_THOUSANDS = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"


class Numbers(NamedTuple):
    values: np.ndarray  # [rows, width], with NaN in the gaps
    are_times: bool = False


@dataclass
class NumericColumn:
    """Each list has one value for a column of numbers, and several for a column of vectors."""

    name: str
    fill: list[float]
    centre: list[float]
    scale: list[float]
    holds_times: bool = False

    @classmethod
    def fit(cls, name: str, numbers: np.ndarray, are_times: bool) -> NumericColumn:
        """Standardises the numbers, except those that are mostly zero, which stay sparse."""
        median = np.nan_to_num(np.nanmedian(numbers, 0))
        numbers = np.where(np.isnan(numbers), median, numbers)
        is_dense = (numbers != 0).mean(0) > 0.5
        centre = np.where(is_dense, numbers.mean(0), 0)
        scale = np.where(is_dense, numbers.std(0), np.abs(numbers).max(0))
        scale = np.where(scale > 0, scale, 1)
        return cls(name, median.tolist(), centre.tolist(), scale.tolist(), are_times)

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
    def from_dict(cls, stored: dict[str, Any]) -> FeatureColumns:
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
        if numbers is None or numbers.are_times != fitted.holds_times:
            text = without_gaps(table.text(column))
            held = "dates" if fitted.holds_times else "numbers"
            table.refuse(text.is_not_null(), f"{column} is {{}}, but held {held} in training", text)
            return np.full((len(text), width), np.nan)
        if (found := numbers.values.shape[1]) != width:
            raise InputError(
                f"{table.path}: {column} has {found} numbers in a row, and had {width} in training"
            )
        _require_clear_marks(table, column)
        return numbers.values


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


def numbers_in(table: Table, column: str, advice: str, time_format: str | None) -> Numbers | None:
    """The column's values, if it holds vectors, numbers or times."""
    if (vectors := _vectors(table, column, advice)) is not None:
        return Numbers(vectors)
    if (numbers := read_numbers(table, column, advice)) is not None:
        return Numbers(numbers.to_numpy()[:, None])
    if holds_times(table, column):
        return Numbers(_seconds(table, column, time_format).to_numpy()[:, None], are_times=True)
    return None


def _seconds(table: Table, column: str, time_format: str | None) -> pl.Series:
    """One unit for every format, since new nodes can come in another than the run's table did."""
    values = table.frame[column]
    if values.dtype in (pl.Date, pl.Datetime):
        return values.dt.epoch("ms") / 1000
    times = read_times(table, column, time_format).cast(pl.Float64)
    return times / 1e6 if time_format else times  # A format gives microseconds.


def _require_clear_marks(table: Table, column: str) -> None:
    """A whole column is scaled, so there it does not matter whether 1.250 is 1250. In a few new
    rows it does."""
    text = table.text(column)
    is_marked = text.str.contains("[.,]")
    if table.separator == ";" and text.filter(is_marked).str.contains(DECIMALS_OR_THOUSANDS).all():
        cause = f"{column} is {{}}, which has either decimals or thousands; "
        table.refuse(is_marked, cause + "write a fourth decimal, or no separator", text)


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
