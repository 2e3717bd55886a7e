"""From a model's logits to verdicts, metrics and tables."""

from pathlib import Path

import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor

from evenhand.claims import audit, metrics, plots
from evenhand.claims.batches import Batch
from evenhand.claims.data import ClaimsData
from evenhand.claims.labels import Label, Marking
from evenhand.claims.reading import evidence_groups
from evenhand.claims.scored import Scored, whole_sets
from evenhand.claims.scores import Scores, deciding, verdict_table
from evenhand.claims.sets import is_validation
from evenhand.errors import listing
from evenhand.files.table_writing import with_results, write_table
from evenhand.task import TaskModule, configurable


@configurable
class VerdictModule(TaskModule):
    """Predicts verdicts and scores them. Subclasses write `logits` and `scores`.

    A batch is a dict. It has the lists `claim`, `evidence` and `label`, or else `inputs` (for each
    of `parts`, what its tokenizer returns) and `targets`, [rows]. Extra metrics are updated with
    `(probabilities, targets)`, [rows, classes] and [rows].

    Args:
        classes: The labels in the order of the logits; by default those of the training data.
    """

    task = "claims"
    objective = ("val/robust_accuracy", "max")

    classes: list[Label] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.verdict_metrics = metrics.verdict_metrics()
        self.pieces: list[Scored] = []
        self.predictions: dict[str, pl.DataFrame] = {}

    def logits(self, batch: Batch) -> dict[str, Tensor]:
        """Each part's, [rows, classes]."""
        raise NotImplementedError

    def scores(self, logits: dict[str, Tensor]) -> Scores:
        raise NotImplementedError

    def variants(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        """The scores of other readings of the same model, by name."""
        return {}

    def calibrate(self, validation: Scored) -> None:
        """Fit what is chosen on validation. It is called in each validation of the training."""

    def forward(self, batch: Batch) -> Tensor:
        """Each class's score, [rows, classes], the largest of which is the verdict."""
        return deciding(self.scores(self.logits(batch)))

    def predict_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> Batch:
        """Each row's `verdict`, and the kinds of score that `scores` gives."""
        scores = self.scores(self._evaluation_logits(batch))
        return {"verdict": verdict_table(scores, self.labels)["verdict"].to_list(), **scores}

    def validation_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> None:
        name = f"val_{dataloader_idx}" if dataloader_idx else "val"
        self.pieces.append(Scored.of(batch, self._evaluation_logits(batch), name, self.labels))

    def test_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> None:
        name = f"test_{dataloader_idx}" if dataloader_idx else "test"
        self.pieces.append(Scored.of(batch, self._evaluation_logits(batch), name, self.labels))

    def on_validation_epoch_end(self) -> None:
        self._score_sets()

    def on_test_epoch_end(self) -> None:
        self.predictions = {name: rows for name, rows in self.predictions.items() if name == "val"}
        self._score_sets()
        self.warnings = self.doubts()
        if self.objective[0] not in self.metrics:
            self.record(self.objective[0], None, "there is no validation set")
        if isinstance(data := self.datamodule(), ClaimsData) and data.can_train():
            self.details["giveaways"] = audit.giveaway_table(data.sets_as_read["train"]).to_dicts()

    @property
    def labels(self) -> list[str]:
        return list(self.classes or [])

    def doubts(self) -> list[str]:
        """What the user should know before trusting the figures."""
        figures = {name: value or 0.0 for name, value in self.metrics.items()}
        weak = [
            name
            for name in self.predictions
            if figures[f"{name}/accuracy_low"] <= figures[f"{name}/accuracy_majority"]
        ]
        cause = "no better than a constant verdict, within the 95% interval"
        return [f"on {listing(weak)} it is {cause}"] if weak else []

    def headline_metrics(self) -> list[str]:
        """Those that the console shows of each test set, where it has them."""
        return ["accuracy", "accuracy_two_way"]

    def headline(self) -> list[str]:
        names = (f"{name}/{m}" for name in self._test_sets() for m in self.headline_metrics())
        return [name for name in names if name in self.metrics]

    def tradeoff(self) -> dict[str, str]:
        first, *others = self._test_sets()
        if others:
            hardest = "symmetric_v2" if "symmetric_v2" in others else others[-1]
            utility, fairness = f"{first}/accuracy", f"{hardest}/accuracy"
        elif "val" in self.predictions:
            utility, fairness = "val/accuracy", f"{first}/robust_accuracy"
        else:
            return {}
        return {"utility": utility, "fairness": fairness, "direction": "max"}

    def figures(self) -> dict[str, Figure]:
        return {"accuracy": plots.accuracy_by_set(self.metrics, list(self.predictions))}

    def rows(self) -> dict[str, pl.DataFrame]:
        return {"giveaways": pl.DataFrame(self.details.get("giveaways", []), audit.GIVEAWAYS)}

    def all_predictions(self) -> pl.DataFrame:
        """Every scored row of the last validation and the last test, with the user's columns."""
        data, tables = self.datamodule(), []
        for name, rows in self.predictions.items():
            table = ours = rows.drop("row", strict=False)
            if isinstance(data, ClaimsData) and (others := data.other_columns(name)).width:
                table = with_results(others[rows["row"]], ours)
            tables.append(table.select(*ours.columns, pl.exclude(ours.columns)))
        return pl.concat(tables, how="diagonal")

    def export_names(self, data: ClaimsData) -> list[str]:
        return ["giveaways.csv", "predictions.csv"]

    def export(self, folder: Path) -> None:
        for name, table in (self.rows() | {"predictions": self.all_predictions()}).items():
            write_table(table, folder / f"{name}.csv")

    def _evaluation_logits(self, batch: Batch) -> dict[str, Tensor]:
        if self.is_fitting():
            return self.logits(batch)
        # The figures are of the model as it is exported, whatever precision trained it.
        with torch.autocast(self.device.type, enabled=False):
            return self.logits(batch)

    def _score_sets(self) -> None:
        pieces, self.pieces = self.pieces, []
        for scored in whole_sets(pieces):
            if scored.name == "val" and self.is_fitting():
                self.calibrate(scored)
            scores = self.scores(scored.logits)
            self._record_set(scored, scores)
            texts = scored.frame.drop("guess", strict=False)
            table = texts.hstack(verdict_table(scores, self.labels))
            self.predictions[scored.name] = table.select(pl.lit(scored.name).alias("set"), pl.all())

    def _record_set(self, scored: Scored, scores: Scores) -> None:
        name, frame, decided = scored.name, scored.frame, deciding(scores)
        marking = Marking(self.labels, frame["label"].to_list())
        targets, guesses = marking.targets, scored.guesses(marking)
        probabilities = marking.probabilities(decided if "p" in scores else decided.softmax(1))
        clusters = torch.arange(len(frame))
        if "evidence" in frame:
            clusters = metrics.clusters_of(evidence_groups(frame))

        def own_share(values: Tensor) -> Tensor:
            """A metric gathers the processes' rows by itself."""
            return values[self.global_rank :: self.trainer.world_size].to(self.device)

        named = {"guesses": own_share(guesses), "clusters": own_share(clusters)}
        for collection, preds in (
            (self.verdict_metrics, marking.verdicts(decided)),
            (self.user_metrics, probabilities.float()),
        ):
            collection.reset()
            collection.update(own_share(preds), own_share(targets), **named)
            self.record_all(name, collection)
        others = {key: marking.verdicts(each) for key, each in self.variants(scored.logits).items()}
        if "guess" in frame:
            others["ngrams"] = guesses
        elif not is_validation(name):
            self.record(f"{name}/robust_accuracy", None, "it needs the training claims")
        if marking.is_three_on_two():
            others["two_way"] = marking.two_way_verdicts(decided)
        for variant, verdicts in others.items():
            self.record(f"{name}/accuracy_{variant}", metrics.accuracy(verdicts, targets))
        self.record(f"{name}/accuracy_majority", metrics.majority_accuracy(targets))
        if note := marking.note():
            self.notes[f"{name}/accuracy"] = note

    def _test_sets(self) -> list[str]:
        return [name for name in self.predictions if not is_validation(name)] or ["val"]
