"""Write vectors block by block. The name picks the format: .bin, .vec or text, each also as .gz."""

import functools
import gzip
import io
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import polars as pl

from evenhand.errors import InputError
from evenhand.files.atomic import replacing
from evenhand.files.text import format_suffix, is_gzipped
from evenhand.words.reading import Block

# Any other ending gets text, but a file with one of these would not open where it is expected to.
NOT_WRITTEN = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx", ".npy", ".kv", ".zip")


def require_vector_name(path: Path) -> None:
    if (suffix := format_suffix(path)) in NOT_WRITTEN:
        raise InputError(
            f"{path.name}: cannot write word vectors as {suffix}; use .txt, .vec or .bin, "
            "with .gz to compress"
        )


def write_vectors(
    path: Path, blocks: Iterable[Block], shape: tuple[int, ...], header: bool
) -> None:
    binary = format_suffix(path) == ".bin"
    opener: Any = functools.partial(gzip.open, compresslevel=1) if is_gzipped(path) else open
    with replacing(path) as partial, opener(partial, "wb") as stream:
        if header or binary or format_suffix(path) == ".vec":
            stream.write(f"{shape[0]} {shape[1]}\n".encode())
        for block in blocks:
            (_write_binary if binary else _write_text)(stream, block)


def _write_text(stream: IO[bytes], block: Block) -> None:
    words, vectors = block
    frame = pl.from_numpy(vectors, orient="row").insert_column(0, words.alias("word"))
    # Given a gzip stream, polars would write to the file beneath it.
    buffer = io.BytesIO()
    frame.write_csv(
        buffer, include_header=False, separator=" ", quote_style="never", batch_size=8192
    )
    stream.write(buffer.getbuffer())


def _write_binary(stream: IO[bytes], block: Block) -> None:
    words, vectors = block
    if word := words.filter(words.str.contains(" ")).first():
        raise InputError(f"the binary format cannot hold the word {word!r}; write text instead")
    rows = zip(words, vectors.astype("<f4"), strict=True)
    stream.write(b"".join(b"%s %s\n" % (word.encode(), vector.tobytes()) for word, vector in rows))
