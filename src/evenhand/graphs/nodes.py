"""Which rows of a node table are nodes, and what their ids are."""

import re

import polars as pl

from evenhand.errors import InputError
from evenhand.files.categories import plain_integers
from evenhand.files.tables import Table, fold_name, is_index, to_text
from evenhand.graphs.ids import is_counter, known_share

ID = ("id", "node", "node_id")
ID_LIKE = re.compile(r"(^|_|user|node)id(_|$)|^(node|user|vertex)s?$")
SUMMARY = r"(?i)^(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt|mean|average|median):?$"
SAMPLE_ROWS = 2000
MOST = 0.9


def without_summaries(nodes: Table, mentioned: pl.Series) -> tuple[Table, list[str]]:
    """The table without its totals and footnotes, and a name for each of those."""
    cells = pl.DataFrame([nodes.text(column) for column in nodes.frame.columns[:3]])
    first = pl.coalesce(pl.all())
    stands_alone = pl.sum_horizontal(pl.all().is_not_null()) == 1
    is_prose = (stands_alone & first.str.contains(r" |^\W+$")).fill_null(False)
    is_footnote = is_prose.cast(pl.Int8).cum_min(reverse=True) == 1
    # A word such as `average` can also be one of a column's categories.
    is_total = first.str.contains(SUMMARY) & (first.is_unique() | first.str.contains("(?i)total"))
    is_extra = ((is_total | is_footnote) & ~first.is_in(mentioned.implode())).fill_null(False)
    rows = cells.select(label=first, is_extra=is_extra).with_columns(row=nodes.row_numbers)
    names = [f"{label[:40]!r} in row {row}" for label, _, row in rows.filter("is_extra").rows()]
    return nodes.where(~rows["is_extra"]), names


def find_id_column(nodes: Table, mentioned: pl.Series, sensitive: list[str]) -> str | None:
    """The column whose values the edges use, or None if they use row numbers."""
    sample = mentioned.sample(min(SAMPLE_ROWS, len(mentioned)), seed=0)
    usual = nodes.find(*ID)
    if usual and usual not in sensitive and known_share(sample, nodes.text(usual)) >= MOST:
        return usual
    columns = [name for name in nodes.frame.columns if name not in sensitive]
    candidates = sorted((name for name in columns if _could_be_ids(nodes, name)), key=is_index)
    shares = {name: known_share(sample, nodes.text(name)) for name in candidates}
    if fitting := [name for name in candidates if shares[name] >= MOST]:
        return _settle_rivals(nodes, fitting)
    if not any(map(is_id_like, candidates)) and _are_row_numbers(mentioned, len(nodes.frame)):
        return None
    if not candidates:
        raise InputError(f"{nodes.path}: no column holds the edges' node ids; name it in data.id")
    # Reading the edges will name the first node that this column lacks.
    return max(candidates, key=lambda name: (shares[name] > 0.5, is_id_like(name), shares[name]))


def read_ids(nodes: Table, column: str) -> pl.Series:
    ids = nodes.text(column)
    if nodes.frame[column].dtype.is_float():
        ids = plain_integers(ids)
    nodes.refuse(ids.is_null(), "no node id")
    nodes.refuse(~ids.is_first_distinct(), "the node {} stands twice", ids)
    return ids


def first_row_number(nodes: Table, mentioned: pl.Series) -> int:
    """Whether the edges count the rows from 0 or from 1."""
    numbers = mentioned.cast(pl.Float64)
    if numbers.min() == 0:
        return 0
    if numbers.max() == len(nodes.frame):
        return 1
    raise InputError(
        f"{nodes.path} has no column of ids, and the edges could count its rows from 0 or from 1; "
        "say which in data.number_from"
    )


def is_id_like(column: str) -> bool:
    return bool(ID_LIKE.search(fold_name(column)))


def _could_be_ids(nodes: Table, column: str) -> bool:
    sample = to_text(nodes.frame[column].head(SAMPLE_ROWS)).str.strip_chars()
    numbers = sample.cast(pl.Float64, strict=False)
    is_measured = (numbers != numbers.round()).any() and column != nodes.frame.columns[0]
    return 2 * sample.n_unique() > len(sample) and not is_measured


def _settle_rivals(nodes: Table, fitting: list[str]) -> str:
    """The first column that fits, unless it only counts the rows and another one fits too."""
    first, *others = fitting
    if is_id_like(first) or not is_counter(nodes.text(first)):
        return first
    for other in others:
        if not is_index(other) and not is_counter(nodes.text(other)):
            if is_id_like(other):
                return other
            raise InputError(
                f"{nodes.path}: both {first} and {other} could be the ids; say which in data.id"
            )
    return first


def _are_row_numbers(mentioned: pl.Series, rows: int) -> bool:
    numbers = plain_integers(mentioned).cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and numbers.is_between(0, rows).all()
