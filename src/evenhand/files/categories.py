"""A column of categories, however each has been spelt."""

import numpy as np
import polars as pl

UNKNOWN = -1


def categories(text: pl.Series) -> tuple[np.ndarray, list[str]]:
    """Each value's code, or UNKNOWN, and the codes' names. Case and spacing do not count."""
    spellings = text.drop_nulls().unique(maintain_order=True)
    codes = fold(spellings).rank("dense").cast(pl.Int64) - 1
    names = pl.DataFrame({"code": codes, "name": plain_integers(spellings)})
    of_rows = text.replace_strict(spellings, codes, default=UNKNOWN, return_dtype=pl.Int64)
    return of_rows.to_numpy(), names.unique("code", keep="first").sort("code")["name"].to_list()


def known_categories(text: pl.Series, missing: list[str]) -> tuple[np.ndarray, list[str]]:
    """The same, where the `missing` values mean that the category is not known."""
    is_missing = fold(text).is_in(fold(pl.Series(missing, dtype=pl.String)).implode())
    return categories(text.set(is_missing.fill_null(True), None))


def fold(text: pl.Series) -> pl.Series:
    """One spelling for the values that differ only in case, spacing or a final point."""
    plain = plain_integers(text.str.normalize("NFKC")).str.to_lowercase()
    return plain.str.replace_all(r"\s+", " ").str.replace(r"\b\.$", "")


def plain_integers(text: pl.Series) -> pl.Series:
    """Whole numbers that were saved as floats, as integers. Longer ones have lost digits."""
    cell = pl.first()
    number = cell.cast(pl.Float64, strict=False)
    is_whole = cell.str.contains(r"\.|[eE]\+") & (number == number.round()) & (number.abs() < 1e15)
    plain = (
        pl.when(is_whole).then(number.cast(pl.Int64, strict=False).cast(pl.String)).otherwise(cell)
    )
    return text.to_frame().select(plain).to_series()
