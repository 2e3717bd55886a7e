"""The text of an evidence cell: a string, a list of sentences, or a list of objects."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import polars as pl

from evenhand.errors import listing
from evenhand.files.numbers import without_gaps
from evenhand.files.tables import Table

TEXT_KEYS = ("text", "sentence", "evidence", "evidence_text", "passage", "content", "snippet")
SPREADSHEET_ERRORS = ["#n/a", "#name?", "#ref!", "#value!", "#div/0!", "#num!", "#null!"]
# What programs print for a missing value.
MISSING = ["nan", "null", "na", "n/a", "<na>", "\\n", *SPREADSHEET_ERRORS]
NO_TEXT = [*MISSING, "none"]  # As a label, None can be a class.
STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def plain_text(table: Table, column: str) -> pl.Series:
    """The column's text, with null where it has none."""
    return without_gaps(table.text(column), NO_TEXT)


def evidence_text(table: Table, column: str) -> pl.Series:
    cells = plain_text(table, column)
    joined = {}
    for cell in cells.filter(cells.str.contains(r"(?s)^[\[{].*[\]}]$")).unique(maintain_order=True):
        try:
            joined[cell] = " ".join(sentences(cell)) or None
        except KeyError as error:
            cause = f"the evidence has the keys {error.args[0]}; call the one with the text `text`"
            table.refuse(cells == cell, cause)
    return cells.replace(joined) if joined else cells


def sentences(cell: str) -> list[str]:
    """The text in a cell that holds JSON or a Python list. Raw FEVER's pointers hold none."""
    for parse in (json.loads, _parse_python):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            if isinstance(value := parse(cell), list | dict):
                return [text.strip() for text in _texts(value) if text.strip()]
    return [cell]


def _parse_python(cell: str) -> Any:
    # NumPy prints a list with no commas, and Python would run its strings together.
    def add_comma(match: re.Match) -> str:
        return f"{match[1]}, " if match[2] else match[1]

    return ast.literal_eval(re.sub(rf"({STRING}|\}})(\s+(?=['\"{{]))?", add_comma, cell))


def _texts(value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        by_key = {str(key).lower(): item for key, item in value.items()}
        if key := next((key for key in TEXT_KEYS if key in by_key), None):
            return _texts(by_key[key])
        if len(value) > 1:
            raise KeyError(listing(value))
        return _texts(list(value.values()))
    if not isinstance(value, list):
        return []
    return [text for item in value if not _is_pointer(item) for text in _texts(item)]


def _is_pointer(item: Any) -> bool:
    """A page's name with a sentence's number, in any order."""
    return isinstance(item, list) and any(str(part).isdigit() or part is None for part in item)
