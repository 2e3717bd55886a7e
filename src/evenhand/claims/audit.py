"""The bias audit of a run: what gives the labels away, and what each set shares with training."""

from typing import Any

import polars as pl

from evenhand.claims.ngrams import ClaimNgrams


def giveaway_table(ngrams: ClaimNgrams, classes: list[str]) -> pl.DataFrame:
    """`share` is the part of the claims with the n-gram that have the label."""
    label = pl.col("target").replace_strict(dict(enumerate(classes))).alias("label")
    return ngrams.giveaways(top=15).select("ngram", label, "lmi", "share", "rows")


def overlap(frame: pl.DataFrame, train: pl.DataFrame) -> dict[str, Any]:
    """How many rows have their claim, their evidence, or both together, in training."""
    keys = {"claim": ["claim"], "evidence": ["evidence"], "pair": ["claim", "evidence"]}
    return {name: len(frame.join(train, on=key, how="semi")) for name, key in keys.items()}
