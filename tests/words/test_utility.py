from pathlib import Path

import numpy as np
import polars as pl
import pytest

from evenhand.words.reading import VectorFile
from evenhand.words.utility import TEST_SETS, Benchmarks
from evenhand.words.vocabulary import Vocabulary
from evenhand.words.writing import write_vectors

SCORED_BY_GENSIM = """
import json, sys
from gensim.models import KeyedVectors

vectors, sets = KeyedVectors.load_word2vec_format(sys.argv[1]), sys.argv[2]
print(json.dumps({
    "wordsim353": vectors.evaluate_word_pairs(f"{sets}/wordsim353.tsv")[1][0],
    "simlex999": vectors.evaluate_word_pairs(f"{sets}/simlex999.txt")[1][0],
    "analogy_accuracy": vectors.evaluate_word_analogies(f"{sets}/questions-words.txt")[0],
}))
"""


def test_similarity_and_analogy_scores_equal_gensims(gensim_python):
    """On generated vectors, in which each pair of the analogies differs by one offset and noise."""
    random, vectors = np.random.default_rng(0), {}
    lines = [line.split() for line in (TEST_SETS / "questions-words.txt").read_text().splitlines()]
    for first, second, *_ in (line for line in lines if line[0] != ":"):
        vectors.setdefault(first, random.normal(size=12))
        vectors.setdefault(second, vectors[first] + 0.5 + random.normal(0, 0.4, 12))
    for name in ("wordsim353.tsv", "simlex999.txt"):
        for line in (TEST_SETS / name).read_text().splitlines():
            vectors |= {word: random.normal(size=12) for word in line.split()[:2]}
    words = [word for word in vectors if random.random() < 0.8]
    matrix = np.array([vectors[word] for word in words], np.float32)
    write_vectors(Path("v.vec"), [(pl.Series(words), matrix)], matrix.shape, header=True)

    Vocabulary.store(VectorFile(Path("v.vec")).blocks(), Path("stored"))
    vocabulary = Vocabulary.open(Path("stored"))
    ours = Benchmarks(vocabulary).scores(vocabulary.vectors)
    theirs = gensim_python("-c", SCORED_BY_GENSIM, "v.vec", TEST_SETS)
    assert ours == pytest.approx(theirs, abs=1e-4) and 0.1 < ours["analogy_accuracy"] < 0.9
