"""The sensitive attribute's groups, and the columns that only repeat them."""

import numpy as np
import polars as pl

from evenhand.files.categories import categories, known_categories
from evenhand.files.tables import Table
from evenhand.graphs.kinds import UNKNOWN
from evenhand.graphs.pairs import read_flags

# A copy can have typing errors, and a one-hot pair has rows in which neither column is set.
COPY_AGREEMENT, ONE_HOT_AGREEMENT = 0.9, 0.7
SAMPLE_ROWS, ROWS_PER_VALUE = 20_000, 3


def read_groups(
    table: Table, columns: list[str], missing: list[str]
) -> tuple[np.ndarray, list[str]]:
    """Each node's group and the groups' names, from one column or from several one-hot ones."""
    if len(columns) > 1:
        is_set = np.stack([read_flags(table, column).to_numpy() for column in columns], 1)
        table.refuse(pl.Series(is_set.sum(1)) > 1, "several of the sensitive columns are set")
        names = pl.Series(columns).gather(is_set.argmax(1))
        return categories(names.set(pl.Series(is_set.sum(1)) == 0, None))
    return known_categories(table.text(columns[0]), missing)


def is_copy(values: np.ndarray, groups: np.ndarray, is_sibling: bool = False) -> bool:
    """Whether a column follows from the group, or is the group in other words.

    `values` has a number or a code for each node, and NaN in its gaps. A sibling's name starts
    like the attribute's, as `race_b` does for `race_a`.
    """
    step = len(values) // SAMPLE_ROWS + 1
    values, groups = values[::step], groups[::step]
    is_known = (groups != UNKNOWN) & ~np.isnan(values)
    if not is_known.any():
        return False
    codes, groups = (np.unique(each[is_known], return_inverse=True)[1] for each in (values, groups))
    if codes.max() > len(codes) / ROWS_PER_VALUE + groups.max():
        return False  # With so many values, any column would tell the group.
    counts = np.zeros((groups.max() + 1, codes.max() + 1), int)
    np.add.at(counts, (groups, codes), 1)
    if codes.max() > 2 * groups.max() + 3:  # Finer than the attribute, as age is than age group.
        return _predictability(counts.T) == 1
    agreement = max(_predictability(counts), _predictability(counts.T))
    if counts.shape == (2, 2) and counts[1, 1] == 0:  # The two are never set together.
        return is_sibling or agreement >= ONE_HOT_AGREEMENT
    return agreement >= COPY_AGREEMENT


def _predictability(counts: np.ndarray) -> float:
    """Goodman and Kruskal's lambda: the share of the errors in guessing a cell's column that
    knowing its row saves. A row with one member tells nothing, so it does not count."""
    counts = counts[counts.sum(1) > 1]
    errors_without = counts.sum() - counts.sum(0).max(initial=0)
    errors_with = counts.sum() - counts.max(1, initial=0).sum()
    return 1 - errors_with / errors_without if errors_without > 1 else 0.0
