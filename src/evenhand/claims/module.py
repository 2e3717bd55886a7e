"""The plain verifier: how every claims method with an encoder is built, trained and exported."""

from dataclasses import asdict, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from evenhand.claims.batches import Batch
from evenhand.claims.branch import Branch
from evenhand.claims.classifier import CLASSIFIER, save_classifier
from evenhand.claims.data import ClaimsData
from evenhand.claims.encoders import Encoder
from evenhand.claims.labels import in_order, targets_of
from evenhand.claims.linear_head import LinearHeadBranch
from evenhand.claims.network import Network, exported_encoders
from evenhand.claims.optimizer import LazyAdamW, Schedule, parameter_groups, vocabularies
from evenhand.claims.reading import Columns
from evenhand.claims.scores import Scores
from evenhand.claims.texts import training_rows, with_tokens
from evenhand.claims.verdicts import VerdictModule
from evenhand.exports import write_manifest
from evenhand.files.hub import model_files
from evenhand.ranges import Count, Natural, Positive, ShareOrZero, Weight
from evenhand.task import configurable
from evenhand.weights import WEIGHTS, load_weights, save_weights

TRAINING_LENGTH = 128


@configurable
class Verifier(VerdictModule):
    """Reads the claim and the evidence together. Subclasses change `parts` and `losses`.

    `VerdictModule` describes its batches. With no training data, or under a trainer with
    `max_steps=0`, it is the encoder as it is, with the classes of that one's head.

    Args:
        encoder: The transformer that each part starts from.
        batch_size: For the loaders of `ClaimsData`; by default 64, and less for a small set.
        rows_per_evidence: How many rows of one evidence share a batch, and so its encoding.
        max_length: The most tokens that a branch reads; by default 128, or with no training 512.
        lr, head_lr: The rates of the pretrained weights (by default the encoder's) and of the new.
        warmup, decay: The share of the steps in which the rates rise, and how they then fall.
        lazy_embeddings: Whether a step updates only the embeddings of the words that it has.
        branch_encoder, branch_lr: Another encoder and rate for the parts after the first.
    """

    parts: ClassVar[tuple[str, ...]] = ("pair",)
    monitor = "val/robust_accuracy"
    multi_process = True
    mixed_precision = True
    is_pretrained = True

    encoder: Encoder
    seed: Natural = 0
    batch_size: Count | None = None
    rows_per_evidence: Count = 4
    max_length: Annotated[int, Field(ge=8)] | None = None
    lr: Positive | None = None
    head_lr: Positive = 1e-3
    weight_decay: Weight = 0.01
    warmup: ShareOrZero = 0.06
    decay: Literal["linear", "exponential"] = "linear"
    lazy_embeddings: bool = True
    branch_encoder: str | None = None
    branch_lr: Positive | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.exported: dict[str, Encoder] = {}

    def encoders(self) -> dict[str, Encoder]:
        main = replace(self.encoder, lr=self.lr or self.encoder.lr)
        side = replace(main, lr=self.branch_lr or main.lr)
        if self.branch_encoder:
            side = Encoder(self.branch_encoder, self.branch_lr, main.dropout)
        return self.exported or dict.fromkeys(self.parts, side) | {self.parts[0]: main}

    def inputs(self) -> dict[str, list[Path]]:
        folders = {part: encoder.folder(part) for part, encoder in self.encoders().items()}
        return {f"{part} encoder": model_files(str(folder)) for part, folder in folders.items()}

    def new_network(self, classes: list[str] | None) -> Network:
        return Network(self.encoders(), classes, self.max_length)

    def build(self, data: Any) -> None:
        if not self._is_taken_as_it_is(data):
            self.max_length = self.max_length or TRAINING_LENGTH
            if not self.classes:
                rows = data.sets["train"] if isinstance(data, ClaimsData) else self.training_rows()
                self.remember(classes=in_order(rows["label"]))
        self.network = self.new_network(self.labels or None)
        self.remember(classes=self.network.classes, max_length=self.network.max_length)
        self.details["kept_head"] = self.network.first.has_kept_head

    def training_rows(self) -> pl.DataFrame:
        """The `claim`, `evidence` and `label` of every row that is being trained on."""
        if isinstance(data := self.datamodule(), ClaimsData):
            return data.sets["train"]
        return training_rows(self.trainer, self.classes)

    def on_fit_start(self) -> None:
        if isinstance(data := self.datamodule(), ClaimsData):
            targets = targets_of(data.sets["train"]["label"], self.labels)
            counts = targets.bincount(minlength=len(self.labels) + 1)[:-1].clamp(min=1)
            self.network.prior.copy_((counts / counts.sum()).log())

    def on_before_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        return with_tokens(batch, self.network)

    def logits(self, batch: Batch) -> dict[str, Tensor]:
        return self.network(with_tokens(batch, self.network)["inputs"])

    def scores(self, logits: dict[str, Tensor]) -> Scores:
        """The probabilities `p`, [rows, classes]."""
        return self.network.scores(logits)

    def variants(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        if "claim" in logits:
            return {"claim_branch": logits["claim"]}
        prior = self.network.prior.cpu()
        return {"no_prior": logits["pair"] - prior} if prior.any() else {}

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
        is_clipped, is_scaled = bool(trainer.gradient_clip_val), trainer.precision == "16-mixed"
        # Clipping, scaling and averaging over processes each need a dense gradient.
        self.use_sparse_gradients(not is_clipped and not is_scaled and trainer.world_size == 1)
        # Lightning refuses to clip for a fused optimizer under mixed precision.
        fused = not is_scaled and not (is_clipped and "mixed" in trainer.precision)
        optimizer, scheduler = self.adamw(self, trainer.estimated_stepping_batches, fused)
        schedule = {"scheduler": scheduler, "interval": "step"}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def adamw(self, module: nn.Module, steps: float, fused: bool = True) -> tuple[Any, Any]:
        """An optimizer for all or a part of this model, and its scheduler."""
        groups = parameter_groups(module, self.head_lr, self.weight_decay, self.lazy_embeddings)
        optimizer = LazyAdamW(groups, fused=fused)
        schedule = Schedule(steps, self.warmup, self.decay)
        return optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, schedule)

    def use_sparse_gradients(self, is_possible: bool) -> None:
        for table in vocabularies(self):
            table.sparse = is_possible and self.lazy_embeddings

    def teardown(self, stage: str) -> None:
        self.use_sparse_gradients(False)

    def classifier(self) -> Branch | None:
        """The one branch that gives the verdicts by itself, if there is one."""
        return self.network.first

    def export_names(self, data: ClaimsData) -> list[str]:
        return ["model", CLASSIFIER, *super().export_names(data)]

    def export(self, folder: Path) -> None:
        data, model = self.datamodule(), folder / "model"
        columns = data.columns() if isinstance(data, ClaimsData) else Columns()
        settings = self.network.save(model)
        save_weights(self, model / WEIGHTS, _is_outside_the_network)
        fusion = self.hparams.get("fusion")
        write_manifest(model, "claims", **settings, fusion=fusion, columns=asdict(columns))
        if (branch := self.classifier()) and not isinstance(branch, LinearHeadBranch):
            save_classifier(branch, folder / CLASSIFIER)
        super().export(folder)

    def load_export(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.exported = exported_encoders(folder, manifest)
        self.remember(classes=manifest["classes"], max_length=manifest["max_length"])
        self.build_once(None)
        del self.details["kept_head"]  # That is a fact of the run that trained it.
        self.network.load_rest(folder, manifest)
        if manifest["format"] > 1:
            load_weights(self, folder / WEIGHTS, _is_outside_the_network)

    def _is_taken_as_it_is(self, data: Any) -> bool:
        if isinstance(data, ClaimsData) and not data.can_train():
            return True
        return not self.classes and 0 in (self.trainer.max_steps, self.trainer.max_epochs)


@configurable
class SingleBranch(Verifier):
    """A method with one part, which has no use for the settings of the others."""

    branch_encoder: str | None = field(default=None, init=False)
    branch_lr: Positive | None = field(default=None, init=False)


def _is_outside_the_network(name: str) -> bool:
    return not name.startswith("network.")
