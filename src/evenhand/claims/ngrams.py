"""What a claim's words alone say about its label."""

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

# Scripts that are written without spaces count each character as a word.
WORD = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|\S"


class ClaimNgrams:
    """The words and bigrams of the training claims, and a naive Bayes classifier on them."""

    def __init__(self, claims: pl.Series, targets: np.ndarray) -> None:
        self.vectorizer = CountVectorizer(ngram_range=(1, 2), token_pattern=WORD, binary=True)
        self.counts = self.vectorizer.fit_transform(claims)
        self.names = self.vectorizer.get_feature_names_out()
        self.classifier = MultinomialNB().fit(self.counts, targets)

    def guesses(self, claims: pl.Series) -> np.ndarray:
        return self.classifier.predict(self.vectorizer.transform(claims))

    def log_probabilities(self, claims: pl.Series) -> np.ndarray:
        return self.classifier.predict_log_proba(self.vectorizer.transform(claims))

    def giveaways(self, top: int, words: int | None = None) -> pl.DataFrame:
        """For each label, the n-grams of highest LMI(w, l) = p(w, l) log(p(l|w) / p(l))."""
        lengths = np.array([name.count(" ") + 1 for name in self.names])
        columns = np.flatnonzero(lengths == words) if words else np.arange(len(lengths))
        counts = self.classifier.feature_count_[:, columns]  # [labels, n-grams]
        joint = counts / max(counts.sum(), 1)
        share = counts / counts.sum(0)
        with np.errstate(divide="ignore", invalid="ignore"):
            lmi = np.nan_to_num(joint * np.log(share / joint.sum(1, keepdims=True)))
        tables = []
        for target in range(len(counts)):
            best = np.argsort(-lmi[target], kind="stable")[:top]
            table = {
                "ngram": pl.Series(self.names[columns[best]], dtype=pl.String),
                "column": columns[best],
                "target": np.full(len(best), target),
                "lmi": lmi[target, best],
                "share": share[target, best],
                "rows": counts[target, best].astype(int),
            }
            tables.append(pl.DataFrame(table))
        return pl.concat(tables)
