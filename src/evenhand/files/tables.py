"""The one reader of tables: CSV, TSV, edge lists, JSON, JSON Lines, Parquet and Excel."""

import gzip
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl
lazy import fastexcel

from evenhand.errors import InputError, counted, listing
from evenhand.files.delimited import read_delimited
from evenhand.files.grid import Grid
from evenhand.files.paths import existing_file
from evenhand.files.records import as_text, read_records
from evenhand.files.text import format_suffix, is_gzipped

JSON_LINES = (".jsonl", ".ndjson")
# What pandas, R, Spark and spreadsheets call a column of row numbers, once folded.
INDEX = re.compile(r"unnamed:?_\d+|(__)?(index_)?level_\d+(__)?|index|idx|row_?(id|no|num\w*)?|")


@dataclass
class Table:
    """A file's rows. Values from text formats stay text, so `007` and `NA` keep their spelling."""

    path: Path
    frame: pl.DataFrame
    row_numbers: pl.Series  # As an editor or a spreadsheet counts them.
    remarks: list[str] = field(default_factory=list)  # Lines that were skipped or joined.
    has_names: bool = True  # If not, the columns are named 0, 1, ...
    separator: str = ""

    @classmethod
    def of(cls, name: str, /, **columns: Sequence[Any]) -> Table:
        """Values from Python, to be checked as a file's are."""
        lengths = {0 if isinstance(values, str) else len(values) for values in columns.values()}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError(f"{' and '.join(columns)} should be lists of one length, not empty")
        frame = pl.DataFrame(columns, strict=False)
        return cls(Path(name), frame, pl.Series(range(1, len(frame) + 1)))

    def with_header(self) -> Table:
        """The table with its first row as the columns' names, unless it has names."""
        if self.has_names:
            return self
        header = self.frame.row(0, named=True)
        names = [(cell or "").strip() or f"unnamed_{place}" for place, cell in header.items()]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"{self.path}: the header repeats {listing(repeated)}")
        # Files that were joined end to end have their header several times.
        is_header = pl.all_horizontal(pl.col(key).eq_missing(cell) for key, cell in header.items())
        rows = self.where(~self.frame.select(is_header).to_series())
        repeats = len(self.frame) - len(rows.frame) - 1
        remarks = [f"{counted(repeats, 'repeat')} of the header skipped"] if repeats else []
        frame = rows.frame.rename(dict(zip(header, names, strict=True)))
        return replace(rows, frame=frame, has_names=True, remarks=self.remarks + remarks)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, whatever its case and spacing."""
        for name in names:
            if name in self.frame.columns:
                return name
            matches = [each for each in self.frame.columns if fold_name(each) == fold_name(name)]
            if len(matches) > 1:
                raise InputError(f"{self.path}: the columns {listing(matches)} are ambiguous")
            if matches:
                return matches[0]
        return None

    def require(self, *names: str) -> str:
        if column := self.find(*names):
            return column
        found = listing(self.frame.columns)
        raise InputError(f"{self.path}: no column named {' or '.join(names)}; found {found}")

    def text(self, column: str) -> pl.Series:
        """A column as stripped text, with null for an empty cell."""
        values = self.frame[column]
        if values.dtype.is_float():
            values = values.fill_nan(None)
        return to_text(values).str.strip_chars().replace("", None)

    def where(self, keep: pl.Series) -> Table:
        rows = self.row_numbers.filter(keep)
        return replace(self, frame=self.frame.filter(keep), row_numbers=rows)

    def refuse(self, bad: pl.Series, cause: str, values: pl.Series | None = None) -> None:
        """Stop at the first row where `bad` holds. `{}` in the cause stands for its value."""
        rows = bad.fill_null(False).arg_true()
        if len(rows):
            if values is not None:
                cause = cause.replace("{}", repr(values[rows[0]])[:80], 1)
            others = f" (and {counted(len(rows) - 1, 'more row')})" if len(rows) > 1 else ""
            raise InputError(f"{self.path}, row {self.row_numbers[rows[0]]}{others}: {cause}")


def read_table(path: str | Path, header: bool = True, unread: str | None = None) -> Table:
    """Read a table, without its empty rows. `header=False` keeps a first row of cells as data.

    `unread` names a column that is too large to hold. In a Parquet file it comes back empty.
    """
    path = existing_file(path)
    suffix = format_suffix(path)
    if suffix == ".parquet":
        table = _read_parquet(path, unread)
    elif suffix in (".json", *JSON_LINES):
        table = Table(path, *read_records(path))
    elif suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        table = _read_workbook(path)
    else:
        grid = read_delimited(path)
        table = Table(path, *grid.table(), has_names=False, separator=grid.separator)
    table = table.with_header() if header else table
    if table.frame.is_empty():
        raise InputError(f"{path} has no rows")
    return table


def scan_parquet(path: Path) -> pl.LazyFrame:
    source = gzip.decompress(path.read_bytes()) if is_gzipped(path) else path
    return pl.scan_parquet(source, glob=False)


def to_text(values: pl.Series) -> pl.Series:
    """Any column as text; lists and objects as JSON."""
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Duration):
        return pl.Series(values.name, map(as_text, values.to_list()), pl.String)
    return values.cast(pl.String)


def fold_name(name: str) -> str:
    return "_".join(name.casefold().lstrip("#").split())


def is_index(column: str) -> bool:
    """Whether the name is that of a data frame's index."""
    return bool(INDEX.fullmatch(fold_name(column)))


def _read_parquet(path: Path, unread: str | None) -> Table:
    try:
        rows = scan_parquet(path)
        for name in rows.collect_schema():
            if unread and fold_name(name) == fold_name(unread):
                rows = rows.with_columns(pl.lit(None).alias(name))
        frame = rows.collect()
    except (pl.exceptions.PolarsError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise _unreadable(path, error) from None
    return Table(path, frame, pl.int_range(1, len(frame) + 1, eager=True))


def _read_workbook(path: Path) -> Table:
    try:
        workbook = fastexcel.read_excel(path)
        for name in workbook.sheet_names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width > 1:  # A cover sheet has one column at most.
                break
    except fastexcel.FastExcelError as error:
        raise _unreadable(path, error) from None
    rows = map(list, pl.DataFrame(sheet).fill_null("").iter_rows())
    table = Table(path, *Grid.of(path, enumerate(rows, 1)).table(), has_names=False)
    if others := [name for name in workbook.sheet_names if name != sheet.name]:
        table.remarks.append(f"read the sheet {sheet.name}, and not {listing(others)}")
    return table


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} cannot be read as a table: {str(error).strip().splitlines()[0]}")
