"""A node table's columns as features."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from evenhand.files.categories import categories
from evenhand.files.tables import Table, fold_name, is_index
from evenhand.graphs.columns import (
    CategoryColumn,
    FeatureColumns,
    Features,
    Numbers,
    NumericColumn,
    numbers_in,
    side_by_side,
)
from evenhand.graphs.graph import PARTS
from evenhand.graphs.groups import is_copy
from evenhand.graphs.ids import is_counter
from evenhand.graphs.kinds import UNKNOWN
from evenhand.graphs.nodes import is_id_like

SPLIT = re.compile(r"split|fold|(is_)?(train|val|valid|test)(_mask)?")
ADVICE = "mend it, or list the column in data.exclude"
COPY = "a copy of the sensitive attribute"


@dataclass
class FeatureReader:
    """Takes columns one by one: numbers are scaled, and categories become one-hot.

    It notes in `columns` what it does to each.
    """

    table: Table
    groups: np.ndarray
    sensitive: list[str]
    columns: FeatureColumns
    used: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # By reason.
    filled: dict[str, int] = field(default_factory=dict)  # How many gaps each column had.
    numeric: list[np.ndarray] = field(default_factory=list)
    one_hot: list[sparse.csr_array] = field(default_factory=list)

    def add(self, column: str, is_asked_for: bool) -> None:
        """A column that the user asked for is taken even if it looks like bookkeeping."""
        reason = None if is_asked_for else self._bookkeeping(column)
        if reason is None:
            numbers = numbers_in(self.table, column, ADVICE, self.columns.time_format)
            reason = self._add_numbers(column, numbers) if numbers else self._add_category(column)
        if reason:
            self.left_out[reason].append(column)
        else:
            self.used.append(column)

    def matrix(self) -> Features | None:
        return side_by_side(self.numeric, self.one_hot)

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

    def _add_numbers(self, column: str, numbers: Numbers) -> str | None:
        """Returns why the column is left out, if it is."""
        values = numbers.values
        if values.shape[1] == 1 and self._is_copy(column, values[:, 0]):
            return COPY
        if (is_gap := np.isnan(values)).any():
            self.filled[column] = int(is_gap.any(1).sum())
        self.columns.numeric.append(fitted := NumericColumn.fit(column, values, numbers.are_times))
        self.numeric.append(fitted.encode(values))
        return None

    def _add_category(self, column: str) -> str | None:
        codes, names = categories(self.table.text(column))
        if self._is_copy(column, np.where(codes == UNKNOWN, np.nan, codes)):
            return COPY
        if not names or len(names) > max(len(codes) // 2, 2):
            return "free text" if names else "empty"
        self.columns.categories.append(fitted := CategoryColumn(column, names))
        self.one_hot.append(fitted.encode(codes))
        return None

    def _is_copy(self, column: str, values: np.ndarray) -> bool:
        prefix = _prefix(column)
        return is_copy(values, self.groups, bool(prefix) and prefix == _prefix(self.sensitive[0]))


def _prefix(column: str) -> str:
    """The part of a one-hot column's name that its siblings share."""
    return re.sub(r"[^\W_]*$", "", column)
