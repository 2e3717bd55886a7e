"""Node ids are text. These functions match them however a program has printed them."""

import polars as pl

from evenhand.files.categories import plain_integers


def positions(written: pl.Series, ids: pl.Series) -> pl.Series:
    """Where each id stands in `ids`, or null. `8.38e+02` finds 838, unless it is an id itself."""
    numbers = pl.int_range(len(ids), eager=True)
    found = written.replace_strict(ids, numbers, default=None, return_dtype=pl.Int64)
    if found.has_nulls():
        plain = _plain(ids)
        is_clear = plain.is_unique()
        found = found.fill_null(
            _plain(written).replace_strict(
                plain.filter(is_clear),
                numbers.filter(is_clear),
                default=None,
                return_dtype=pl.Int64,
            )
        )
    return found


def known_share(written: pl.Series, ids: pl.Series) -> float:
    """The share of `written` that is among `ids`, which may have gaps and repeats."""
    found = positions(written, ids.drop_nulls().unique())
    return found.count() / max(len(found), 1)


def is_counter(text: pl.Series) -> bool:
    """Whether the column only counts the rows, from 0 or from 1."""
    if text.head(3).to_list() not in (["0", "1", "2"], ["1", "2", "3"]):
        return False
    return text.cast(pl.Int64, strict=False).diff()[1:].eq_missing(1).all()


def _plain(ids: pl.Series) -> pl.Series:
    """One spelling for accents, spaces and whole numbers."""
    return plain_integers(ids.str.normalize().str.replace_all(r"\s+", " "))
