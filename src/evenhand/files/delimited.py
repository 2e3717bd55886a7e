"""The cells of a CSV or TSV file, as text, with one row for each of the file's."""

import re
from pathlib import Path
from tempfile import NamedTemporaryFile

import duckdb
import polars as pl

from evenhand.errors import InputError
from evenhand.files.text import read_text

SAMPLE_LINES, SAMPLE_CHARACTERS = 200, 2**22
SEPARATORS = ",;\t|"
QUOTED_CELL = '(?<![^{0}\n])"[^"]*(?:""[^"]*)*"(?![^{0}\n])'
SNIFF = """SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true,
    strict_mode = false, quote = '"', comment = '')"""


def read_cells(path: Path) -> pl.DataFrame:
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} has no rows")
    # Quoted cells, and lines with no separator such as a title, would mislead the sniffer.
    lines = re.sub(QUOTED_CELL.format(SEPARATORS), "cell", text[:SAMPLE_CHARACTERS]).split("\n")[
        :SAMPLE_LINES
    ]
    sample = [line for line in lines if re.search(f"[{SEPARATORS}]", line)]
    if path.suffix.lower() not in (".csv", ".tsv") and all(line.startswith("#") for line in sample):
        text = re.sub(r"(?m)^#.*", "", text)  # A plain list of edges.
        separator, sample = " ", lines
    else:
        separator = _separator(sample)
    # One spare column catches a row that is wider than those in the sample.
    width = max((line.count(separator) for line in sample), default=0) + 2
    return pl.read_csv(
        text.encode(),
        has_header=False,
        separator=separator,
        quote_char='"' if _has_quoted_cells(text, separator) else None,
        schema={str(position): pl.String for position in range(width)},
        truncate_ragged_lines=True,
        missing_columns="insert",
    )


def _separator(lines: list[str]) -> str:
    if all("\t" in line for line in lines[:2]):
        return "\t"
    with (
        NamedTemporaryFile() as file,
        duckdb.connect(config={"autoinstall_known_extensions": False}) as database,
    ):
        Path(file.name).write_text("\n".join(lines), encoding="utf-8")
        try:
            return database.execute(SNIFF, [file.name]).fetchall()[0][0]
        except duckdb.Error:  # A quotation mark is never closed, which the reader then reports.
            return ","


def _has_quoted_cells(text: str, separator: str) -> bool:
    """Tab-separated files often hold quotation marks that are only text, even at a cell's start."""
    if separator != "\t":
        return text.startswith('"') or f'{separator}"' in text or '\n"' in text
    return '"' in text and '"' not in re.sub(QUOTED_CELL.format(separator), "", text)
