"""Vector files as a stream of blocks: GloVe, word2vec and fastText text, and word2vec binary."""

import codecs
import gzip
import re
import shlex
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from evenhand.errors import InputError, counted, listing
from evenhand.subspace import require_width

BLOCK_BYTES = 2**24
MAX_LINE_BYTES = 2**20
# Real vectors pack to about a third of their size.
MAX_EXPANSION, ALWAYS_ALLOWED_BYTES = 100, 2**26
NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
HEADER = re.compile(rb"(\xef\xbb\xbf)?\s*\d+\s+\d+\s*")
TEXT_ROW = re.compile(rb"[-+.\deE \t]{16}|[-+.\deE \t]*\d ?(\r|\n|$)")
PICKLE = re.compile(rb"\x80[\x02-\x05]")  # As gensim saves .kv and .model files.
SAMPLE_BYTES = 1024
CUT_MARK = "\ufffd"
Block = tuple[pl.Series, np.ndarray]


class VectorFile:
    """A file of vectors, whose content tells its format. `member` names a file inside a zip."""

    def __init__(self, path: Path, member: str | None = None) -> None:
        self.path, self.member = path, member
        if path.suffix.lower() == ".zip":
            self.member = self._find_member(member)
        self.name = self.member or path.name
        with self._open() as stream:
            self.is_gzipped = isinstance(stream, gzip.GzipFile)
            first = stream.readline(MAX_LINE_BYTES)
            if PICKLE.match(first):
                raise InputError(
                    f"{path} is a pickle, and reading one runs its code. If you trust it, convert "
                    f"it with a Python that has gensim: {_conversion(path)}"
                )
            self.has_header = bool(HEADER.fullmatch(first))
            if not self.has_header:
                stream.seek(0)
            self.is_binary = _is_binary(stream.read(SAMPLE_BYTES))

    def suffix(self) -> str:
        """The usual ending of a file in this format."""
        return (".bin" if self.is_binary else ".txt") + (".gz" if self.is_gzipped else "")

    def blocks(self) -> Iterator[Block]:
        """The words and their vectors as the file has them, in order."""
        rows = 0
        with self._open() as stream:
            first = stream.readline(MAX_LINE_BYTES).removeprefix(codecs.BOM_UTF8)
            count, width = map(int, first.split()) if self.has_header else (None, 0)
            require_width(width, self.path)
            if not self.is_binary:
                blocks = self._text(stream, b"" if self.has_header else first, width)
            elif width:
                blocks = self._binary(stream, width)
            else:
                cause = "neither UTF-8 text nor word2vec's header (for fastText, use the .vec file)"
                raise self._error(1, cause)
            for words, vectors in blocks:
                rows += len(words)
                yield words, vectors
        if count is not None and rows != count:
            raise self._error(1, f"the header promises {count:,} words, but the file has {rows:,}")
        if not rows:
            raise self._error(1, "the file is empty")

    def _text(self, stream: IO[bytes], start: bytes, width: int) -> Iterator[Block]:
        """`start` is what has been read of the rows already. A `width` of 0 is not known yet."""
        line = 1 + self.has_header
        if _is_column_numbers(start):
            line, start = 2, b""
        while block := start + self._read(stream):
            start, rest = b"", stream.readline(MAX_LINE_BYTES)
            if len(rest) == MAX_LINE_BYTES:
                raise self._error(line + block.count(b"\n"), "the line is longer than a megabyte")
            block += rest
            if not (found := re.search(rb"\S[^\r\n]*", block)):
                line += block.count(b"\n")
                continue
            if b"\t" in found[0]:
                block = block.replace(b"\t", b" ")
            width = width or _count_last_numbers(found[0][:MAX_LINE_BYTES])
            if not width:
                raise self._error(line, "expected a word and its numbers, with spaces between")
            require_width(width, self.path)
            if parsed := _parse_regular(block, width):
                line += len(parsed[0])
            else:
                parsed = self._parse_carefully(block, width, line)
                line += block.count(b"\n")
            yield parsed

    def _parse_carefully(self, block: bytes, width: int, first_line: int) -> Block:
        """For a block with a blank line, padding, a word with spaces in it, or a fault."""
        words, vectors = [], []
        for line, text in enumerate(block.splitlines(), first_line):
            if not text.strip():
                continue
            word, *numbers = text.strip().rsplit(maxsplit=width)
            if text[:1].isspace() and len(numbers) == width - 1:  # The word itself is blank.
                word, numbers = text.removesuffix(text.lstrip())[:-1], [word, *numbers]
            # A word can hold spaces, but numbers after them mean a long line, or two run together.
            inside = _are_numbers(word)
            if len(numbers) < width or any(inside[-1:]) or sum(inside) > 1:
                found = counted(sum(_are_numbers(text)), "number")
                source = "the header" if self.has_header else "the first vector"
                raise self._error(line, f"found {found}, and {source} has {width}")
            try:
                words.append(_decode(word))
                with np.errstate(over="ignore"):  # It is refused below, as infinity.
                    vectors.append(np.array(numbers, dtype=np.float32))
            except ValueError as error:
                cause = "not UTF-8 text" if isinstance(error, UnicodeError) else str(error)
                raise self._error(line, cause) from None
            if not np.isfinite(vectors[-1]).all():
                raise self._error(line, "the vector holds NaN or infinity")
        return pl.Series(words), np.stack(vectors)

    def _binary(self, stream: IO[bytes], width: int) -> Iterator[Block]:
        size, done, block = 4 * width, 0, b""
        while len(block) < MAX_LINE_BYTES * 2 and (more := self._read(stream)):
            block, start, words, vectors = block + more, 0, [], []
            while 0 <= (space := block.find(b" ", start)) < len(block) - size:
                try:
                    words.append(_decode(block[start:space].removeprefix(b"\n")))
                except UnicodeError:
                    raise self._error(done + len(words) + 1, "not UTF-8 text", "word") from None
                start = space + 1 + size
                vectors.append(block[space + 1 : start])
            block = block[start:]
            matrix = np.frombuffer(bytearray().join(vectors), "<f4").reshape(-1, width)
            if broken := np.flatnonzero(~np.isfinite(matrix).all(1)).tolist():
                raise self._error(done + broken[0] + 1, "the vector holds NaN or infinity", "word")
            done += len(words)
            yield pl.Series(words, dtype=pl.String), matrix
        if block.strip():
            raise self._error(done + 1, "the file is cut off", "word")

    def _read(self, stream: IO[bytes]) -> bytes:
        if stream.tell() > max(MAX_EXPANSION * self.path.stat().st_size, ALWAYS_ALLOWED_BYTES):
            raise InputError(
                f"{self.path} unpacks to over {MAX_EXPANSION} times its size; unpack it yourself"
            )
        return stream.read(BLOCK_BYTES)

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                if self.path.suffix.lower() == ".zip":
                    stream = stack.enter_context(zipfile.ZipFile(stream).open(self.name))
                if stream.peek(2).startswith(b"\x1f\x8b"):  # type: ignore[attr-defined]
                    stream = stack.enter_context(gzip.open(stream))  # type: ignore[arg-type]
                yield stream
        except (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{self.path} is a broken or cut-off archive: {error}") from None

    def _find_member(self, member: str | None) -> str:
        if not zipfile.is_zipfile(self.path):
            raise InputError(f"{self.path} is a broken or cut-off archive")
        with zipfile.ZipFile(self.path) as archive:
            names = [name for name in archive.namelist() if not re.search("^__MACOSX/|/$", name)]
        if member in names or (not member and len(names) == 1):
            return member or names[0]
        raise InputError(f"{self.path}: name one of {listing(names)} in data.member, or unpack it")

    def _error(self, number: int, cause: str, unit: str = "line") -> InputError:
        inside = f" ({self.member})" if self.member else ""
        return InputError(f"{self.path}{inside}, {unit} {number}: {cause}")


def cut_words_note(words: pl.Series) -> str | None:
    cut = words.filter(words.str.ends_with(CUT_MARK))
    note = f"{counted(len(cut), 'word')} cut inside a character, kept as {listing(cut, 3)}"
    return note if len(cut) else None


def _conversion(pickled: Path) -> str:
    code = (
        "import sys, gensim; m = gensim.models.KeyedVectors.load(sys.argv[1]); "
        'getattr(m, "wv", m).save_word2vec_format(sys.argv[2], binary=True)'
    )
    return shlex.join(["python", "-c", code, str(pickled), f"{pickled}.bin"])


def _is_binary(sample: bytes) -> bool:
    """Raw floats make control characters and broken UTF-8 where text has a row of numbers."""
    _, _, after_word = sample.lstrip().partition(b" ")
    if TEXT_ROW.match(after_word):
        return False
    return bool(re.search("[\x00-\x08\x0e-\x1f\ufffd]", after_word[:64].decode(errors="replace")))


def _decode(word: bytes) -> str:
    """word2vec's own tool cuts a long word at a count of bytes, even inside a character."""
    whole, used = codecs.utf_8_decode(word)
    return whole + CUT_MARK * (used < len(word))


def _parse_regular(block: bytes, width: int) -> Block | None:
    """The block, if each line is one word and `width` finite numbers."""
    numbers = {str(column): pl.Float32 for column in range(width)}
    # fastText ends a line with a space, which makes a spare column.
    schema = {"word": pl.String, **numbers, "spare": pl.String}
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=" ",
            quote_char=None,
            schema=schema,
            missing_columns="insert",
        )
        vectors = frame.select(*numbers).to_numpy(order="c", writable=True)
        is_whole = not frame["word"].has_nulls() and frame["spare"].count() == 0
        if is_whole and np.isfinite(vectors).all() and not block.startswith(codecs.BOM_UTF8):
            return frame["word"], vectors
    return None


def _is_column_numbers(line: bytes) -> bool:
    """Whether this is the header that pandas writes: any name for the words, then 0 1 2 ..."""
    fields = line.split()
    numbers = fields if fields[:2] == [b"0", b"1"] else fields[1:]
    return len(numbers) > 2 and numbers == [b"%d" % column for column in range(len(numbers))]


def _are_numbers(line: bytes) -> list[bool]:
    """For each field after the first, whether it is a number."""
    return [bool(NUMBER.fullmatch(field)) for field in line.split()[1:]]


def _count_last_numbers(line: bytes) -> int:
    return sum(takewhile(bool, reversed(_are_numbers(line))))
