"""Claims, their evidence and their labels, from a table in the usual spellings."""

import ast
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import polars as pl

from evenhand.errors import InputError
from evenhand.files.tables import Table

Label = Literal["SUPPORTS", "REFUTES", "NOT ENOUGH INFO"]
LABELS = SUPPORTS, REFUTES, NOT_ENOUGH_INFO = "SUPPORTS", "REFUTES", "NOT ENOUGH INFO"
SPELLINGS = {
    "supports": SUPPORTS,
    "entailment": SUPPORTS,
    "refutes": REFUTES,
    "contradiction": REFUTES,
    "not enough info": NOT_ENOUGH_INFO,
    "neutral": NOT_ENOUGH_INFO,
}
FIELDS = {
    "claim": ("claim", "hypothesis", "text", "sentence2"),
    "evidence": ("evidence", "evidence_sentence", "premise", "sentence1"),
    "label": ("label", "gold_label"),
}
# The Penn Treebank's escapes, which FEVER's evidence keeps.
ESCAPES = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"-COLON-": ":", "``": '"', "''": '"'},
}


@dataclass
class Columns:
    """Where a file keeps each field, and what its labels mean. None tries the usual names."""

    claim: str | None = None
    evidence: str | None = None
    label: str | None = None
    labels: dict[str, Label] | None = None

    def read(self, table: Table, drop_incomplete: bool = False) -> pl.DataFrame:
        """The columns claim, evidence and label."""
        if drop_incomplete:
            keep = self._claims(table).is_not_null() & self._evidence(table).is_not_null()
            table = table.where(keep)
        frame = self.texts(table).with_columns(label=self.verdicts(table))
        if frame["label"].n_unique() < 2:
            found = f"every row is {frame['label'][0]}" if len(frame) else "no row is complete"
            hint = "a set needs two classes (are these placeholder labels?)"
            raise InputError(f"{table.path}: {found}; {hint}")
        return frame

    def texts(self, table: Table) -> pl.DataFrame:
        claims, evidence = self._claims(table), self._evidence(table)
        table.refuse(claims.is_null(), "no claim text")
        table.refuse(evidence.is_null(), "no evidence text (it is empty, or only points to a page)")
        frame = pl.DataFrame({"claim": claims, "evidence": evidence})
        return frame.select(pl.all().str.replace_many(ESCAPES))

    def verdicts(self, table: Table) -> pl.Series:
        written = table.text(table.require(*self.names("label")))
        own = self.labels or {}
        spellings = SPELLINGS | dict(
            zip(_fold(pl.Series(list(own), dtype=pl.String)), own.values(), strict=True)
        )
        labels = _fold(written).replace_strict(spellings, default=None, return_dtype=pl.String)
        table.refuse(written.is_null(), "no label")
        hint = "say what it means, as in data.labels='{0: SUPPORTS, 1: REFUTES}'"
        if written.n_unique() == 1 and len(written) > 1:
            hint = "every row has it, so it looks like a placeholder"
        table.refuse(labels.is_null(), f"unknown label {{}}; {hint}", written)
        return labels

    def names(self, field: str) -> tuple[str, ...]:
        return (name,) if (name := getattr(self, field)) else FIELDS[field]

    def _claims(self, table: Table) -> pl.Series:
        return table.text(table.require(*self.names("claim")))

    def _evidence(self, table: Table) -> pl.Series:
        cells = table.text(table.require(*self.names("evidence")))
        lists = cells.filter(cells.str.starts_with("[") & cells.str.ends_with("]")).unique()
        joined = {cell: " ".join(sentences(cell)) or None for cell in lists}
        return cells.replace(joined) if joined else cells


def sentences(cell: str) -> list[str]:
    """The text in a cell that holds a JSON or Python list. Raw FEVER's pointers hold none."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError):
            if isinstance(items := parse(cell), list):
                return [item.strip() for item in items if isinstance(item, str) and item.strip()]
    return [cell]


def _fold(labels: pl.Series) -> pl.Series:
    return labels.str.to_lowercase().str.replace_all(r"[\s_]+", " ").str.replace(r"\.0$", "")
