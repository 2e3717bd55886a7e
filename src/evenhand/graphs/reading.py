"""Pairs of node ids in a table. Both the edge table and `predict` read them here."""

from pathlib import Path

import polars as pl

from evenhand.errors import InputError
from evenhand.files.tables import UNNAMED, Table, is_delimited, read_table

SOURCE = ("source", "src", "from", "u", "source_id", "node1")
TARGET = ("target", "dst", "to", "v", "target_id", "node2")


def read_pairs(
    path: str | Path, ids: pl.Series, source: str | None = None, target: str | None = None
) -> tuple[Table, dict[str, pl.Series]]:
    """The table, and for its two columns of ids, each row's position in `ids`."""
    table = read_table(path, header=False)
    if is_delimited(table.path):
        first_row = pl.Series(table.frame.row(0)[:2], dtype=pl.String).str.strip_chars()
        # A first row that names a node is no header.
        if positions(first_row, ids).null_count() == len(first_row):
            table = read_table(path)
    names = [
        table.require(given) if given else table.find(*usual)
        for given, usual in ((source, SOURCE), (target, TARGET))
    ]
    others = [
        name for name in table.frame.columns if name not in names and not name.startswith(UNNAMED)
    ]
    if names.count(None) > len(others):
        raise InputError(f"{path} needs two columns of node ids")
    ends = {}
    for name in (name or others.pop(0) for name in names):
        written = table.text(name)
        table.refuse(written.is_null(), f"no node in the column {name}")
        ends[name] = positions(written, ids)
        table.refuse(ends[name].is_null(), "the node {} is not in the node table", written)
    return table, ends


def positions(written: pl.Series, ids: pl.Series) -> pl.Series:
    """Where each id stands in `ids`, or null. `8.38e+02` finds 838, unless it is an id itself."""
    numbers = pl.Series(range(len(ids)))
    found = written.replace_strict(ids, numbers, default=None, return_dtype=pl.Int64)
    if found.has_nulls():
        plain = plain_integers(ids.str.normalize())
        is_clear = plain.is_unique()
        found = found.fill_null(
            plain_integers(written.str.normalize()).replace_strict(
                plain.filter(is_clear),
                numbers.filter(is_clear),
                default=None,
                return_dtype=pl.Int64,
            )
        )
    return found


def plain_integers(text: pl.Series) -> pl.Series:
    """Whole numbers that were saved as floats, as integers. Longer ones have lost digits."""
    cell = pl.first()
    number = cell.cast(pl.Float64, strict=False)
    is_whole = cell.str.contains(r"\.") & (number == number.round()) & (number.abs() < 1e15)
    plain = (
        pl.when(is_whole).then(number.cast(pl.Int64, strict=False).cast(pl.String)).otherwise(cell)
    )
    return text.to_frame().select(plain).to_series()
