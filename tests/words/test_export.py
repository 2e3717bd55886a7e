"""What a run exports, loaded again, gives the run's own vectors."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evenhand
from evenhand.words.reading import VectorFile
from evenhand.words.writing import write_vectors

EQUALIZED = range(6)  # The rows of the lexicon's sets, which are equalized only as a whole.
NAMES = st.sampled_from(["v.txt", "v.vec", "v.bin", "v.txt.gz", "v.bin.gz"])


@pytest.fixture(
    scope="module",
    params=["model=hard_debias model.strength=0.7", "model=leace", "model=transport"],
)
def exported(request, run, small_vectors, vectors_of):
    folder = run(*request.param.split(), *small_vectors).folder
    return evenhand.load(folder), vectors_of(folder / "vectors.txt")[1]


@pytest.fixture(scope="module")
def source(vector_file, vectors_of):
    words, vectors = vectors_of(vector_file)
    return pl.Series(words), vectors


@settings(derandomize=True, max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    others=st.lists(st.integers(6, 6005), max_size=12),
    scale=st.sampled_from([1e-6, 1, 1e6]),
    names=st.tuples(NAMES, NAMES),
    data=st.data(),
)
def test_any_words_in_any_order_length_and_format(exported, source, others, scale, names, data):
    predictor, expected = exported
    rows = data.draw(st.permutations([*EQUALIZED, *others]))
    words, vectors = source[0].gather(rows), source[1][rows] * scale
    np.testing.assert_allclose(predictor.predict(list(words), vectors), expected[rows], atol=1e-5)

    given_file, output = Path(names[0]), Path(f"debiased.{names[1]}")
    write_vectors(given_file, [(words, vectors)], vectors.shape, header=False)
    predictor.predict_file(given_file, output)
    ((written_words, written),) = VectorFile(output).blocks()
    assert written_words.to_list() == words.to_list()
    np.testing.assert_allclose(written, expected[rows], atol=1e-5)
