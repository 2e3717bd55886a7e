"""A node table's columns as features."""

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy import sparse

from evenhand.files.numbers import read_numbers
from evenhand.files.tables import Table, fold_name, is_index
from evenhand.files.times import holds_times, read_times
from evenhand.graphs.graph import PARTS
from evenhand.graphs.groups import categories, is_copy
from evenhand.graphs.ids import is_counter
from evenhand.graphs.kinds import UNKNOWN
from evenhand.graphs.nodes import is_id_like

SPLIT = re.compile(r"split|fold|(is_)?(train|val|valid|test)(_mask)?")
ADVICE = "mend it, or list the column in data.exclude"


@dataclass
class FeatureReader:
    """Takes columns one by one: numbers are scaled, and categories become one-hot."""

    table: Table
    groups: np.ndarray
    sensitive: list[str]
    time_format: str | None = None
    used: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # By reason.
    filled: dict[str, int] = field(default_factory=dict)  # How many gaps each column had.
    numeric: list[np.ndarray] = field(default_factory=list)
    one_hot: list[sparse.csr_array] = field(default_factory=list)

    def add(self, column: str, is_asked_for: bool) -> None:
        """A column that the user asked for is taken even if it looks like bookkeeping."""
        reason = None if is_asked_for else self._bookkeeping(column)
        if reason is None:
            numbers = self._numbers(column)
            reason = self._add_category(column) if numbers is None else self._add(column, numbers)
        (self.left_out[reason] if reason else self.used).append(column)

    def matrix(self) -> np.ndarray | sparse.csr_array | None:
        dense = [_scaled(np.hstack(self.numeric))] if self.numeric else []
        if self.one_hot:
            return sparse.hstack([*map(sparse.csr_array, dense), *self.one_hot], format="csr")
        return dense[0] if dense else None

    def _bookkeeping(self, column: str) -> str | None:
        text = self.table.text(column)
        if is_index(column) or is_counter(text):
            return "an index"
        if is_id_like(column) and text.is_unique().all():
            return "another id"
        words = {word.lower() for word in text.head(1000).unique() if word}
        if SPLIT.fullmatch(fold_name(column)) or (words and words <= PARTS.keys()):
            return "a split"
        return None

    def _numbers(self, column: str) -> np.ndarray | None:
        """[rows, width], with NaN in the gaps."""
        if (vectors := _vectors(self.table, column)) is not None:
            return vectors
        numbers = read_numbers(self.table, column, ADVICE)
        if numbers is None and holds_times(self.table, column):
            numbers = read_times(self.table, column, self.time_format)
        return None if numbers is None else numbers.cast(pl.Float64).to_numpy()[:, None]

    def _add(self, column: str, numbers: np.ndarray) -> str | None:
        """Returns why the column is left out, if it is."""
        if numbers.shape[1] == 1 and self._is_copy(column, numbers[:, 0]):
            return "a copy of the sensitive attribute"
        if (is_gap := np.isnan(numbers)).any():
            self.filled[column] = int(is_gap.any(1).sum())
            numbers = np.where(is_gap, np.nan_to_num(np.nanmedian(numbers, 0)), numbers)
        self.numeric.append(numbers)
        return None

    def _add_category(self, column: str) -> str | None:
        codes, names = categories(self.table.text(column))
        if self._is_copy(column, np.where(codes == UNKNOWN, np.nan, codes)):
            return "a copy of the sensitive attribute"
        if not names or len(names) > max(len(codes) // 2, 2):
            return "free text" if names else "empty"
        rows = np.flatnonzero(codes != UNKNOWN)
        ones, shape = np.ones(len(rows), "float32"), (len(codes), len(names))
        self.one_hot.append(sparse.csr_array((ones, (rows, codes[rows])), shape))
        return None

    def _is_copy(self, column: str, values: np.ndarray) -> bool:
        prefix = _prefix(column)
        return is_copy(values, self.groups, bool(prefix) and prefix == _prefix(self.sensitive[0]))


def _prefix(column: str) -> str:
    """The part of a one-hot column's name that its siblings share."""
    return re.sub(r"[^\W_]*$", "", column)


def _vectors(table: Table, column: str) -> np.ndarray | None:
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
    table.refuse(lengths != width, f"{column} has another length than above; {ADVICE}")
    matrix = lists.cast(pl.Array(pl.Float64, width)).to_numpy()  # type: ignore[arg-type]
    table.refuse(pl.Series(np.isinf(matrix).any(1)), f"{column} holds infinity; {ADVICE}")
    return matrix


def _scaled(numbers: np.ndarray) -> np.ndarray:
    """Standardise the columns, except those that are mostly zero, which stay sparse."""
    is_dense = (numbers != 0).mean(0) > 0.5
    centre = np.where(is_dense, numbers.mean(0), 0)
    scale = np.where(is_dense, numbers.std(0), np.abs(numbers).max(0))
    return ((numbers - centre) / np.where(scale > 0, scale, 1)).astype("float32")
