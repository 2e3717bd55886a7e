"""Hard debiasing (Bolukbasi et al. 2016), and all that the other erasers share with it."""

from pathlib import Path
from typing import Any, Literal

import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor

from evenhand.errors import InputError
from evenhand.files.tables import write_table
from evenhand.subspace import Eraser, centred_sets, principal_directions, span
from evenhand.task import Count, Fraction, Natural, TaskModule, configurable
from evenhand.words import examples, plots, residual, utility
from evenhand.words.data import WordData
from evenhand.words.debiaser import Debiaser, Protection
from evenhand.words.known import FREQUENT
from evenhand.words.metrics import Metrics, lexicon_metrics, residual_metrics
from evenhand.words.specific import MIN_SEEDS, fit_classifier
from evenhand.words.writing import write_vectors

COMPARED_WORDS = 1000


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
        sets = self.before[torch.tensor(self.known.defining)]  # [sets, classes, d]
        self.basis: Tensor = torch.nn.Buffer(self._find_subspace(sets))
        protection, words = self._find_specific(), self.known.words
        # The same words are scored whatever the method protects.
        frequent = words.head(FREQUENT)
        is_plain = frequent.str.contains(r"^[\p{L}\p{M}]+$") & frequent.is_first_distinct()
        is_neutral = torch.tensor(
            (is_plain & ~frequent.is_in(self.known.specific_words())).to_numpy()
        )
        is_neutral &= ~(
            protection.covers(frequent, self.before[:FREQUENT])
            | self.data.vocabulary.is_zero[:FREQUENT]
        )
        # As Gonen and Goldberg do, rank by one set (she - he), not by the removed direction.
        axes = centred_sets([self.before[self.known.rank_by]])
        self.pools = residual.thirds(is_neutral.nonzero()[:, 0], self.before, axes, self.seed)
        equalized = [words.gather(rows).to_list() for rows in self.known.equalize if self.equalize]
        self.debiaser = Debiaser(
            self.fit_eraser(), self.basis, protection, equalized, self.strength
        )
        self.after = self.debiaser.on(self.data.vocabulary)
        self.details["protected_words"] = int(self.after.is_kept.sum())
        self.trainer.should_stop = True

    def configure_optimizers(self) -> None:
        return None

    def yardstick(self) -> Tensor:
        """The directions that bias is measured along. Removing more of them does not change it."""
        return self.basis[: self.known.k]

    def test_step(self, *_: Any) -> None:
        benchmarks = utility.Benchmarks(self.data.vocabulary)
        for stage, vectors in self._stages().items():
            self._record(stage, lexicon_metrics(vectors, self.known, self.yardstick()))
            self._record(stage, residual_metrics(vectors, self.pools["test"], self.seed))
            self._record(
                stage, {k: (v, utility.NOT_COVERED) for k, v in benchmarks.scores(vectors).items()}
            )
        self._record("val", residual_metrics(self.after, self.pools["val"], self.seed))
        for stage, pool in (("val", "val"), ("after", "test")):
            rows = self.pools[pool].rows[:COMPARED_WORDS]
            kept = utility.similarity_kept(self.before[rows], self.after[rows])
            self.record(f"{stage}/similarity_kept", kept, residual.TOO_FEW)
        kept, cluster, probe = (
            self.metrics[f"val/{name}"]
            for name in ("similarity_kept", "cluster_accuracy", "linear_probe")
        )
        tradeoff = (
            None
            if kept is None or cluster is None or probe is None
            else kept - (cluster + probe) / 4
        )
        self.record("val/tradeoff", tradeoff, residual.TOO_FEW)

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
            words, towards = (
                self.known.words.gather(rows).to_list(),
                self.known.words[self.known.defining[0][0]],
            )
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

    def export(self, folder: Path) -> None:
        self.debiaser.save(folder / "model")
        for name, table in self.rows().items():
            write_table(table, folder / f"{name}.csv")
        write_vectors(
            folder / self.data.output_name,
            self.after.blocks(),
            self.before.shape,
            self.data.has_header,
        )

    def _find_subspace(self, sets: Tensor) -> Tensor:
        k, classes = self.k or self.known.k, self.known.num_classes
        directions, self.variance_shares = principal_directions(centred_sets(list(sets)))
        if self.subspace == "mean":
            if classes > 2:
                raise InputError(
                    f"model.subspace=mean needs pairs, and the lexicon has {classes} classes"
                )
            directions, k = span((sets[:, 0] - sets[:, 1]).mean(0, keepdim=True)), 1
        if k > len(directions) or k >= sets.shape[2]:
            raise InputError(
                f"model.k={k}, but the defining words span "
                f"{len(directions)} of {sets.shape[2]} dimensions"
            )
        if self.equalize and k < max(map(len, self.known.equalize), default=0) - 1:
            raise InputError(
                f"model.k={k} would merge the words of an equalized set; sets of n need k >= n - 1"
            )
        self.details["explained_variance"] = self.variance_shares.tolist()
        return (
            directions[:k]
            * torch.where(directions[:k] @ (sets[0, 0] - sets[0, 1]) < 0, -1, 1)[:, None]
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

    def _record(self, stage: str, metrics: Metrics) -> None:
        for name, (value, why_undefined) in metrics.items():
            self.record(f"{stage}/{name}", value, why_undefined)
