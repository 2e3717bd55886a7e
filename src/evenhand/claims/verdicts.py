"""From a network's logits to verdicts, metrics and tables."""

import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor

from evenhand.claims import audit, metrics, plots
from evenhand.claims.batches import Batch
from evenhand.claims.data import ClaimsData, is_validation
from evenhand.claims.network import Network, deciding
from evenhand.claims.reading import evidence_groups
from evenhand.claims.scored import Scored, whole_sets
from evenhand.claims.texts import with_tokens
from evenhand.task import TaskModule, configurable


@configurable
class VerdictModule(TaskModule):
    """Predicts with a `network` and scores it. `Verifier` builds and trains one.

    A batch is a dict. It has the lists `claim`, `evidence` and `label`, or else `inputs` (for each
    of `parts`, what its tokenizer returns) and `targets`, [rows]. Extra metrics are updated with
    `(probabilities, targets)`, [rows, classes] and [rows].
    """

    task = "claims"
    objective = ("val/robust_accuracy", "max")
    monitor = "val/robust_accuracy"
    multi_process = True
    mixed_precision_on_gpu = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.network: Network
        self.verdict_metrics = metrics.verdict_metrics()
        self.pieces: list[Scored] = []
        self.predictions: dict[str, pl.DataFrame] = {}

    def on_before_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        return with_tokens(batch, self.network)

    def forward(self, batch: Batch) -> Tensor:
        """Each class's score, [rows, classes], the largest of which is the verdict."""
        return deciding(self.scores(self.logits(batch)))

    def predict_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> Batch:
        """Each row's `verdict`, and the kinds of score that `scores` gives."""
        scores = self.scores(self.logits(batch))
        verdicts = [self.network.classes[code] for code in deciding(scores).argmax(1).tolist()]
        return {"verdict": verdicts, **scores}

    def logits(self, batch: Batch) -> dict[str, Tensor]:
        """Each part's, [rows, classes]."""
        return self.network(with_tokens(batch, self.network)["inputs"])

    def scores(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        """The probabilities `p`, [rows, classes]."""
        return self.network.scores(logits)

    def variants(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        """The verdicts of simpler readings of the same model, by name."""
        return {"claim_branch": logits["claim"].argmax(1)} if "claim" in logits else {}

    def validation_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> None:
        name = f"val_{dataloader_idx}" if dataloader_idx else "val"
        self.pieces.append(Scored.of(batch, self.logits(batch), name))

    def test_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> None:
        name = f"test_{dataloader_idx}" if dataloader_idx else "test"
        self.pieces.append(Scored.of(batch, self.logits(batch), name))

    def on_validation_epoch_end(self) -> None:
        self._score_sets()

    def on_test_epoch_end(self) -> None:
        self.predictions = {name: rows for name, rows in self.predictions.items() if name == "val"}
        self._score_sets()
        if isinstance(data := self.datamodule(), ClaimsData):
            self.details["giveaways"] = audit.giveaway_table(data.ngrams, data.classes).to_dicts()

    def headline(self) -> list[str]:
        return [f"{name}/accuracy" for name in self._test_sets()]

    def tradeoff(self) -> dict[str, str]:
        first, *others = self._test_sets()
        if not others:
            utility, fairness = "val/accuracy", f"{first}/robust_accuracy"
        else:
            hardest = "symmetric_v2" if "symmetric_v2" in others else others[-1]
            utility, fairness = f"{first}/accuracy", f"{hardest}/accuracy"
        return {"utility": utility, "fairness": fairness, "direction": "max"}

    def figures(self) -> dict[str, Figure]:
        return {"accuracy": plots.accuracy_by_set(self.metrics, list(self.predictions))}

    def rows(self) -> dict[str, pl.DataFrame]:
        return {"giveaways": pl.DataFrame(self.details.get("giveaways", []))}

    def all_predictions(self) -> pl.DataFrame:
        """Every scored row of the last validation and the last test."""
        return pl.concat(self.predictions.values())

    def _score_sets(self) -> None:
        pieces, self.pieces = self.pieces, []
        for scored in whole_sets(pieces):
            scores, name = self.scores(scored.logits), scored.name
            self._record_set(scored, deciding(scores))
            if note := metrics.class_mismatch(scored.targets(), self.network.classes):
                self.notes[f"{name}/accuracy"] = note
            texts = scored.frame.drop("row", "target", "guess", strict=False)
            table = pl.concat([texts, self.network.table(scores)], how="horizontal")
            self.predictions[name] = table.select(pl.lit(name).alias("set"), pl.all())

    def _record_set(self, scored: Scored, scores: Tensor) -> None:
        frame, targets, variants = scored.frame, scored.targets(), self.variants(scored.logits)
        guesses, clusters = targets, torch.arange(len(frame))
        if "guess" in frame:
            guesses = variants["ngrams"] = metrics.targets_of(frame["guess"], self.network.classes)
        if "evidence" in frame:
            clusters = metrics.clusters_of(evidence_groups(frame))
        probabilities = scores if self.network.fusion is None else scores.softmax(1)

        def own_share(values: Tensor) -> Tensor:
            """A metric gathers the processes' rows by itself."""
            return values[self.global_rank :: self.trainer.world_size].to(self.device)

        named = {"guesses": own_share(guesses), "clusters": own_share(clusters)}
        for collection, preds in (
            (self.verdict_metrics, scores),
            (self.user_metrics, probabilities.float()),
        ):
            collection.reset()
            collection.update(own_share(preds), own_share(targets), **named)
            self.record_all(scored.name, collection)
        for variant, verdicts in variants.items():
            self.record(f"{scored.name}/accuracy_{variant}", metrics.accuracy(verdicts, targets))

    def _test_sets(self) -> list[str]:
        return [name for name in self.predictions if not is_validation(name)] or ["val"]
