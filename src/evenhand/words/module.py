"""Hard debiasing (Bolukbasi et al. 2016), and all that the other erasers share with it."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor

from evenhand.closed_form import Batch, ClosedFormModule
from evenhand.erasure import AnyEraser, bias_subspace
from evenhand.errors import InputError
from evenhand.files.table_writing import write_table
from evenhand.ranges import Count, Fraction, Natural
from evenhand.subspace import Eraser, span
from evenhand.task import configurable
from evenhand.words import examples, metrics, plots
from evenhand.words.batches import Words, vocabulary_of
from evenhand.words.data import WordData
from evenhand.words.debiaser import Debiased, Debiaser, Vectors
from evenhand.words.known import FREQUENT
from evenhand.words.pools import WordPool, thirds
from evenhand.words.specific import TOO_FEW_SEEDS, find_specific
from evenhand.words.utility import NOT_COVERED, Benchmarks
from evenhand.words.vocabulary import Vocabulary
from evenhand.words.writing import write_vectors


@configurable
class HardDebias(ClosedFormModule):
    """Fitted in closed form, on all the words of one epoch. Other methods change `fit_eraser`.

    A batch is a dict of `words`, a list with the frequent ones first, and `vectors`, [words, d].
    It can have a `lexicon`; the default is the shipped one for gender. Extra metrics are updated
    with the neutral words' vectors `(after, before)`, both [words, d].

    Args:
        subspace: The defining sets' principal directions, or their mean difference.
        k: How many directions; by default the lexicon's number.
        strength: From 0, no change, to 1.
        specific: Which words are left alone: the listed ones and those that their spelling and
            vectors show to be like them, the listed ones and those that the paper's SVM picks,
            the listed ones, or none.
        equalize: Whether the lexicon's equalize sets are made to differ in the subspace alone.
    """

    task = "words"
    objective = ("val/tradeoff", "max")

    seed: Natural = 0
    subspace: Literal["pca", "mean"] = "pca"
    k: Count | None = None
    strength: Fraction = 1.0
    specific: Literal["classifier", "svm", "list", "none"] = "classifier"
    equalize: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.subspace == "mean" and (self.k or 1) > 1:
            raise InputError("model.subspace=mean gives one direction, so model.k must be 1")
        self.debiaser: Debiaser | None = None
        self.findings: dict[str, Any] = {}  # What the fit found besides the debiaser.

    def after_training(self) -> list[str]:
        return ["model.strength"]

    def fit_eraser(self, pool: WordPool) -> AnyEraser:
        """From `self.basis`, [k, d], and a third of the unlisted words that no metric uses."""
        return Eraser.orthogonal(self.basis)

    def forward(self, vectors: Tensor, words: Sequence[str] | None = None) -> Tensor:
        """The debiased unit vectors, [words, d]. Without `words`, none is on a lexicon's list."""
        batch = {"vectors": vectors, "words": [""] * len(vectors) if words is None else words}
        return self._debias(vocabulary_of([batch]))[:].to(vectors.device)

    def predict_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> Tensor:
        return self(batch["vectors"], batch.get("words"))

    def fit_epoch(self) -> None:
        self._fit(self._take_words())

    def on_validation_epoch_end(self) -> None:
        if self.batches:
            words = self._take_words()
            after, pool = self._debias(words.vocabulary), self._pools(words)["val"]
            self._record("val", metrics.tuning_metrics(after, pool, self.seed))
            self._record_user_metrics("val", after, pool)

    def on_test_epoch_end(self) -> None:
        self.words = vocabulary, known = self._take_words()
        self.after, pools = self._debias(vocabulary), self._pools(self.words)
        pool, benchmarks, yardstick = pools["test"], Benchmarks(vocabulary), self.words.yardstick()
        for stage, vectors in self._stages().items():
            self._record(stage, metrics.lexicon_metrics(vectors, known, yardstick))
            self._record(stage, metrics.direct_bias_all(vectors, vocabulary, known, yardstick))
            self._record(stage, metrics.residual_metrics(vectors, pool, self.seed))
            self._record(stage, metrics.strong_probe(vectors, pools))
            scores = benchmarks.scores(vectors)
            self._record(stage, {name: (score, NOT_COVERED) for name, score in scores.items()})
        self._record("after", metrics.placebo_probe(self._fit_placebo, pools))
        self._record("after", metrics.change_metrics(self.after, pool))
        self._record_user_metrics("after", self.after, pool)
        self.details = self.findings | {"protected_words": int(self.after.is_kept.sum())}
        self.details["undefined_by_design"] = self._take_expected_notes()
        for name, rate in self.details.pop("classifier", {}).items():
            self.record(f"classifier/{name}", rate, TOO_FEW_SEEDS)

    def get_extra_state(self) -> dict[str, Any]:
        return {"debiaser": self.debiaser and self.debiaser.to_state(), "findings": self.findings}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.debiaser = state["debiaser"] and Debiaser.from_state(**state["debiaser"])
        self.findings = state["findings"]

    def headline(self) -> list[str]:
        weat = [f"weat{name}_effect_size" for name in self.words.known.lexicon.weat][:1]
        names = ("direct_bias", "direct_bias_all", *weat, "cluster_accuracy", "wordsim353")
        return [f"{stage}/{name}" for name in names for stage in ("before", "after")]

    def tradeoff(self) -> dict[str, str]:
        return {
            "utility": "after/similarity_kept",
            "fairness": "after/cluster_accuracy",
            "direction": "min",
        }

    def figures(self) -> dict[str, Figure]:
        known, figures = self.words.known, {}
        if shares := self.findings.get("explained_variance"):
            figures["explained_variance"] = plots.explained_variance(torch.tensor(shares))
        if rows := known.neutral:
            direction = self.words.yardstick()[0]
            before, after = (vectors[rows] @ direction for vectors in self._stages().values())
            names, towards = known.words.gather(rows).to_list(), known.words[known.defining[0][0]]
            figures["neutral_words"] = plots.leaning(names, before, after, towards)
        return figures

    def rows(self) -> dict[str, pl.DataFrame]:
        vocabulary, known = self.words
        frequent = vocabulary.vectors[:FREQUENT], self.after[:FREQUENT]
        tables = {
            "analogies": examples.analogies(known, self._stages()),
            "distances": examples.distances(known, self._stages()),
            "moved_most": examples.moved_most(known.words, *frequent),
        }
        tables = {name: table for name, table in tables.items() if len(table)}
        tables["protected"] = examples.protected(self.after, known, self.words.yardstick()[0])
        return tables

    def export_names(self, data: WordData) -> list[str]:
        tables = ["analogies.csv", "distances.csv", "moved_most.csv", "protected.csv"]
        return ["model", *tables, data.output_name()]

    def export(self, folder: Path) -> None:
        data, shape = self.datamodule(), self.words.vocabulary.vectors.shape
        self._fitted().save(folder / "model", findings=self.findings)
        for name, table in self.rows().items():
            write_table(table, folder / f"{name}.csv")
        write_vectors(folder / data.output_name(), self.after.blocks(), shape, data.has_header())

    def load_export(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.debiaser, self.findings = Debiaser.load(folder, manifest), manifest.get("findings", {})

    def _fit(self, words: Words) -> None:
        vocabulary, known = words
        self.basis, shares = bias_subspace(words.defining_sets(), self.subspace, self.k or known.k)
        equalized = [known.words.gather(rows).to_list() for rows in known.equalize if self.equalize]
        if any(len(members) - 1 > len(self.basis) for members in equalized):
            raise InputError("equalizing would merge words: sets of n need model.k >= n - 1")
        pool = self._pools(words)["fit"]
        protection, rates = find_specific(vocabulary, known, pool, self.specific)
        self.findings = {"explained_variance": shares.tolist(), "classifier": rates}
        eraser = self.fit_eraser(pool)
        self.debiaser = Debiaser(eraser, self.basis, protection, equalized, self.strength)

    def _fit_placebo(self, pool: WordPool) -> Callable[[Tensor], Tensor]:
        """This method, aimed at the pool's own axes. The fitted model stays as it is."""
        twin = copy.copy(self)
        twin.basis, twin.findings = span(pool.axes), {}
        return functools.partial(twin.fit_eraser(pool), strength=self.strength)

    def _fitted(self) -> Debiaser:
        if self.debiaser is None:
            raise InputError("the model is not fitted; call trainer.fit first")
        return replace(self.debiaser, strength=self.strength)

    def _debias(self, vocabulary: Vocabulary) -> Debiased:
        return self._fitted().on(vocabulary)

    def _take_words(self) -> Words:
        return Words.of(self.take_batches())

    def _pools(self, words: Words) -> dict[str, WordPool]:
        return thirds(*words, self.seed)

    def _stages(self) -> dict[str, Vectors]:
        return {"before": self.words.vocabulary.vectors, "after": self.after}

    def _record(self, stage: str, scores: metrics.Metrics) -> None:
        for name, (value, why_undefined) in scores.items():
            self.record(f"{stage}/{name}", value, why_undefined)

    def _take_expected_notes(self) -> dict[str, str]:
        """Equalizing a WEAT's attribute words makes its effect size 0 / 0. That is the method at
        work, so the reason is kept apart from the notes, which report trouble."""
        expected = [
            name
            for name, why in self.notes.items()
            if why == metrics.NO_SPREAD
            and name.startswith("after/")
            and name not in self.headline()
        ]
        return {name: self.notes.pop(name) for name in expected}

    def _record_user_metrics(self, stage: str, after: Debiased, pool: WordPool) -> None:
        if len(self.user_metrics):
            self.user_metrics.reset()
            self.user_metrics.update(after[pool.rows].to(self.device), pool.vectors.to(self.device))
            self.record_all(stage, self.user_metrics)
