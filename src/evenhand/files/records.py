"""The rows of a JSON or JSON Lines file."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from evenhand.errors import InputError
from evenhand.files.text import format_suffix, read_text

PLAIN_TYPES = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64}
# Python's own writer saves a missing value as NaN.
DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else float(name))


def read_records(path: Path) -> tuple[pl.DataFrame, pl.Series]:
    """The table, and each row's line or its place in the list."""
    records = _records(path)
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {row}: expected a JSON object")
    names = dict.fromkeys(name for record in records.values() for name in record)
    try:
        columns = {name: _column([each.get(name) for each in records.values()]) for name in names}
        return pl.DataFrame(columns), pl.Series(list(records))
    except UnicodeError:
        row = next(row for row, each in records.items() if _has_half_a_character(each))
        raise InputError(
            f"{path}, row {row}: half of a character (an escape like \\ud83d); mend or remove it"
        ) from None


def as_text(value: Any) -> str | None:
    """Text as it is, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def _records(path: Path) -> dict[int, Any]:
    text = read_text(path)
    is_list = text.lstrip().startswith("[")
    has_whole_lines = re.match(r"\s*\{.*\}\s*\n\s*\{", text)
    if is_list or (format_suffix(path) == ".json" and text.strip() and not has_whole_lines):
        return dict(enumerate(_rows_of(_parse(text, path, 1)), 1))
    lines = enumerate(text.split("\n"), 1)
    return {row: _parse(line, path, row) for row, line in lines if line.strip()}


def _rows_of(document: Any) -> list[Any]:
    """A list of rows, bare or under one key; pandas' object of columns; or else one row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if len(values) == 1 and isinstance(values[0], list):
        return values[0]
    if values and all(isinstance(column, dict) for column in values):
        index = dict.fromkeys(key for column in values for key in column)
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    return [document]


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return DECODER.decode(text)
    except json.JSONDecodeError as error:
        row = first_line + error.lineno - 1
        raise InputError(f"{path}, row {row}: broken JSON ({error.msg})") from None


def _column(values: list[Any]) -> pl.Series:
    """Values of one plain type keep it. Lists, objects and mixed values become text."""
    kind, *others = {type(value) for value in values if value is not None} or {str}
    if kind in PLAIN_TYPES and not others:
        with suppress(OverflowError, TypeError):  # An integer can be too long.
            return pl.Series(values, dtype=PLAIN_TYPES[kind])
    return pl.Series([as_text(value) for value in values], dtype=pl.String)


def _has_half_a_character(record: Any) -> bool:
    return bool(re.search("[\ud800-\udfff]", as_text(record) or ""))
