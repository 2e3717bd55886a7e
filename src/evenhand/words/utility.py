"""What the vectors are still good for: two similarity sets and a set of analogies."""

import functools
from pathlib import Path

import numpy as np
import polars as pl
import torch
from scipy.stats import spearmanr
from torch import Tensor

from evenhand.words.debiaser import Vectors
from evenhand.words.vocabulary import Vocabulary

TEST_SETS = Path(__file__).with_name("test_sets")
SIMILARITY = {"wordsim353": "wordsim353.tsv", "simlex999": "simlex999.txt"}
# As gensim does: the most frequent words, whatever their case.
SIMILARITY_WORDS, ANALOGY_WORDS = 300_000, 30_000
MIN_COVERAGE = 0.5
NEIGHBOURS = 10
NOT_COVERED = "the vocabulary lacks most of the words that it needs"
RIVALS_AT_ONCE, QUESTIONS_AT_ONCE = 2048, 512


class Benchmarks:
    def __init__(self, vocabulary: Vocabulary) -> None:
        words = vocabulary.words.head(SIMILARITY_WORDS).str.to_lowercase()
        is_usable = words.is_first_distinct() & ~pl.Series(vocabulary.is_zero[: len(words)].numpy())
        self.index = pl.DataFrame({"word": words}).with_row_index("row").filter(is_usable)

    def scores(self, vectors: Vectors) -> dict[str, float | None]:
        scores = {name: self._similarity(vectors, file) for name, file in SIMILARITY.items()}
        return scores | {"analogy_accuracy": self._analogies(vectors)}

    def _similarity(self, vectors: Vectors, file: str) -> float | None:
        lines = _lines(file)
        rows, is_known = _look_up(self.index["word"], self.index["row"], lines[:, :2])
        if is_known.mean() < MIN_COVERAGE:
            return None
        cosines = (vectors[rows[:, 0]] * vectors[rows[:, 1]]).sum(1)
        return float(spearmanr(cosines, lines[is_known, 2].astype(float)).statistic)

    def _analogies(self, vectors: Vectors) -> float | None:
        index = self.index.filter(pl.col("row") < ANALOGY_WORDS)
        lines = _lines("questions-words.txt")
        questions, is_known = _look_up(index["word"], pl.Series(range(len(index))), lines)
        # A question needs all four of its words, so far fewer questions than words are known.
        if is_known.mean() < MIN_COVERAGE**2:
            return None
        return solved_share(vectors[index["row"].to_list()].numpy(), questions.numpy())


def solved_share(vectors: np.ndarray, questions: np.ndarray) -> float:
    """How many of a : b = c : d have d as the word closest to b - a + c, apart from those three."""
    a, b, c, d = (vectors[column] for column in questions.T)
    queries = b - a + c
    to_beat = np.einsum("ij,ij->i", queries, d)
    standing = np.arange(len(questions))
    for start in range(0, len(vectors), RIVALS_AT_ONCE):  # A beaten question drops out.
        rivals, survivors = vectors[start : start + RIVALS_AT_ONCE].T.copy(), []
        for asked in np.array_split(standing, len(standing) // QUESTIONS_AT_ONCE + 1):
            scores, own = queries[asked] @ rivals, questions[asked] - start
            row, column = np.nonzero((own >= 0) & (own < RIVALS_AT_ONCE))
            scores[row, own[row, column]] = -np.inf
            survivors.append(asked[scores.max(1) < to_beat[asked]])
        standing = np.concatenate(survivors)
    return len(standing) / len(questions)


def similarity_kept(before: Tensor, after: Tensor) -> float | None:
    """The correlation of all pairs' cosines before and after. It works in any language."""
    if len(before) < 3:
        return None
    first, second = torch.triu_indices(len(before), len(before), 1)
    return float(torch.stack([(x @ x.T)[first, second] for x in (before, after)]).corrcoef()[0, 1])


def neighbours_kept(before: Tensor, after: Tensor, rows: Tensor) -> float | None:
    """The share of these rows' nearest neighbours, among all the rows, that stay so."""
    if len(before) <= NEIGHBOURS or not len(rows):
        return None
    old, new = (
        torch.cat([_nearest(vectors, part) for part in rows.split(128)])
        for vectors in (before, after)
    )
    return float((old[:, :, None] == new[:, None]).any(2).float().mean())


def _nearest(vectors: Tensor, rows: Tensor) -> Tensor:
    cosines = vectors[rows] @ vectors.T
    return cosines.scatter_(1, rows[:, None], -2).topk(NEIGHBOURS, sorted=False).indices


def _look_up(words: pl.Series, rows: pl.Series, lines: np.ndarray) -> tuple[Tensor, np.ndarray]:
    """The rows of the lines whose words are all known, and which lines those are."""
    wanted = pl.Series(lines.flatten().tolist())
    is_wanted = words.is_in(wanted.unique().implode())  # A small table is far quicker to hash.
    found = wanted.replace_strict(
        words.filter(is_wanted), rows.filter(is_wanted), default=-1, return_dtype=pl.Int64
    )
    table = found.to_numpy().reshape(lines.shape)
    is_known = table.min(1) >= 0
    return torch.from_numpy(table[is_known]), is_known


@functools.cache
def _lines(file: str) -> np.ndarray:
    text = (TEST_SETS / file).read_text("utf-8")
    return np.array([line.split() for line in text.lower().splitlines() if line[0] not in "#:"])
