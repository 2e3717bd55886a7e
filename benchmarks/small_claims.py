"""python benchmarks/small_claims.py FOLDER

Writes 1,000 training rows and a balanced test set, of FEVER and of VitaminC's real set, as a
user's files. The archive of the second is in EVENHAND_DATA, as vitaminc/vitaminc_real.zip.
"""

import os
import sys
import zipfile
from pathlib import Path

import polars as pl

from evenhand.claims.fever import Fever

ROWS = 1000


def fever():
    data = Fever()
    data.setup()
    return data.sets["train"], data.sets["in_domain"]


def vitaminc():
    """The two halves share no Wikipedia page."""
    with zipfile.ZipFile(
        Path(os.environ["EVENHAND_DATA"], "vitaminc/vitaminc_real.zip")
    ) as archive:
        rows = pl.read_ndjson(archive.read("vitaminc_real/test.jsonl"), infer_schema_length=None)
    pages = rows["page"].unique().sort().shuffle(0)
    is_training = rows["page"].is_in(pages[: len(pages) // 2].implode())
    return rows.filter(is_training), rows.filter(~is_training)


def main(folder):
    for source in (fever, vitaminc):
        train, test = source()
        rank = pl.int_range(pl.len()).shuffle(0).over("label")
        test = test.filter(rank < ROWS // test["label"].n_unique())
        target = Path(folder, source.__name__)
        target.mkdir(parents=True, exist_ok=True)
        train.sample(ROWS, seed=1).write_parquet(target / "train.parquet")
        test.write_parquet(target / "test.parquet")


if __name__ == "__main__":
    main(*sys.argv[1:])
