"""Pairs of node ids in a table. Both the edge table and `predict` read them here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from evenhand.errors import InputError, listing
from evenhand.files.categories import fold
from evenhand.files.tables import Table, fold_name, is_index
from evenhand.graphs.ids import is_counter, known_share, positions

SOURCE = ("source", "src", "from", "u", "source_id", "node1")
TARGET = ("target", "dst", "to", "v", "target_id", "node2")
LABEL = ("label", "edge_label", "is_edge", "edge", "is_link", "link", "exists", "connected")
WEIGHT = ("weight", "edge_weight")
# Columns that describe a pair, although their small numbers can look like ids.
ATTRIBUTE = re.compile(
    r"(edge_?)?(id|label|weight|type|sign)|count|rating|score|value|split|fold"
    r"|time(stamp)?|date|year|month|week|day|hour"
)
FLAGS = dict.fromkeys(["1", "true", "t", "yes", "y", "positive", "pos"], True)
FLAGS |= dict.fromkeys(["0", "-1", "false", "f", "no", "n", "negative", "neg"], False)
SAMPLE_ROWS = 10_000
NEW_NODE_HINT = " of the run; add it with --nodes"


@dataclass
class PairColumns:
    """The columns of a pair's two ends and of its label. None finds them by name or content.

    The `reserved` columns are known to be none of those.
    """

    source: str | None = None
    target: str | None = None
    label: str | None = None
    reserved: list[str] = field(default_factory=list)

    def within(self, table: Table) -> PairColumns:
        """Those of these columns that another table has too."""
        names = self.source, self.target, self.label
        source, target, label = (name and table.find(name) for name in names)
        if source and target:
            return PairColumns(source, target, label, self.reserved)
        # A file with no header can have the two ends alone, and then no position holds.
        return PairColumns(label=label, reserved=self.reserved if table.has_names else [])

    def mentioned(self, table: Table) -> pl.Series:
        """The distinct ids in the likeliest two columns. It needs no node table."""
        table = self.headed(table, ids=pl.Series([], dtype=pl.String))
        named, candidates = self._candidates(table)
        columns = [table.text(column) for column in [*named, *candidates][:2]]
        return pl.concat(columns).drop_nulls().unique().sort()

    def headed(self, table: Table, ids: pl.Series) -> Table:
        """The table with its first row as a header, unless that row is a pair."""
        if table.has_names:
            return table
        cells = pl.Series(table.frame.row(0), dtype=pl.String).str.strip_chars().replace("", None)
        filled = cells.drop_nulls()
        is_node = positions(filled, ids).is_not_null()
        names = {fold_name(cell) for cell in filled}
        if filled.is_duplicated().any() and not names & {*SOURCE, *TARGET}:
            is_header = False
        elif filled[:2].cast(pl.Float64, strict=False).count() == 2:
            # pandas names columns 0, 1, ... With no index, only the nodes tell that from a pair.
            is_default = filled.to_list() == [str(place) for place in range(len(filled))]
            is_header = is_default and (cells[0] is None or (len(ids) > 0 and not is_node[0]))
        elif names & {*SOURCE} and names & {*TARGET}:
            is_header = is_node.sum() < 2
        else:
            is_header = not is_node[:2].any() and is_node.sum() < 2
        if is_header and len(table.frame) == 1:
            raise InputError(f"{table.path} has no rows below its header {listing(filled)}")
        return table.with_header() if is_header else table

    def ends(self, table: Table, ids: pl.Series, hint: str) -> dict[str, pl.Series]:
        """For each of the two columns, every row's position in `ids`."""
        named, candidates = self._candidates(table)
        ends = {}
        for name in [*named, *_choose(table, candidates, 2 - len(named), ids)]:
            written = table.text(name)
            table.refuse(written.is_null(), f"no node in the column {name}")
            ends[name] = positions(written, ids)
            cause = f"the node {{}} is not in the node table{hint}"
            table.refuse(ends[name].is_null(), cause, written)
        return ends

    def others(self, table: Table, ends: Iterable[str]) -> list[str]:
        """The columns that say something more about a pair."""
        taken = {*ends, *map(table.find, self.reserved)}
        return [name for name in table.frame.columns if name not in taken and not is_index(name)]

    def is_edge(self, table: Table, others: list[str]) -> tuple[str | None, pl.Series]:
        """The column among `others` that marks non-edges, if any, and which rows are edges."""
        if self.label:
            return (column := table.require(self.label)), read_flags(table, column)
        flags = {column: _flags(table, column) for column in others}
        for column in others:
            if fold_name(column) in LABEL and not flags[column].has_nulls():
                return column, flags[column]
        for column in others:
            if fold_name(column) in WEIGHT:
                weights = table.text(column).str.replace(",", ".").cast(pl.Float64, strict=False)
                if (weights == 0).any():
                    return column, weights.ne_missing(0)
            is_binary = flags[column].count() == table.text(column).count()
            if flags[column].drop_nulls().n_unique() == 2 and (
                is_binary or fold_name(column) in LABEL
            ):
                cause = f"{column} is {{}}. If that marks a non-edge, add data.label={column}; "
                cause += f"if every row is an edge, add 'data.exclude=[{column}]'"
                table.refuse(~flags[column], cause, table.text(column))
        return None, pl.repeat(True, len(table.frame), eager=True)

    def _candidates(self, table: Table) -> tuple[list[str], list[str]]:
        """The ends that are known by name, and the columns that could be the others."""
        named = [table.require(name) for name in (self.source, self.target) if name]
        if len(set(named)) < len(named):
            raise InputError("data.source and data.target name the same column")
        usual = [table.find(*SOURCE), table.find(*TARGET)]
        # Alone, `source` is as likely to be a data source, and `target` a label.
        if all(usual) and set(named) <= set(usual):
            return [name for name in usual if name], []
        taken = {*named, *(table.find(name) for name in [*self.reserved, self.label] if name)}
        free = [column for column in table.frame.columns if column not in taken]
        no_index = [column for column in free if not is_index(column)]
        likely = [column for column in no_index if not ATTRIBUTE.fullmatch(fold_name(column))]
        for candidates in (likely, no_index, free):
            if len(named) + len(candidates) >= 2:
                return named, candidates
        raise InputError(f"{table.path} needs two columns of node ids")


