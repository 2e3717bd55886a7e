"""A sentence for each claim that has no evidence, as a search would find it."""

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

CLAIMS_AT_ONCE = 2048


def nearest_sentences(claims: pl.Series, sentences: pl.Series) -> pl.Series:
    """The sentence with the highest TF-IDF cosine to each claim."""
    vectorizer = TfidfVectorizer(sublinear_tf=True, stop_words="english", dtype=np.float32)
    by_word, queries = vectorizer.fit_transform(sentences).T.tocsr(), vectorizer.transform(claims)
    best = [
        (queries[first : first + CLAIMS_AT_ONCE] @ by_word).toarray().argmax(1)
        for first in range(0, len(claims), CLAIMS_AT_ONCE)
    ]
    return sentences.gather(np.concatenate(best))
