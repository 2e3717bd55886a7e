"""The plain verifier: how every claims method is built, trained and exported."""

from dataclasses import asdict, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from evenhand.claims import metrics
from evenhand.claims.batches import Batch
from evenhand.claims.data import ClaimsData
from evenhand.claims.encoders import Encoder
from evenhand.claims.network import Network, exported_encoders
from evenhand.claims.optimizer import Schedule, adamw
from evenhand.claims.reading import LABELS, Columns, Label
from evenhand.claims.texts import with_labels
from evenhand.claims.verdicts import VerdictModule
from evenhand.errors import InputError
from evenhand.exports import write_manifest
from evenhand.files.hub import model_files
from evenhand.files.table_writing import write_table
from evenhand.loading import each_batch, running_loaders
from evenhand.ranges import Count, Natural, Positive, ShareOrZero, Weight
from evenhand.task import configurable
from evenhand.weights import WEIGHTS, load_weights, save_weights


@configurable
class Verifier(VerdictModule):
    """Reads the claim and the evidence together. Subclasses change `parts` and `losses`.

    `VerdictModule` describes its batches.

    Args:
        encoder: The transformer that each part starts from.
        classes: The labels in the order of the logits; by default those of the training data.
        batch_size: For the loaders of `ClaimsData`.
        max_length: The most tokens that a branch reads.
        lr, head_lr: The rates of the encoder (by default its own) and of all that follows it.
        warmup, decay: The share of the steps in which the rates rise, and how they then fall.
        branch_encoder, branch_lr: Another encoder and rate for the parts after the first.
    """

    parts: ClassVar[tuple[str, ...]] = ("pair",)

    encoder: Encoder
    classes: list[Label] | None = None
    seed: Natural = 0
    batch_size: Count = 64
    max_length: Annotated[int, Field(ge=8)] = 128
    lr: Positive | None = None
    head_lr: Positive = 1e-3
    weight_decay: Weight = 0.01
    warmup: ShareOrZero = 0.06
    decay: Literal["linear", "exponential"] = "linear"
    branch_encoder: str | None = None
    branch_lr: Positive | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.exported: dict[str, Encoder] = {}

    def encoders(self) -> dict[str, Encoder]:
        main = replace(self.encoder, lr=self.lr or self.encoder.lr)
        side = replace(main, name=self.branch_encoder or main.name, lr=self.branch_lr or main.lr)
        return self.exported or dict.fromkeys(self.parts, side) | {self.parts[0]: main}

    def inputs(self) -> dict[str, list[Path]]:
        return {f"{part} encoder": model_files(e.name) for part, e in self.encoders().items()}

    def new_network(self, classes: list[str]) -> Network:
        return Network(self.encoders(), classes, self.max_length)

    def build(self, data: Any) -> None:
        if not self.classes:
            found = data.classes if isinstance(data, ClaimsData) else self.training_rows()["label"]
            self.remember(classes=[label for label in LABELS if label in found])
        assert self.classes
        self.network = self.new_network(list(self.classes))
        self.class_counts = nn.Buffer(torch.zeros(len(self.classes), dtype=torch.long))

    def training_rows(self) -> pl.DataFrame:
        """The `claim`, `evidence` and `label` of every row that is being trained on."""
        if isinstance(data := self.datamodule(), ClaimsData):
            return data.sets["train"]
        loaders = running_loaders(self.trainer)
        batches = [with_labels(batch, self.classes) for batch in each_batch(loaders)]
        if any("label" not in batch or "claim" not in batch for batch in batches):
            raise InputError("the batches need claim, evidence and label, or the model `classes`")
        names = ("claim", "evidence", "label")
        return pl.concat(pl.DataFrame({name: batch[name] for name in names}) for batch in batches)

    def on_fit_start(self) -> None:
        if isinstance(data := self.datamodule(), ClaimsData):
            targets = metrics.targets_of(data.sets["train"]["label"], self.network.classes)
            self.class_counts.copy_(targets.bincount(minlength=len(self.class_counts) + 1)[:-1])

    def training_logits(self, batch: Batch) -> dict[str, Tensor]:
        return self.logits(batch)

    def losses(self, logits: dict[str, Tensor], targets: Tensor, batch: Batch) -> dict[str, Tensor]:
        """The terms of one step's loss, by name."""
        return {self.parts[0]: cross_entropy(logits[self.parts[0]], targets)}

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        terms = self.losses(self.training_logits(batch), batch["targets"], batch)
        loss = torch.stack(list(terms.values())).sum()
        self.log_terms({"loss": loss} | terms)
        return loss

    def configure_optimizers(self) -> Any:
        trainer = self.trainer
        # Lightning refuses to clip for a fused optimizer under mixed precision.
        fused = not trainer.gradient_clip_val or "mixed" not in trainer.precision
        return self.optimizer_for(trainer.estimated_stepping_batches, fused)

    def optimizer_for(self, steps: float, fused: bool = True) -> dict[str, Any]:
        schedule = Schedule(steps, self.warmup, self.decay)
        return adamw(self, self.network, self.head_lr, self.weight_decay, schedule, fused)

    def variants(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        verdicts = super().variants(logits)
        if self.parts == ("pair",) and self.class_counts.all():
            verdicts["no_prior"] = (logits["pair"] - self.class_counts.cpu().log()).argmax(1)
        return verdicts

    def export_names(self, data: ClaimsData) -> list[str]:
        return ["model", "giveaways.csv", "predictions.csv"]

    def export(self, folder: Path) -> None:
        data, model = self.datamodule(), folder / "model"
        columns = data.columns() if isinstance(data, ClaimsData) else Columns()
        settings = self.network.save(model)
        save_weights(self, model / WEIGHTS, _is_outside_the_network)
        fusion = self.hparams.get("fusion")
        write_manifest(model, "claims", **settings, fusion=fusion, columns=asdict(columns))
        for name, table in (self.rows() | {"predictions": self.all_predictions()}).items():
            write_table(table, folder / f"{name}.csv")

    def load_export(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.exported = exported_encoders(folder, manifest)
        self.remember(classes=manifest["classes"])
        self.build_once(None)
        self.network.load_heads(folder)
        if manifest["format"] > 1:
            load_weights(self, folder / WEIGHTS, _is_outside_the_network)


@configurable
class SingleBranch(Verifier):
    """A method with one part, which has no use for the settings of the others."""

    branch_encoder: str | None = field(default=None, init=False)
    branch_lr: Positive | None = field(default=None, init=False)


def _is_outside_the_network(name: str) -> bool:
    return not name.startswith("network.")
