"""The cells of a text file or a worksheet, and where among them the table is."""

import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.errors import InputError, counted

COMMENT = re.compile(r"^\s*[#%]+(\s|$)")
CELLS_AT_ONCE = 2**18


def is_comment(text: str) -> bool:
    """`# a note` is a comment, and `#hashtag` can be a value."""
    return bool(COMMENT.match(text))


@dataclass
class Grid:
    """Rows of any length. Row i has the cells from `bounds[i]` up to `bounds[i + 1]`."""

    path: Path
    cells: pl.Series
    bounds: np.ndarray
    lines: np.ndarray  # Row i starts after line `lines[i]` and ends on `lines[i + 1]`.
    separator: str

    @classmethod
    def of(cls, path: Path, rows: Iterable[tuple[int, list[str]]], separator: str = "") -> Grid:
        """From each row's last line and its cells."""
        lengths, lines = array("q", [0]), array("q", [0])
        chunks: list[pl.Series] = []
        waiting: list[str] = []
        for line, cells in rows:
            waiting += cells or [""]
            lengths.append(len(cells) or 1)
            lines.append(line)
            if len(waiting) > CELLS_AT_ONCE:  # Python's strings take four times the memory.
                chunks.append(pl.Series(waiting, dtype=pl.String))
                waiting = []
        joined = pl.concat([*chunks, pl.Series(waiting, dtype=pl.String)], rechunk=True)
        return cls(path, joined, np.cumsum(lengths), np.asarray(lines), separator)

    def spanning_lines(self) -> np.ndarray:
        """The first line of each row that takes several."""
        return self.lines[:-1][np.diff(self.lines) > 1] + 1

    def table(self) -> tuple[pl.DataFrame, pl.Series, list[str]]:
        """The table's cells in columns named 0, 1, ..., each row's line, and what was skipped."""
        margin, widths = self._extent()
        is_note = self._notes(widths, margin)
        rows = np.flatnonzero((widths > 0) & ~is_note)
        if not len(rows):
            raise InputError(f"{self.path} has no rows")
        width, lines = widths[rows[0]], self.lines[rows] + 1
        if (too_wide := lines[widths[rows] > width]).size:
            raise InputError(
                f"{self.path}, row {too_wide[0]}: more fields than the {width} of row {lines[0]}"
            )
        remarks = []
        if (skipped := self.lines[:-1][is_note] + 1).size:
            count = counted(len(skipped), "title or comment line")
            remarks.append(f"{count} skipped (the first is line {skipped[0]})")
        if (spanning := self.spanning_lines()).size:
            count = counted(len(spanning), "row")
            remarks.append(f"{count} with a line break in a cell (the first at line {spanning[0]})")
        columns = {str(column): self._column(rows, margin + column) for column in range(width)}
        return pl.DataFrame(columns), pl.Series(lines), remarks

    def _extent(self) -> tuple[int, np.ndarray]:
        """How many columns on the left are empty, and each row's cells from there to its last."""
        starts = self.bounds[:-1]
        is_filled = (self.cells.str.strip_chars() != "").to_numpy()
        if not is_filled.any():
            raise InputError(f"{self.path} has no rows")
        columns = np.arange(len(is_filled)) - np.repeat(starts, np.diff(self.bounds))
        margin = int(columns[is_filled].min())
        return margin, np.maximum.reduceat((columns - margin + 1) * is_filled, starts)

    def _notes(self, widths: np.ndarray, margin: int) -> np.ndarray:
        """Which rows are comments, or titles above the table."""
        first_cells = self._column(np.arange(len(widths)), margin).fill_null("")
        is_marked = (first_cells.str.starts_with("#") | first_cells.str.starts_with("%")).to_numpy()
        reads_as_comment = first_cells.str.contains(COMMENT.pattern).to_numpy()
        plain_widths = widths[(widths > 1) & ~is_marked]
        usual = np.bincount(plain_widths).argmax() if plain_widths.size else widths.max()
        is_note = is_marked & (widths != usual)
        if self.separator == " ":  # A comment's words are cells, so their number says nothing.
            is_note |= is_marked & reads_as_comment
        for top, width in enumerate(widths):
            # A lone # heads a column of row numbers.
            is_remark = reads_as_comment[top] and first_cells[top].strip() != "#"
            if 2 * width > usual and not (is_note[top] or is_remark):
                break
            is_note[top] = width > 0
        # In the table, `#hashtag` starts a row if that has all its cells, even if some are empty.
        lengths = np.diff(self.bounds)
        below = slice(top + 1, None)
        is_note[below] &= reads_as_comment[below] | (lengths[below] != lengths[top])
        return is_note

    def _column(self, rows: np.ndarray, column: int) -> pl.Series:
        places = self.bounds[rows] + column
        is_short = places >= self.bounds[rows + 1]
        cells = self.cells.gather(np.where(is_short, 0, places))
        return cells.scatter(np.flatnonzero(is_short), None) if is_short.any() else cells
