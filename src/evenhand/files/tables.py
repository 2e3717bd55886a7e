"""The one reader and the one writer of tables: CSV, TSV, JSON Lines, JSON and Parquet."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from evenhand.errors import InputError, listing
from evenhand.files.atomic import replacing
from evenhand.files.cache import existing_file
from evenhand.files.delimited import read_cells
from evenhand.files.text import read_text

JSON_LINES = (".jsonl", ".ndjson")
ROW = "\0row"
UNNAMED = "unnamed_"


@dataclass
class Table:
    """A file's rows. Values from text formats stay text, so `007` and `NA` keep their spelling."""

    path: Path
    frame: pl.DataFrame
    row_numbers: pl.Series  # As an editor or a spreadsheet counts them.

    @classmethod
    def of(cls, name: str, **columns: Sequence[Any]) -> "Table":
        """Values from Python, to be checked as a file's are."""
        lengths = {0 if isinstance(values, str) else len(values) for values in columns.values()}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError(f"{' and '.join(columns)} should be lists of one length, not empty")
        frame = pl.DataFrame(columns, strict=False)
        return cls(Path(name), frame, pl.Series(range(1, len(frame) + 1)))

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

    def where(self, keep: pl.Series) -> "Table":
        return Table(self.path, self.frame.filter(keep), self.row_numbers.filter(keep))

    def refuse(self, bad: pl.Series, cause: str, values: pl.Series | None = None) -> None:
        """Stop at the first row where `bad` holds. `{}` in the cause stands for its value."""
        rows = bad.fill_null(False).arg_true()
        if len(rows):
            if values is not None:
                cause = cause.replace("{}", repr(values[rows[0]])[:80], 1)
            others = f" (and {len(rows) - 1:,} more rows)" if len(rows) > 1 else ""
            raise InputError(f"{self.path}, row {self.row_numbers[rows[0]]}{others}: {cause}")


def is_delimited(path: Path) -> bool:
    return path.suffix.lower() not in (".parquet", ".json", *JSON_LINES)


def read_table(path: str | Path, header: bool = True) -> Table:
    """Read a table, without its empty rows. With no header, the columns are named 0, 1, ..."""
    path = existing_file(path)
    try:
        if is_delimited(path):
            frame = _read_delimited(path, header)
        elif path.suffix.lower() == ".parquet":
            frame = pl.read_parquet(path, glob=False).with_row_index(ROW, 1)
        else:
            frame = _read_json(path)
    except pl.exceptions.PolarsError as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"{path} cannot be read as a table: {cause}") from None
    if frame.is_empty() or frame.width == 1:
        raise InputError(f"{path} has no rows")
    return Table(path, frame.drop(ROW), frame[ROW])


def with_results(rows: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """The user's rows beside new columns. One of theirs with the same name gains `input_`."""
    renamed = {name: name for name in rows.columns if name in results.columns}
    for name in renamed:
        while renamed[name] in rows.columns:
            renamed[name] = f"input_{renamed[name]}"
    return rows.rename(renamed).hstack(results)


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
    frame = read_cells(path).with_row_index(ROW, 1)
    filled = pl.sum_horizontal(pl.exclude(ROW).str.strip_chars() != "")
    is_below_title = (filled > 1).cum_max() | (filled.max() == 1)
    frame = frame.filter(filled > 0, is_below_title)
    if frame.is_empty():
        return frame
    first_row = [(cell or "").strip() for cell in frame.drop(ROW).row(0)]
    width = max(position for position, cell in enumerate(first_row, 1) if cell)
    is_too_wide = pl.any_horizontal(pl.nth(range(width + 1, frame.width)).str.strip_chars() != "")
    too_wide = frame.select(is_too_wide).to_series()
    Table(path, frame, frame[ROW]).refuse(too_wide, f"more fields than the first row's {width}")
    frame = frame[:, : width + 1]
    if not header:
        return frame
    names = [name or f"{UNNAMED}{position}" for position, name in enumerate(first_row[:width])]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{path}: the header repeats {listing(repeated)}")
    return frame[1:].rename(dict(zip(frame.columns[1:], names, strict=True)))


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
