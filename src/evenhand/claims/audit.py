"""The bias audit of a run: what gives the labels away, and what each set shares with training."""

from typing import Any

import polars as pl
from scipy.stats import hypergeom

from evenhand.claims.labels import in_order, targets_of
from evenhand.claims.ngrams import ClaimNgrams

GIVEAWAYS: dict[str, Any] = {"ngram": str, "label": str, "lmi": float, "share": float}
GIVEAWAYS |= {"rows": int, "p_value": float}
LISTED_FOR_A_LABEL = 50
SIGNIFICANCE = 0.05


def giveaway_table(train: pl.DataFrame) -> pl.DataFrame:
    """The n-grams of highest LMI, among those that pass Fisher's exact test.

    `share` is the part of the claims with the n-gram that have the label. `p_value` is multiplied
    by the number of n-grams and labels (Bonferroni). A claim counts once, under its commonest
    label, since its repeats are no new evidence.
    """
    counts = train.group_by("claim", "label", maintain_order=True).len()
    claims = counts.filter(pl.col("len") == pl.col("len").max().over("claim"))
    classes = in_order(claims["label"])
    ngrams = ClaimNgrams(claims["claim"], targets_of(claims["label"], classes).numpy())
    table = ngrams.giveaways(top=20 * LISTED_FOR_A_LABEL)
    with_ngram = (table["rows"] / table["share"]).fill_nan(0).round()
    with_label = ngrams.classifier.class_count_[table["target"]]
    chance = hypergeom.sf(table["rows"] - 1, len(claims), with_label, with_ngram)
    table = table.with_columns(
        label=pl.Series(classes).gather(table["target"]),
        p_value=pl.Series(chance * len(ngrams.names) * len(classes)),
    )
    significant = table.filter(pl.col("p_value") < SIGNIFICANCE)
    is_listed = pl.int_range(pl.len()).over("label") < LISTED_FOR_A_LABEL
    return significant.filter(is_listed).select(*GIVEAWAYS)


def overlap(frame: pl.DataFrame, train: pl.DataFrame) -> dict[str, Any]:
    """How many rows have their claim, their evidence, or both together, in training."""
    keys = {"claim": ["claim"], "evidence": ["evidence"], "pair": ["claim", "evidence"]}
    return {name: len(frame.join(train, on=key, how="semi")) for name, key in keys.items()}