def read_flags(table: Table, column: str) -> pl.Series:
    flags = _flags(table, column)
    written = table.text(column).fill_null("")
    table.refuse(flags.is_null(), f"{column} is {{}}, not 0 or 1", written)
    return flags


def _flags(table: Table, column: str) -> pl.Series:
    text = table.text(column)
    distinct = text.drop_nulls().unique()
    meanings = fold(distinct).replace_strict(FLAGS, default=None, return_dtype=pl.Boolean)
    return text.replace_strict(distinct, meanings, default=None, return_dtype=pl.Boolean)


def _choose(table: Table, candidates: list[str], count: int, ids: pl.Series) -> list[str]:
    """The first columns that hold nodes, unless a later one is as likely to be an end."""
    if count in (0, len(candidates)):
        return candidates[:count]
    text = {column: table.text(column) for column in candidates}
    fitting = [name for name in text if known_share(text[name].head(SAMPLE_ROWS), ids) > 0.9]
    if len(fitting) < count:
        return candidates[:count]
    chosen, spare = fitting[:count], fitting[count:]
    fewest_nodes = min(text[column].n_unique() for column in chosen)
    has_counter = any(is_counter(text[column]) for column in chosen)
    if any(has_counter or text[column].n_unique() > fewest_nodes for column in spare):
        raise InputError(
            f"{table.path}: the columns {listing(fitting)} could all be node ids; call two of "
            "them source and target, or name them in data.source and data.target"
        )
    return chosen
