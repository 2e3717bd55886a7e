"""Claims, their evidence and their labels, from a table in the usual spellings."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from evenhand.claims.evidence import evidence_text, plain_text
from evenhand.claims.labels import SPELLINGS, Label, fold
from evenhand.errors import InputError
from evenhand.files.tables import Table

FIELDS = {
    "claim": ("claim", "hypothesis", "text", "sentence2"),
    "evidence": ("evidence", "evidence_sentence", "premise", "sentence1", "evidences"),
    "label": ("label", "gold_label", "claim_label"),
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
    labels: dict[str, Label | None] | None = None  # None drops the rows with that label.
    keep_empty_evidence: bool = False

    def read(self, table: Table) -> pl.DataFrame:
        """The columns claim, evidence and label."""
        frame = self.texts(table).with_columns(label=self.verdicts(table))
        if frame["label"].n_unique() < 2:
            found = f"every row is {frame['label'][0]}" if len(frame) else "no row is left"
            hint = "a set needs two classes (are these placeholder labels?)"
            raise InputError(f"{table.path}: {found}; {hint}")
        return frame

    def unusable(self, table: Table, drop_incomplete: bool) -> pl.DataFrame:
        """For each row, the `reason` to drop it, or null, and its `label`."""
        written, meanings = self._written_labels(table), self._meanings()
        unwanted = [spelling for spelling, label in meanings.items() if label is None]
        reason: Any = pl.when(fold(written).is_in(unwanted)).then(pl.lit("data.labels says so"))
        if drop_incomplete:
            has_no_text = self._claims(table).is_null() | self._evidence(table).is_null()
            reason = reason.when(has_no_text).then(pl.lit("no claim or evidence text"))
            reason = reason.when(written.is_null()).then(pl.lit("no label"))
        labels = self._labels(written).fill_null(written).fill_null("none")
        return labels.to_frame("label").with_columns(reason=reason)

    def texts(self, table: Table) -> pl.DataFrame:
        if table.find(*self.names("claim")) == table.require(*self.names("evidence")):
            raise InputError(f"{table.path}: one column is both the claim and the evidence")
        claims, evidence = self._claims(table), self._evidence(table)
        table.refuse(claims.is_null(), "no claim text")
        table.refuse(
            evidence.is_null(),
            "no evidence text (it is empty, or only points to a page); "
            "training can take data.drop_incomplete=true or data.keep_empty_evidence=true",
        )
        frame = pl.DataFrame({"claim": claims, "evidence": evidence})
        return frame.select(pl.all().str.replace_many(ESCAPES))

    def verdicts(self, table: Table) -> pl.Series:
        written = self._written_labels(table)
        labels = self._labels(written)
        table.refuse(written.is_null(), "no label")
        hint = "say what it means, as in data.labels='{0: SUPPORTS, 1: REFUTES, -1: null}'"
        if written.n_unique() == 1 and len(written) > 1:
            hint = "every row has it, so it looks like a placeholder"
        table.refuse(labels.is_null(), f"unknown label {{}}; {hint}", written)
        return labels

    def others(self, table: Table) -> pl.DataFrame:
        """The table without the columns that `read` gives again under the same name."""
        replaced = [field for field in FIELDS if table.find(*self.names(field)) == field]
        return table.frame.drop(replaced)

    def names(self, field: str) -> tuple[str, ...]:
        return (name,) if (name := getattr(self, field)) else FIELDS[field]

    def _claims(self, table: Table) -> pl.Series:
        return plain_text(table, table.require(*self.names("claim")))

    def _evidence(self, table: Table) -> pl.Series:
        text = evidence_text(table, table.require(*self.names("evidence")))
        return text.fill_null("") if self.keep_empty_evidence else text

    def _written_labels(self, table: Table) -> pl.Series:
        return table.text(table.require(*self.names("label")))

    def _labels(self, written: pl.Series) -> pl.Series:
        return fold(written).replace_strict(self._meanings(), default=None, return_dtype=pl.String)

    def _meanings(self) -> dict[str, str | None]:
        own = self.labels or {}
        spellings = fold(pl.Series(list(own), dtype=pl.String))
        return {**SPELLINGS, **dict(zip(spellings, own.values(), strict=True))}


def evidence_groups(frame: pl.DataFrame) -> pl.Series:
    """Equal for the rows that share their evidence. A row with none is grouped by its claim."""
    return frame["evidence"].zip_with(frame["evidence"] != "", frame["claim"])
