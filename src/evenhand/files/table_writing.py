"""The one writer of tables. The name picks the format, and `.gz` after it compresses."""

import gzip
import io
from pathlib import Path

import polars as pl

from evenhand.errors import InputError
from evenhand.files.atomic import replacing
from evenhand.files.tables import JSON_LINES, to_text
from evenhand.files.text import format_suffix, is_gzipped

NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst")


def with_results(rows: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """The user's rows beside new columns. One of theirs with the same name gains `input_`."""
    renamed = {name: name for name in rows.columns if name in results.columns}
    for name in renamed:
        while renamed[name] in rows.columns:
            renamed[name] = f"input_{renamed[name]}"
    return rows.rename(renamed).hstack(results)


def require_table_name(name: str) -> None:
    if (suffix := format_suffix(Path(name))) in NOT_WRITTEN:
        raise InputError(
            f"{name}: cannot write {suffix}; use .csv, .tsv, .json, .jsonl or .parquet, "
            "with .gz to compress"
        )


def write_table(frame: pl.DataFrame, path: Path) -> None:
    with replacing(path) as partial:
        if is_gzipped(path):
            # Given a gzip stream, Polars would write to the file beneath it.
            _write(frame, buffer := io.BytesIO(), format_suffix(path))
            partial.write_bytes(gzip.compress(buffer.getbuffer(), compresslevel=1))
        else:
            _write(frame, partial, format_suffix(path))


def _write(frame: pl.DataFrame, target: Path | io.BytesIO, suffix: str) -> None:
    if suffix == ".parquet":
        frame.write_parquet(target)
        return
    frame = frame.with_columns(to_text(column) for column in frame if column.dtype == pl.Binary)
    if suffix == ".json":
        frame.write_json(target)
    elif suffix in JSON_LINES:
        frame.write_ndjson(target)
    else:
        _for_spreadsheets(frame).write_csv(target, separator="\t" if suffix == ".tsv" else ",")


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """Flat columns, with an apostrophe before any text that a spreadsheet would run."""
    names = _defused(pl.Series(frame.columns))
    columns = (each if each.dtype.is_numeric() else _defused(to_text(each)) for each in frame)
    return pl.DataFrame([column.alias(name) for name, column in zip(names, columns, strict=True)])


def _defused(text: pl.Series) -> pl.Series:
    is_number = text.cast(pl.Float64, strict=False).is_not_null()
    return text.zip_with(is_number, text.str.replace(r"^(\s*[=+\-@])", "'$1"))
