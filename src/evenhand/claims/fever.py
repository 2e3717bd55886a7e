"""FEVER's training claims, with the public test sets that probe its bias."""

import zipfile
from pathlib import Path
from typing import Literal

import polars as pl

from evenhand.claims.data import ClaimsData
from evenhand.claims.evidence import sentences
from evenhand.claims.labels import NOT_ENOUGH_INFO
from evenhand.claims.reading import ESCAPES, FIELDS, Columns
from evenhand.claims.retrieval import nearest_sentences
from evenhand.files.cache import cached
from evenhand.files.downloads import fetch, fetch_folder
from evenhand.files.hashes import content_hash
from evenhand.files.tables import Table, read_table
from evenhand.ranges import Count
from evenhand.task import configurable

HELD_OUT = 0.05
ALSO_IN_SYMMETRIC = "117938"
EVALUATION = {
    "val_symmetric": "fever_symmetric/fever_symmetric_dev.jsonl",
    "symmetric_v1": "fever_symmetric/fever_symmetric_generated.jsonl",
    "symmetric_v2": "fever_symmetric/fever_symmetric_test.jsonl",
    "adversarial": "vitaminc/fever_adversarial.zip",
    "vitaminc": "vitaminc/vitaminc_synthetic.zip",
}


class _AsPublished(Columns):
    """Keeps a benchmark's separate accents, so that a model reads what others' models read."""

    def cleaned(self, text: pl.Expr) -> pl.Expr:
        return text.str.replace_many(ESCAPES)


@configurable
class Fever(ClaimsData):
    """Split by evidence into `train` and the balanced `val` and `in_domain`.

    Args:
        classes: 3 adds the NOT ENOUGH INFO claims, each with a sentence that is retrieved for it.
        max_sentences: Claims with more sentences of evidence are dropped.
    """

    classes: Literal[2, 3] = 2
    max_sentences: Count = 1

    def files(self) -> dict[str, list[Path]]:
        evaluation = {name: [fetch(path)] for name, path in EVALUATION.items()}
        return {"train": fetch_folder("fever")} | evaluation

    def read(self) -> dict[str, pl.DataFrame]:
        files = self.files()
        train, held_out = self.split_off(self._pairs(files.pop("train")), 2 * HELD_OUT)
        val, in_domain = self.split_off(held_out, 0.5)
        sets = {"train": train}
        for name, frame in (("val", val), ("in_domain", in_domain)):
            if self.classes == 3:
                frame = self._without_claims_of(train, name, frame)
            smallest = frame.group_by("label").len()["len"].min()
            rank = pl.int_range(pl.len()).shuffle(self.split_seed).over("label")
            sets[name] = frame.filter(rank < smallest)
            self.count_dropped(name, "to balance the classes", len(frame) - len(sets[name]))
        tables = {name: read_table(_unpacked(path)) for name, (path,) in files.items()}
        dev = tables["val_symmetric"]
        tables["val_symmetric"] = dev.where(
            ~_groups(dev).is_in(_groups(tables["symmetric_v1"]).implode())
        )
        self.count_dropped(
            "val_symmetric", "also in v1", len(dev.frame) - len(tables["val_symmetric"].frame)
        )
        for name, table in tables.items():
            sets[name] = self.usable_rows(name, table, _AsPublished(), drop_incomplete=True)[FIELDS]
        return sets

    def _pairs(self, shards: list[Path]) -> pl.DataFrame:
        key = content_hash(shards)
        frame = pl.read_parquet(
            cached("fever", key, lambda file: _parse(shards).write_parquet(file))
        )
        count, is_open = pl.col("evidence").list.len(), pl.col("label") == NOT_ENOUGH_INFO
        for reason, is_dropped in {
            "not enough info, so no evidence": is_open & (self.classes == 2),
            "no evidence text": ~is_open & (count == 0),
            "more sentences than data.max_sentences": count > self.max_sentences,
            "also in Symmetric": pl.col("id") == ALSO_IN_SYMMETRIC,
        }.items():
            self.count_dropped("train", reason, len(frame.filter(is_dropped)))
            frame = frame.filter(~is_dropped)
        frame = frame.with_columns(pl.col("evidence").list.join(" "))
        table = Table(shards[0].parent, frame, frame["id"])
        return _with_retrieved(_AsPublished(keep_empty_evidence=True).read(table))

    def _without_claims_of(
        self, train: pl.DataFrame, name: str, rows: pl.DataFrame
    ) -> pl.DataFrame:
        """FEVER repeats some claims, with other evidence or another label."""
        kept = rows.join(train, on="claim", how="anti", maintain_order="left")
        self.count_dropped(name, "the claim is in training", len(rows) - len(kept))
        return kept


def _with_retrieved(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each claim without evidence the nearest of the other claims' sentences.

    So no sentence tells the label, and the split by evidence keeps each on one side.
    """
    lacking = (rows["evidence"] == "").arg_true()
    if lacking.is_empty():
        return rows
    known = rows["evidence"].filter(rows["evidence"] != "").unique(maintain_order=True)
    found = nearest_sentences(rows["claim"].gather(lacking), known)
    return rows.with_columns(rows["evidence"].scatter(lacking, found))


def _parse(shards: list[Path]) -> pl.DataFrame:
    frame = pl.concat(pl.read_csv(shard, infer_schema=False, glob=False) for shard in shards)
    evidence = [list(dict.fromkeys(sentences(cell or "[]"))) for cell in frame["evidence"]]
    return frame.with_columns(evidence=pl.Series(evidence, dtype=pl.List(pl.String)))


def _groups(table: Table) -> pl.Series:
    """The id of the original claim that each row was written from."""
    return table.text("id").str.replace(r"000000[234]$", "")


def _unpacked(path: Path) -> Path:
    if path.suffix != ".zip":
        return path
    member = f"{path.stem}/test.jsonl"
    with zipfile.ZipFile(path) as archive:
        return (
            cached("unpacked", content_hash([path]), lambda to: archive.extract(member, to))
            / member
        )
