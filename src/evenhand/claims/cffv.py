"""CFFV (Chen et al. 2023): train with the shortcut in the model, then subtract its effect."""

from dataclasses import field
from pathlib import Path
from typing import Annotated

import polars as pl
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from evenhand.claims.batches import Batch
from evenhand.claims.data import ClaimsData
from evenhand.claims.fusion import Fusion, FusionLike
from evenhand.claims.module import Verifier
from evenhand.claims.network import Network
from evenhand.errors import InputError
from evenhand.ranges import Positive, Weight
from evenhand.task import configurable


@configurable
class CFFV(Verifier):
    """`forward` and `predict_step` do counterfactual inference: the verdict is the highest TIE.

    Args:
        fusion: Any module of the claim's, the evidence's and the pair's logits.
        fused_weight, claim_weight, evidence_weight: The weights of the three cross-entropies.
        blocked_logit: What a blocked branch gives every class. Lower subtracts more.
        learn_blocked_logit: Whether that is only its first value.
        shared_encoder: Whether the three branches share one transformer.
    """

    parts = ("pair", "claim", "evidence")

    fusion: FusionLike = field(default_factory=Fusion)
    fused_weight: Positive = 1.0
    claim_weight: Weight = 1.0
    evidence_weight: Weight = 1.0
    blocked_logit: Annotated[float, Field(allow_inf_nan=False)] = 0.0
    learn_blocked_logit: bool = False
    shared_encoder: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shared_encoder and self.branch_encoder:
            raise InputError("model.shared_encoder leaves no use for model.branch_encoder")

    def after_training(self) -> list[str]:
        return [] if self.learn_blocked_logit else ["model.blocked_logit"]

    def new_network(self, classes: list[str]) -> Network:
        network = Network(
            self.encoders(), classes, self.max_length, self.fusion, self.shared_encoder
        )
        network.blocked.fill_(self.blocked_logit).requires_grad_(self.learn_blocked_logit)
        return network

    def scores(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        """The effects `te`, `nde` and `tie`, each [rows, classes]."""
        if self.learn_blocked_logit:
            return self.network.scores(logits)
        # The choice of weights is made at 0, so that any other value can be tried afterwards.
        blocked = 0.0 if self.is_fitting() else self.blocked_logit
        return self.network.scores(logits, torch.tensor(blocked))

    def losses(self, logits: dict[str, Tensor], targets: Tensor, batch: Batch) -> dict[str, Tensor]:
        claim, evidence = logits["claim"], logits["evidence"]
        fused = self.fusion(claim, evidence, logits["pair"])
        terms = {
            "fused": self.fused_weight * cross_entropy(fused, targets),
            "claim": self.claim_weight * cross_entropy(claim, targets),
            "evidence": self.evidence_weight * cross_entropy(evidence, targets),
        }
        if self.learn_blocked_logit:
            # As in CF-VQA: make the claim-only distribution as sharp as the factual one.
            blocked = self.network.blocked.expand_as(claim)
            claim_only = self.fusion(claim.detach(), blocked, blocked)
            terms["blocked"] = cross_entropy(claim_only, fused.detach().softmax(1))
        return terms

    def variants(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        return super().variants(logits) | {"te": self.scores(logits)["te"].argmax(1)}

    def headline(self) -> list[str]:
        return [name for accuracy in super().headline() for name in (accuracy, f"{accuracy}_te")]

    def rows(self) -> dict[str, pl.DataFrame]:
        changed = self.all_predictions().filter(pl.col("verdict") != pl.col("verdict_te"))
        return super().rows() | {"changed_verdicts": changed}

    def export_names(self, data: ClaimsData) -> list[str]:
        return [*super().export_names(data), "changed_verdicts.csv"]

    def export(self, folder: Path) -> None:
        if not self.learn_blocked_logit:
            self.network.blocked.data = torch.full_like(self.network.blocked, self.blocked_logit)
        super().export(folder)
