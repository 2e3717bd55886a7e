"""The plain verifier, and all that the other claims methods share with it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import polars as pl
import torch
from matplotlib.figure import Figure
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from evenhand.claims import audit, metrics, plots
from evenhand.claims.data import ClaimsData, is_validation
from evenhand.claims.encoders import Encoder
from evenhand.claims.network import Network
from evenhand.claims.ngrams import ClaimNgrams
from evenhand.claims.optimizer import adamw
from evenhand.claims.tokens import length_batches, truncation_note
from evenhand.files.hub import model_files
from evenhand.files.table_writing import write_table
from evenhand.ranges import Count, Dropout, Natural, Positive, Weight
from evenhand.task import TaskModule, configurable, derive_seed


@configurable
class Verifier(TaskModule):
    """Reads the claim and the evidence together. Subclasses change `parts` and `losses`."""

    task = "claims"
    objective = ("val/robust_accuracy", "max")
    monitor = "val/robust_accuracy"
    multi_process = True
    mixed_precision_on_gpu = True
    parts: ClassVar[tuple[str, ...]] = ("pair",)

    encoder: Encoder
    seed: Natural = 0
    batch_size: Count = 64
    max_length: Annotated[int, Field(ge=8)] = 128
    lr: Positive | None = None
    head_lr: Positive = 1e-3
    weight_decay: Weight = 0.01
    warmup: Dropout = 0.06
    decay: Literal["linear", "exponential"] = "linear"
    branch_encoder: str | None = None
    branch_lr: Positive | None = None

    def encoders(self) -> dict[str, Encoder]:
        main = replace(self.encoder, lr=self.lr or self.encoder.lr)
        side = replace(main, name=self.branch_encoder or main.name, lr=self.branch_lr or main.lr)
        return {part: main if part == self.parts[0] else side for part in self.parts}

    def inputs(self) -> dict[str, list[Path]]:
        return {f"{part} encoder": model_files(e.name) for part, e in self.encoders().items()}

    def new_network(self, classes: list[str]) -> Network:
        return Network(self.encoders(), classes, self.max_length)

    def build(self, data: ClaimsData) -> None:
        self.data = data
        self.network = self.new_network(data.classes)
        self.tokens, self.targets = {}, {}
        sources = {name: str(paths[0]) for name, paths in data.files().items()}
        for name, frame in data.sets.items():
            self.tokens[name] = self.network.tokenize(frame, sources.get(name, f"the {name} set"))
            self.targets[name] = metrics.targets_of(frame["label"], data.classes)
            cut = self.tokens[name][self.parts[0]].truncated_rows
            data.report[name]["truncated"] = cut
            if cut:
                data.warn(name, truncation_note(cut, len(frame), self.max_length))
        claims, labels = data.original_train["claim"], data.original_train["label"]
        self.ngrams = ClaimNgrams(claims, metrics.targets_of(labels, data.classes).numpy())
        self.plan: dict[int, list[Tensor]] = {}
        data.steps_per_epoch = len(self.batches(0))

    def batches(self, epoch: int) -> list[Tensor]:
        if epoch not in self.plan:
            tokens = self.tokens["train"][self.parts[0]]
            lengths = tokens.lengths[tokens.of_row]
            self.plan = {
                epoch: length_batches(lengths, self.batch_size, derive_seed(self.seed, epoch))
            }
        return self.plan[epoch]

    def training_logits(self, rows: Tensor) -> dict[str, Tensor]:
        return self.network(self.tokens["train"], rows)

    def losses(self, logits: dict[str, Tensor], targets: Tensor, rows: Tensor) -> dict[str, Tensor]:
        return {self.parts[0]: cross_entropy(logits[self.parts[0]], targets)}

    def training_step(self, _: int, step: int) -> Tensor:
        rows = self.batches(self.current_epoch)[step]
        if len(rows) >= self.trainer.world_size:
            rows = rows[self.global_rank :: self.trainer.world_size]
        terms = self.losses(
            self.training_logits(rows), self.targets["train"][rows].to(self.device), rows
        )
        loss = torch.stack(list(terms.values())).sum()
        self.log_terms({"loss": loss} | terms)
        return loss

    def configure_optimizers(self) -> Any:
        trainer = self.trainer
        # Lightning refuses to clip for a fused optimizer under mixed precision.
        fused = not trainer.gradient_clip_val or "mixed" not in trainer.precision
        return self.optimizer_for(self.network, int(trainer.estimated_stepping_batches), fused)

    def optimizer_for(self, network: Network, steps: int, fused: bool = True) -> dict[str, Any]:
        return adamw(
            network, steps, self.head_lr, self.weight_decay, self.warmup, self.decay, fused
        )

    def validation_step(self, *_: Any) -> None:
        verdicts = self.network.verdicts(self._logits("val"))
        accuracy = metrics.accuracy(verdicts, self.targets["val"])
        scores = {"val/accuracy": accuracy, self.monitor: self._robust_accuracy(verdicts, "val")}
        self.log_dict(scores, batch_size=1)

    def test_step(self, *_: Any) -> None:
        classes = self.data.classes
        tables = []
        for name in self._evaluated():
            frame, logits = self.data.sets[name], self._logits(name)
            verdicts = self.variants(logits) | {"_ngrams": self._guesses(name)}
            self.metrics |= {
                f"{name}/{k}": v for k, v in metrics.score_set(verdicts, frame, classes).items()
            }
            self.metrics[f"{name}/robust_accuracy"] = self._robust_accuracy(verdicts[""], name)
            if note := metrics.class_mismatch(frame["label"], classes):
                self.notes[f"{name}/accuracy"] = note
            tables.append(
                frame.select(pl.lit(name).alias("set"), pl.all()).hstack(self.network.table(logits))
            )
        self.predictions = pl.concat(tables)
        self.details["giveaways"] = audit.giveaway_table(self.ngrams, classes).to_dicts()

    def variants(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        """The verdicts, and those of simpler readings of the same model."""
        verdicts = {"": self.network.verdicts(logits)}
        if "claim" in logits:
            verdicts["_claim_branch"] = logits["claim"].argmax(1)
        if self.parts == ("pair",):
            log_prior = self.targets["train"].bincount().log()
            verdicts["_no_prior"] = (logits["pair"] - log_prior).argmax(1)
        return verdicts

    def headline(self) -> list[str]:
        return [f"{name}/accuracy" for name in self._tested()]

    def tradeoff(self) -> dict[str, str]:
        tested = self._tested()
        hardest = "symmetric_v2" if "symmetric_v2" in tested else tested[-1]
        if hardest == tested[0]:
            return {
                "utility": "val/accuracy",
                "fairness": f"{hardest}/robust_accuracy",
                "direction": "max",
            }
        return {
            "utility": f"{tested[0]}/accuracy",
            "fairness": f"{hardest}/accuracy",
            "direction": "max",
        }

    def figures(self) -> dict[str, Figure]:
        return {"accuracy": plots.accuracy_by_set(self.metrics, self._evaluated())}

    def rows(self) -> dict[str, pl.DataFrame]:
        return {"giveaways": pl.DataFrame(self.details["giveaways"])}

    def export_names(self, data: ClaimsData) -> list[str]:
        return ["model", "giveaways.csv", "predictions.csv"]

    def export(self, folder: Path) -> None:
        self.network.save(folder / "model", self.data.columns())
        for name, table in (self.rows() | {"predictions": self.predictions}).items():
            write_table(table, folder / f"{name}.csv")

    def _evaluated(self) -> list[str]:
        return [name for name in self.data.sets if name != "train"]

    def _tested(self) -> list[str]:
        return [name for name in self._evaluated() if not is_validation(name)] or ["val"]

    def _logits(self, name: str) -> dict[str, Tensor]:
        shares = self.network.all_logits(
            self.tokens[name], self.global_rank, self.trainer.world_size
        )
        return {
            k: self.trainer.strategy.reduce(v, reduce_op="sum").cpu() for k, v in shares.items()
        }

    def _guesses(self, name: str) -> Tensor:
        return torch.from_numpy(self.ngrams.guesses(self.data.sets[name]["claim"]))

    def _robust_accuracy(self, verdicts: Tensor, name: str) -> float:
        return metrics.robust_accuracy(verdicts, self.targets[name], self._guesses(name))
