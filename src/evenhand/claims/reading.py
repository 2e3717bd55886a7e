"""Claims, their evidence and their labels, from a table in the usual spellings."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from evenhand.claims.evidence import MISSING, evidence_text, plain_text
from evenhand.claims.labels import SPELLINGS, Label, fold
from evenhand.errors import InputError
from evenhand.files.numbers import without_gaps
from evenhand.files.tables import Table

FIELDS = ["claim", "evidence", "label"]
USUAL_NAMES = {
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
        return self.usable_rows(table, drop_incomplete=False)[0]

    def usable_rows(self, table: Table, drop_incomplete: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
        """What `read` gives, and for every row its `label` and the `reason` to drop it, or null."""
        cells, written = self._cells(table), self._written_labels(table)
        reason: Any = pl.when(self.is_unwanted(table)).then(pl.lit("data.labels says so"))
        if drop_incomplete:
            has_no_text = cells["claim"].is_null() | cells["evidence"].is_null()
            reason = reason.when(has_no_text).then(pl.lit("no claim or evidence text"))
            reason = reason.when(written.is_null()).then(pl.lit("no label"))
        labels = self._labels(written).fill_null(written).fill_null("none")
        reasons = labels.to_frame("label").with_columns(reason=reason)

        is_kept = reasons["reason"].is_null()
        kept = table.where(is_kept)
        frame = self._complete(kept, cells.filter(is_kept)).with_columns(label=self.verdicts(kept))
        if frame["label"].n_unique() < 2:
            found = f"every row is {frame['label'][0]}" if len(frame) else "no row is left"
            hint = "a set needs two classes (are these placeholder labels?)"
            raise InputError(f"{table.path}: {found}; {hint}")
        return frame, reasons

    def texts(self, table: Table) -> pl.DataFrame:
        """The columns claim and evidence."""
        return self._complete(table, self._cells(table))

    def is_unwanted(self, table: Table) -> pl.Series:
        """Whether `labels` drops the row."""
        unwanted = [spelling for spelling, label in self._meanings().items() if label is None]
        return fold(self._written_labels(table)).is_in(unwanted).fill_null(False)

    def has_label(self, table: Table) -> pl.Series:
        return self._written_labels(table).is_not_null()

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
        return (name,) if (name := getattr(self, field)) else USUAL_NAMES[field]

    def cleaned(self, text: pl.Expr) -> pl.Expr:
        """To some tokenizers, a no-break space or a separate accent makes another word."""
        return text.str.replace_many(ESCAPES).str.normalize("NFC").str.replace_all(r"[^\S ]+", " ")

    def _cells(self, table: Table) -> pl.DataFrame:
        """Each row's claim and evidence, with null where it has none."""
        evidence_column = table.require(*self.names("evidence"))
        claim_column = table.require(*self.names("claim"))
        if claim_column == evidence_column:
            raise InputError(f"{table.path}: one column is both the claim and the evidence")
        evidence = evidence_text(table, evidence_column)
        if self.keep_empty_evidence:
            evidence = evidence.fill_null("")
        return pl.DataFrame({"claim": plain_text(table, claim_column), "evidence": evidence})

    def _complete(self, table: Table, cells: pl.DataFrame) -> pl.DataFrame:
        table.refuse(cells["claim"].is_null(), "no claim text")
        table.refuse(
            cells["evidence"].is_null(),
            "no evidence text (it is empty, or only points to a page); "
            "training can take data.drop_incomplete=true or data.keep_empty_evidence=true",
        )
        return cells.select(self.cleaned(pl.all()))

    def _written_labels(self, table: Table) -> pl.Series:
        gaps = [gap for gap in MISSING if gap not in self._meanings()]
        return without_gaps(table.text(table.require(*self.names("label"))), gaps)

    def _labels(self, written: pl.Series) -> pl.Series:
        return fold(written).replace_strict(self._meanings(), default=None, return_dtype=pl.String)

    def _meanings(self) -> dict[str, str | None]:
        own = self.labels or {}
        spellings = fold(pl.Series(list(own), dtype=pl.String))
        return {**SPELLINGS, **dict(zip(spellings, own.values(), strict=True))}


def evidence_groups(frame: pl.DataFrame) -> pl.Series:
    """Equal for the rows that share their evidence. A row with none is grouped by its claim."""
    return frame["evidence"].zip_with(frame["evidence"] != "", frame["claim"])
