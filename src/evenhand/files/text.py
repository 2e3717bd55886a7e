"""The user's text files are UTF-8, with or without a byte-order mark, with any line ending."""

import gzip
import zlib
from pathlib import Path

from evenhand.errors import InputError


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    """The ending that names the format: `.csv` for both `a.CSV` and `a.csv.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def bare_name(path: Path) -> str:
    """`a` for both `a.csv` and `a.csv.gz`."""
    return Path(path.name.removesuffix(".gz")).stem


def read_text(path: Path) -> str:
    try:
        with (gzip.open if is_gzipped(path) else open)(path, "rt", encoding="utf-8-sig") as stream:
            return stream.read()
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, row {row}: not UTF-8 text; save the file as UTF-8") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is a broken or cut-off archive: {error}") from None
