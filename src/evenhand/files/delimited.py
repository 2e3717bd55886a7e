"""The rows of a CSV or TSV file, or of a list with spaces between its fields.

Python's csv module parses the quoting. Unlike Polars' reader, it takes a quotation mark inside a
cell as text, and it knows the line that it is on.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError
from evenhand.files.grid import Grid, is_comment
from evenhand.files.text import format_suffix, read_text

SEPARATORS = "\t;|, "  # Of two that fit equally well, the earlier is less likely to be text.
SAMPLE_ROWS, SAMPLE_CHARACTERS = 200, 2**22
MAX_CELL_CHARACTERS = 2**30


def read_delimited(path: Path) -> Grid:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    text = read_text(path)
    separator = _separator(text, is_list=format_suffix(path) not in (".csv", ".tsv"))
    if '"' in text:
        try:
            grid = Grid.of(path, _quoted_rows(path, text, separator), separator)
            _refuse_merged_rows(grid, text)
            return grid
        except InputError:
            # Many tab-separated files use no quoting, so that a mark is text wherever it stands.
            if separator not in "\t ":
                raise
    return _split(path, text, separator)


def _split(path: Path, text: str, separator: str) -> Grid:
    """With no quoting, each line is a row and each separator ends a cell."""
    lines = pl.Series([text]).str.split("\n").explode()
    if separator == " ":
        lines = lines.str.replace_all("[ \t]+", " ").str.strip_chars(" ")
    rows = lines.str.split(separator)
    bounds = np.append(0, rows.list.len().to_numpy().cumsum(dtype=np.int64))
    return Grid(path, rows.explode(), bounds, np.arange(len(bounds)), separator)


def _quoted_rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number of the line that it ends on."""
    reader = _reader(io.StringIO(text), separator, strict=True)
    last_line = 0
    try:
        for cells in reader:
            yield (last_line := reader.line_num), cells
    except csv.Error:
        raise _open_quote(path, last_line + 1, "does not close at the cell's end") from None


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").rstrip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(text: str, is_list: bool) -> str:
    """The one that splits the most rows into the same number of cells.

    `is_list` says that the file's name does not promise CSV or TSV, so spaces are as likely.
    """
    lines = io.StringIO(text[:SAMPLE_CHARACTERS])

    def agreement(separator: str) -> float:
        lines.seek(0)
        content = (line for line in lines if line.strip() and not is_comment(line))
        widths = []
        with suppress(csv.Error):
            widths = [len(cells) for cells in islice(_reader(content, separator), SAMPLE_ROWS)]
        counts = Counter(width for width in widths if width > 1)
        return max(counts.values(), default=0) / max(len(widths), 1)

    scores = {separator: agreement(separator) for separator in SEPARATORS}
    if not is_list and (scores[" "] < 1 or any(scores[mark] > 0.5 for mark in SEPARATORS[:-1])):
        del scores[" "]  # In a CSV file, spaces are text unless nothing else fits.
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def _refuse_merged_rows(grid: Grid, text: str) -> None:
    """If every line is a whole row, a cell that spans lines comes from two stray marks."""
    if not len(grid.spanning_lines()):
        return
    counts = {line.count(grid.separator) for line in text.split("\n") if line.strip()}
    if len(counts) == 1 and counts != {0}:
        raise _open_quote(grid.path, grid.spanning_lines()[0], "swallows the next rows")


def _open_quote(path: Path, line: int, fault: str) -> InputError:
    return InputError(
        f"{path}, row {line}: a quotation mark opens a cell and {fault}; "
        'remove it, or quote the cell and write the mark as ""'
    )
