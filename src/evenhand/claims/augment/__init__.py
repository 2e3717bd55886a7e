"""New training rows, written from the existing ones."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from evenhand.claims.reading import FIELDS
from evenhand.code_identity import code_hash
from evenhand.files.cache import cached
from evenhand.files.hashes import content_hash, digest
from evenhand.ranges import Count, Natural
from evenhand.specs import to_spec

Row = tuple[str, str, str]  # claim, evidence, label
SCHEMA = dict.fromkeys(FIELDS, pl.String)


@dataclass(kw_only=True)
class Augmenter:
    """Subclasses write `generate`. The seed is not the job's, so a sweep generates once."""

    rows: Count | None = None  # How many training rows to start from; None is all.
    seed: Natural = 0

    def inputs(self) -> dict[str, list[Path]]:
        return {}

    def generate(self, rows: list[Row], chance: random.Random) -> list[Row]:
        raise NotImplementedError

    def rows_for(
        self, train: pl.DataFrame, evaluation: pl.DataFrame
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        """The new rows, and facts about them. No evaluation claim is a source or a result."""
        sources = train.join(evaluation, on="claim", how="anti", maintain_order="left").rows()
        if self.rows and self.rows < len(sources):
            sources = random.Random(self.seed).sample(sources, self.rows)

        def write(file: Path) -> None:
            rows = self.generate(sources, random.Random(self.seed))
            pl.DataFrame(rows, SCHEMA, orient="row").write_parquet(file)

        files = [content_hash(paths) for paths in self.inputs().values()]
        key = [to_spec(self), code_hash([type(self)]), files, digest(sources)]
        written = pl.read_parquet(cached("augment", key, write))
        pair = ["claim", "evidence"]
        new = written.unique(pair, keep="first", maintain_order=True)
        new = new.join(train, on=pair, how="anti", maintain_order="left")
        kept = new.join(evaluation, on="claim", how="anti", maintain_order="left")
        dropped = {
            "repeated": len(written) - len(new),
            "in an evaluation set": len(new) - len(kept),
        }
        return kept, {"source_rows": len(sources), "rows": len(kept), "dropped": dropped}
