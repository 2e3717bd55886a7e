"""The columns of a table of texts."""

import numpy as np
import polars as pl

from evenhand.errors import InputError, listing
from evenhand.files.categories import UNKNOWN, fold, known_categories
from evenhand.files.tables import Table

TEXT_NAMES = ("text", "sentence", "hard_text", "bio", "content", "comment_text")
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "val")
MAX_CLASSES = {"attribute": 100, "label": 1000}
MIN_GROUP_ROWS = 5


def read_texts(table: Table, column: str) -> pl.Series:
    texts = table.text(column)
    table.refuse(texts.is_null(), f"{column} is empty")
    return texts


def read_splits(table: Table, column: str) -> pl.Series:
    values = table.text(column)
    splits = fold(values).replace_strict(SPLITS, default=None, return_dtype=pl.String)
    table.refuse(splits.is_null(), f"{column} is {{}}, and not train, val or test", values)
    return splits


def classes_of(values: pl.Series, missing: list[str], setting: str) -> tuple[np.ndarray, list[str]]:
    """Each row's class and the classes' names, if they are fit to be compared."""
    codes, names = known_categories(values, missing)
    sizes = np.bincount(codes[codes != UNKNOWN], minlength=len(names))
    # A small table may have as many labels as it may have groups.
    most = min(MAX_CLASSES[setting], max(len(codes) // MIN_GROUP_ROWS, MAX_CLASSES["attribute"]))
    if len(names) > most:
        raise InputError(
            f"data.{setting} has {len(names):,} values; it should be up to {most:,} categories"
        )
    if (sizes >= MIN_GROUP_ROWS).sum() < 2:
        found = listing(f"{name} ({size:,})" for name, size in zip(names, sizes, strict=True))
        raise InputError(
            f"data.{setting} needs two values with {MIN_GROUP_ROWS} rows or more; "
            f"it has {found or 'none'}"
        )
    return codes, names
