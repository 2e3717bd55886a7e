"""The one reader and the one writer of tables: CSV, TSV, JSON Lines, JSON and Parquet."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from evenhand.errors import InputError, listing
from evenhand.files.atomic import replacing
from evenhand.files.cache import existing_file
from evenhand.files.text import read_text

JSON_LINES = (".jsonl", ".ndjson")
ROW = "\0row"
EXTRA = "\0extra"


@dataclass
class Table:
    """A file's rows. Values from text formats stay text, so `007` and `NA` keep their spelling."""

    path: Path
    frame: pl.DataFrame
    row_numbers: pl.Series  # As an editor or a spreadsheet counts them.

    def find(self, *names: str) -> str | None:
        """The column with the first of these names, whatever its case and spacing."""
        for name in names:
            if name in self.frame.columns:
                return name
            matches = [column for column in self.frame.columns if _fold(column) == _fold(name)]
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
        if isinstance(values.dtype, pl.List):
            values = pl.Series(column, map(_as_text, values.to_list()), pl.String)
        elif values.dtype.is_float():
            values = values.fill_nan(None)
        return values.cast(pl.String).str.strip_chars().replace("", None)

    def refuse(self, bad: pl.Series, cause: str, values: pl.Series | None = None) -> None:
        """Stop at the first row where `bad` holds. `{}` in the cause stands for its value."""
        rows = bad.fill_null(False).arg_true()
        if len(rows):
            if values is not None:
                cause = cause.replace("{}", repr(values[rows[0]])[:80], 1)
            others = f" (and {len(rows) - 1:,} more rows)" if len(rows) > 1 else ""
            raise InputError(f"{self.path}, row {self.row_numbers[rows[0]]}{others}: {cause}")


def read_table(path: str | Path, header: bool = True) -> Table:
    """Read a table, without its empty rows. With no header, the columns are named 0, 1, ..."""
    path = existing_file(path)
    suffix = path.suffix.lower()
    try:
        if suffix == ".parquet":
            frame = pl.read_parquet(path, glob=False).with_row_index(ROW, 1)
        elif suffix in (".json", *JSON_LINES):
            frame = _read_json(path)
        else:
            frame = _read_delimited(path, header)
    except (pl.exceptions.PolarsError, duckdb.Error) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"{path} cannot be read as a table: {cause}") from None
    if frame.is_empty() or frame.width == 1:
        raise InputError(f"{path} has no rows")
    return Table(path, frame.drop(ROW), frame[ROW])


def write_table(frame: pl.DataFrame, path: Path) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as partial:
        if suffix == ".parquet":
            frame.write_parquet(partial)
        elif suffix == ".json":
            frame.write_json(partial)
        elif suffix in JSON_LINES:
            frame.write_ndjson(partial)
        else:
            _defuse_formulas(frame).write_csv(partial, separator="\t" if suffix == ".tsv" else ",")


def _defuse_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay as they are."""

    def defuse(text: pl.Expr) -> pl.Expr:
        is_number = text.cast(pl.Float64, strict=False).is_not_null()
        return pl.when(is_number).then(text).otherwise(text.str.replace(r"^(\s*[=+\-@])", "'$1"))

    names = pl.DataFrame({"name": frame.columns}).select(defuse(pl.col("name"))).to_series()
    frame = frame.with_columns(defuse(pl.col(pl.String)))
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def _read_delimited(path: Path, header: bool) -> pl.DataFrame:
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} has no rows")
    separator, quote, title_rows, width = _sniff(text)
    names = [str(position) for position in range(width)]
    frame = pl.read_csv(
        text.encode(),
        has_header=False,
        separator=separator,
        quote_char=quote,
        schema=dict.fromkeys([*names, EXTRA], pl.String),
        truncate_ragged_lines=True,
        missing_columns="insert",
    ).with_row_index(ROW, 1)
    is_filled = pl.any_horizontal(pl.exclude(ROW).str.strip_chars() != "")
    frame = frame.filter(is_filled)
    table = Table(path, frame, frame[ROW])
    table.refuse(table.text(EXTRA).is_not_null(), f"more than the {width} fields of other rows")
    return frame


def _read_json(path: Path) -> pl.DataFrame:
    text = read_text(path)
    if text.lstrip().startswith("["):
        records = dict(enumerate(_parse_json(text, path, 1), 1))
    else:
        lines = enumerate(text.split("\n"), 1)
        records = {row: _parse_json(line, path, row) for row, line in lines if line.strip()}
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {row}: expected a JSON object")
    names = dict.fromkeys(name for record in records.values() for name in record)
    columns = {name: [_as_text(record.get(name)) for record in records.values()] for name in names}
    frame = pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String))
    return frame.with_columns(pl.Series(ROW, list(records)))


def _parse_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        row = first_line + error.lineno - 1
        raise InputError(f"{path}, row {row}: broken JSON ({error.msg})") from None


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def _fold(name: str) -> str:
    return "_".join(name.casefold().split())
