"""Hard debiasing (Bolukbasi et al. 2016), and all that the other erasers share with it."""

from pathlib import Path
from typing import Any, Literal

import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor

from evenhand.errors import InputError
from evenhand.files.table_writing import write_table
from evenhand.ranges import Count, Fraction, Natural
from evenhand.subspace import Eraser
from evenhand.task import TaskModule, configurable
from evenhand.words import examples, metrics, plots, residual
from evenhand.words.data import WordData
from evenhand.words.debiaser import Debiaser, Protection
from evenhand.words.direction import bias_subspace
from evenhand.words.known import FREQUENT
from evenhand.words.specific import MIN_SEEDS, fit_classifier
from evenhand.words.utility import NOT_COVERED, Benchmarks
from evenhand.words.writing import write_vectors


@configurable
class HardDebias(TaskModule):
    """One training step fits it in closed form. Other methods change `fit_eraser`."""

    task = "words"
    objective = ("val/tradeoff", "max")
    uses_gpu = False

    seed: Natural = 0
    subspace: Literal["pca", "mean"] = "pca"
    k: Count | None = None
    strength: Fraction = 1.0
    specific: Literal["classifier", "list", "none"] = "classifier"
    equalize: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subspace == "mean" and (self.k or 1) > 1:
            raise InputError("model.subspace=mean gives one direction, so model.k must be 1")

    def build(self, data: WordData) -> None:
        self.data, self.known, self.before = data, data.known, data.vocabulary.vectors

    def fit_eraser(self) -> Eraser:
        return Eraser.orthogonal(self.basis)

    def training_step(self, *_: Any) -> None:
        known = self.known
        sets = self.before[torch.tensor(known.defining)]
        basis, self.variance_shares = bias_subspace(sets, self.subspace, self.k or known.k)
        self.basis: Tensor = torch.nn.Buffer(basis)
        equalized = [known.words.gather(rows).to_list() for rows in known.equalize if self.equalize]
        if any(len(words) - 1 > len(basis) for words in equalized):
            raise InputError("equalizing would merge words: sets of n need model.k >= n - 1")
        protection = self._find_specific()
        self.pools = residual.thirds(self.data.vocabulary, known, protection, self.seed)
        self.debiaser = Debiaser(self.fit_eraser(), basis, protection, equalized, self.strength)
        self.after = self.debiaser.on(self.data.vocabulary)
        self.details["explained_variance"] = self.variance_shares.tolist()
        self.details["protected_words"] = int(self.after.is_kept.sum())
        self.trainer.should_stop = True

    def configure_optimizers(self) -> None:
        return None

    def test_step(self, *_: Any) -> None:
        benchmarks = Benchmarks(self.data.vocabulary)
        # Removing more directions than the lexicon's must not change what is measured.
        yardstick = self.basis[: self.known.k]
        for stage, vectors in self._stages().items():
            self._record(stage, metrics.lexicon_metrics(vectors, self.known, yardstick))
            self._record(stage, metrics.residual_metrics(vectors, self.pools["test"], self.seed))
            self._record(
                stage, {k: (v, NOT_COVERED) for k, v in benchmarks.scores(vectors).items()}
            )
        self._record("after", metrics.change_metrics(self.before, self.after, self.pools["test"]))
        self._record(
            "val", metrics.tuning_metrics(self.before, self.after, self.pools["val"], self.seed)
        )

    def headline(self) -> list[str]:
        names = ("direct_bias", "cluster_accuracy", "wordsim353")
        return [f"{stage}/{name}" for name in names for stage in self._stages()]

    def tradeoff(self) -> dict[str, str]:
        return {
            "utility": "after/similarity_kept",
            "fairness": "after/cluster_accuracy",
            "direction": "min",
        }

    def figures(self) -> dict[str, Figure]:
        figures = {"explained_variance": plots.explained_variance(self.variance_shares)}
        if rows := self.known.neutral:
            before, after = (vectors[rows] @ self.basis[0] for vectors in self._stages().values())
            words = self.known.words.gather(rows).to_list()
            towards = self.known.words[self.known.defining[0][0]]
            figures["neutral_words"] = plots.leaning(words, before, after, towards)
        return figures

    def rows(self) -> dict[str, pl.DataFrame]:
        tables = {
            "analogies": examples.analogies(self.known, self._stages()),
            "distances": examples.distances(self.known, self._stages()),
            "moved_most": examples.moved_most(
                self.known.words, self.before[:FREQUENT], self.after[:FREQUENT]
            ),
        }
        return {name: table for name, table in tables.items() if len(table)}

    def export_names(self, data: WordData) -> list[str]:
        return ["model", "analogies.csv", "distances.csv", "moved_most.csv", data.output_name()]

    def export(self, folder: Path) -> None:
        self.debiaser.save(folder / "model")
        for name, table in self.rows().items():
            write_table(table, folder / f"{name}.csv")
        write_vectors(
            folder / self.data.output_name(),
            self.after.blocks(),
            self.before.shape,
            self.data.has_header(),
        )

    def _find_specific(self) -> Protection:
        known = self.known
        listed = [] if self.specific == "none" else known.specific_words()
        neutral = known.words.gather(known.neutral).to_list()
        protection = Protection(listed, neutral, torch.zeros(self.before.shape[1]), threshold=1.0)
        if self.specific != "classifier":
            return protection
        is_seed = protection.covers(known.words, self.before)
        rows = is_seed.index_fill(0, torch.arange(min(FREQUENT, len(is_seed))), True)
        if min(int(is_seed.sum()), int((rows & ~is_seed).sum())) < MIN_SEEDS:
            why = f"it needs {MIN_SEEDS} words of each kind, so only the listed ones are protected"
            self._record("classifier", dict.fromkeys(["precision", "recall"], (None, why)))
            return protection
        classifier = fit_classifier(self.before[rows].numpy(), is_seed[rows].numpy(), self.seed)
        self.record("classifier/precision", classifier.precision)
        self.record("classifier/recall", classifier.recall)
        return Protection(
            listed, neutral, torch.from_numpy(classifier.weights), classifier.threshold
        )

    def _stages(self) -> dict[str, Any]:
        return {"before": self.before, "after": self.after}

    def _record(self, stage: str, scores: metrics.Metrics) -> None:
        for name, (value, why_undefined) in scores.items():
            self.record(f"{stage}/{name}", value, why_undefined)
