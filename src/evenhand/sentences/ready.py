"""Vectors that are encoded already: a .npy file, or a column of lists. Neither is held whole."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor

from evenhand.errors import InputError
from evenhand.files.tables import Table, scan_parquet
from evenhand.files.text import format_suffix
from evenhand.subspace import require_width

BLOCK_ROWS, ROWS_READ = 8192, 131_072
# What JSON, NumPy, torch and PostgreSQL print around a vector, or around each of its numbers.
WRAPPING = r"""[\[\](){}"']|np\.float\d+|^(tensor|array)|, *dtype=[\w.]+"""


def is_matrix(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".npy"


def open_matrix(path: Path) -> np.ndarray:
    try:
        matrix = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise InputError(f"{path} is not a whole .npy file of numbers ({error})") from None
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "fiu":
        raise InputError(
            f"{path} should hold numbers, [rows, d]; it has {matrix.dtype}, {list(matrix.shape)}"
        )
    return matrix


def matrix_blocks(path: Path) -> Iterator[Tensor]:
    """Unit vectors. The file is mapped anew for each block, so that its pages do not pile up."""
    for start in range(0, len(open_matrix(path)), BLOCK_ROWS):
        block = open_matrix(path)[start : start + BLOCK_ROWS]
        yield unit_vectors(block, path, range(start + 1, start + 1 + len(block)))


def column_blocks(columns: list[tuple[Table, str]]) -> Iterator[Tensor]:
    """Unit vectors from these tables' columns, of lists or of text like [0.1, 0.2]."""
    width = None
    for rows in (rows for table, column in columns for rows in _blocks_of(table, column)):
        lists = _as_lists(rows)
        lengths = lists.list.len().fill_null(0)
        rows.refuse(lengths == 0, "there is no vector")
        width = width or lengths[0]
        rows.refuse(
            lengths != width, f"the vector has {{}} numbers, and the first {width}", lengths
        )
        yield unit_vectors(lists.list.to_array(width).to_numpy(), rows.path, rows.row_numbers)


def unit_vectors(matrix: np.ndarray, source: object, row_numbers: range | pl.Series) -> Tensor:
    require_width(matrix.shape[1], source)
    vectors = torch.from_numpy(np.array(matrix, np.float32, order="C"))
    lengths = vectors.norm(dim=1)
    for is_bad, cause in (
        (~lengths.isfinite(), "holds a gap, a word, NaN or infinity"),
        (lengths == 0, "is all zeros"),
    ):
        if is_bad.any():
            row = row_numbers[int(is_bad.nonzero()[0])]
            raise InputError(f"{source}, row {row}: the vector {cause}")
    return vectors.div_(lengths[:, None])


def take_rows(blocks: Iterable[Tensor], is_wanted: Tensor) -> Tensor:
    start, parts = 0, []
    for block in blocks:
        parts.append(block[is_wanted[start : start + len(block)]])
        start += len(block)
    return torch.cat(parts)


def write_matrix(path: Path, blocks: Iterable[Tensor], shape: tuple[int, int]) -> None:
    with path.open("wb") as stream:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(stream, header)
        for block in blocks:
            stream.write(np.ascontiguousarray(block.numpy(), "<f4").data)


def _blocks_of(table: Table, column: str) -> Iterator[Table]:
    is_unread = format_suffix(table.path) == ".parquet" and table.frame[column].dtype == pl.Null
    cells = (scan_parquet(table.path) if is_unread else table.frame.lazy()).select(column)
    for start in range(0, len(table.frame), ROWS_READ):
        # Polars' own batches read several row groups ahead, which can be the whole file.
        part = cells.slice(start, ROWS_READ).collect()
        for number, block in enumerate(part.iter_slices(BLOCK_ROWS)):
            row_numbers = table.row_numbers.slice(start + number * BLOCK_ROWS, len(block))
            yield Table(table.path, block, row_numbers)


def _as_lists(rows: Table) -> pl.Series:
    cells = rows.frame.to_series()
    if cells.dtype == pl.String:
        return _parse_lists(rows, cells)
    with suppress(pl.exceptions.PolarsError):
        if cells.dtype.is_nested():
            return cells.cast(pl.List(pl.Float32))
    raise InputError(f"{rows.path}: the column {cells.name} should hold lists of numbers")


def _parse_lists(rows: Table, cells: pl.Series) -> pl.Series:
    """Printed vectors as lists, with null for whatever is not a number."""
    is_shortened = cells.str.contains("...", literal=True)
    is_open = cells.str.contains("[", literal=True) & ~cells.str.contains("]", literal=True)
    rows.refuse(is_shortened | is_open, "the vector is cut short; save it as Parquet or .npy")
    bare = pl.first().str.replace_all(WRAPPING, "").str.strip_chars().str.strip_suffix(",")
    texts = cells.to_frame().select(bare.replace("", None)).to_series()
    # NumPy separates by spaces. A cell with a comma is never split at them, since it might be a
    # decimal comma.
    has_commas = texts.str.contains(",", literal=True).fill_null(False)
    spaced = texts.set(has_commas, None).str.replace_all(r"\s+", ",")
    numbers = texts.zip_with(has_commas, spaced).str.split(",")
    return numbers.list.eval(pl.element().str.strip_chars().cast(pl.Float32, strict=False))
