import gzip
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evenhand.cli import main
from evenhand.errors import InputError
from evenhand.words import reading
from evenhand.words.reading import VectorFile
from evenhand.words.writing import write_vectors

ODD = ['"', "#", "\\", "nan", "null", "n/a", "true", "007", "a\u00a0b", "漢", "\x85", "=x", ","]
CLEAN = b"a 1 2\nb 3 4\n"
NAMES = ["v.txt", "v.vec", "v.bin", "v.txt.gz", "v.vec.gz", "v.bin.gz"]
THROUGH_GENSIM = """
import json, sys
from gensim.models import KeyedVectors

found = {}
for name in sys.argv[1:]:
    binary = ".bin" in name
    vectors = KeyedVectors.load_word2vec_format(name, binary=binary, no_header=".txt" in name)
    vectors.save_word2vec_format(f"their_{name}", binary=binary)
    found[name] = vectors.index_to_key, vectors.vectors.tolist()
print(json.dumps(found))
"""
PICKLED_BY_GENSIM = """
import sys
from gensim.models import KeyedVectors

KeyedVectors.load_word2vec_format(sys.argv[1], no_header=True).save(sys.argv[2])
"""


def read(name, content=None):
    if content is not None:
        Path(name).write_bytes(content)
    words, vectors = zip(*VectorFile(Path(name)).blocks(), strict=True)
    return pl.concat(words).to_list(), np.vstack(vectors).tolist()


def write(name, words):
    vectors = np.random.default_rng(0).normal(size=(len(words), 3)).astype("float32")
    vectors[0] *= 1e-9
    write_vectors(Path(name), [(pl.Series(words), vectors)], vectors.shape, header=False)
    return vectors.tolist()


def test_gensim_opens_what_we_write_and_we_what_it_writes(gensim_python, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 50)
    written = {name: [ODD, write(name, ODD)] for name in NAMES}
    assert gensim_python("-c", THROUGH_GENSIM, *NAMES) == written
    assert {name: list(read(f"their_{name}")) for name in NAMES} == written


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.text(st.characters(min_codepoint=33, codec="utf-8"), min_size=1), min_size=1, max_size=6
    ),
    st.sampled_from(NAMES),
)
def test_what_is_written_is_read_back(words, name):
    vectors = write(name, ["first", *words])
    assert read(name) == (["first", *words], vectors)


def test_words_with_spaces_and_repeats_survive():
    words = [". . .", " ", "the", "at name@example.org", "the"]
    vectors = write("v.txt", words)
    assert read("v.txt") == (words, vectors)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\n\n"),
        CLEAN.replace(b" ", b"\t"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.strip(),
        CLEAN.replace(b" ", b"   "),
        b" a  1 2\n b 3\t4\n",
        b"2 2\n" + CLEAN.replace(b"\n", b" \n"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(content):
    assert read("v.txt", content) == (["a", "b"], [[1, 2], [3, 4]])


@pytest.mark.parametrize("header", [b"word 0 1 2\n", b" 0 1 2\n", b"\t0\t1\t2\r\n"])
def test_the_header_that_pandas_writes_is_no_word(header):
    assert read("v.txt", header + b"a 0 1 2\nb 3 4 5\n") == (["a", "b"], [[0, 1, 2], [3, 4, 5]])


def test_a_file_inside_a_zip():
    with zipfile.ZipFile("v.zip", "w") as archive:
        archive.writestr("one.txt", CLEAN)
    assert read("v.zip")[0] == ["a", "b"]
    with zipfile.ZipFile("v.zip", "a") as archive:
        archive.writestr("two.txt", CLEAN)
    with pytest.raises(InputError, match=r"name one of one\.txt, two\.txt"):
        read("v.zip")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", CLEAN + b"c 5", "line 3: found 1 number, and the first vector has 2"),
        ("v.txt", CLEAN + b"c 5 6 7\n", "line 3: found 3 numbers, and the first vector has 2"),
        ("v.txt", CLEAN + b"\nc nan 6\n", "line 4: the vector holds NaN"),
        ("v.txt", CLEAN + b"c 5 inf\n", "line 3: the vector holds NaN or infinity"),
        ("v.txt", CLEAN + b"c 5 six\n", "line 3: could not convert"),
        ("v.txt", CLEAN + b"caf\xe9s 5 6\n", "line 3: not UTF-8"),
        ("v.txt", CLEAN + b"c 5 6 d 7 8\n", "line 3: found 4 numbers, and the first vector has 2"),
        ("v.txt", b"", "line 1: the file is empty"),
        ("v.txt", b"a,1,2\n", "line 1: expected a word and its numbers"),
        ("v.txt", b"3 2\n" + CLEAN, "line 1: the header promises 3 words"),
        ("v.txt", b"2 3\n" + CLEAN, "line 2: found 2 numbers, and the header has 3"),
        ("v.txt", CLEAN + b"c 5 1e50\n", "line 3: the vector holds NaN or infinity"),
        pytest.param("v.txt", b"a" + b" 1" * 9000, "9,000 dimensions, and the limit", id="wide"),
        ("v.bin", b"1 9000\na \0\0\0", "9,000 dimensions, and the limit is 8,192"),
        ("v.bin", b"1 1\na \0\0\xc0\x7f", "word 1: the vector holds NaN"),
        ("v.bin", b"1 2\na \0\0\0", "word 1: the file is cut off"),
        ("v.txt.gz", gzip.compress(CLEAN, mtime=0)[:-9], "cut-off archive"),
    ],
)
@pytest.mark.parametrize("block_bytes", [4, 1000])
def test_a_broken_file_is_named_with_its_line(name, content, message, block_bytes, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", block_bytes)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(name, content)


@pytest.mark.parametrize(
    ("byte", "message"), [(b"\n", "unpacks to over 100 times"), (b"a", "longer than a megabyte")]
)
def test_an_archive_that_unpacks_too_far_is_refused(byte, message):
    with pytest.raises(InputError, match=message):
        read("v.txt.gz", gzip.compress(byte * 2**24) * 20)


def test_a_pickle_is_refused_with_a_command_that_converts_it(gensim_python, vector_file):
    gensim_python("-c", PICKLED_BY_GENSIM, vector_file, "my vectors.kv")
    with pytest.raises(InputError, match="a Python that has gensim") as refusal:
        read("my vectors.kv")
    python, *arguments = shlex.split(str(refusal.value).partition("has gensim: ")[2])
    gensim_python(*arguments)
    assert python == "python" and read(arguments[-1]) == read(vector_file)


def test_binary_vectors_are_known_by_content_and_a_cut_character_is_counted(
    run, small_vectors, vector_file, vectors_of, capsys
):
    words, vectors = vectors_of(vector_file)
    spelt = [*map(str.encode, words[:-1]), "长词词".encode()[:-1]]
    rows = [word + b" " + vector.tobytes() for word, vector in zip(spelt, vectors, strict=True)]
    Path("vectors-300.gz").write_bytes(gzip.compress(b"%d %d\n" % vectors.shape + b"".join(rows)))
    result = run("model=hard_debias", *small_vectors, "data.path=vectors-300.gz")
    assert "1 word cut inside a character, kept as 长词\ufffd" in capsys.readouterr().err
    written_words, written = read(result.folder / "vectors.bin.gz")
    assert written_words == [*words[:-1], "长词\ufffd"]
    shutil.copy(vector_file, "text.bin")
    main(["predict", str(result.folder), "text.bin"])
    np.testing.assert_allclose(vectors_of("text.debiased.txt")[1], written, atol=1e-6)
