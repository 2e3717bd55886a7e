"""CFFV (Chen et al. 2023): train with the shortcut in the model, then subtract its effect."""

from dataclasses import field
from typing import Annotated

import polars as pl
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from evenhand.claims.data import ClaimsData
from evenhand.claims.fusion import Fusion
from evenhand.claims.module import Verifier
from evenhand.claims.network import Network
from evenhand.errors import InputError
from evenhand.ranges import Positive, Weight
from evenhand.task import configurable


@configurable
class CFFV(Verifier):
    parts = ("pair", "claim", "evidence")

    fusion: Fusion = field(default_factory=Fusion)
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

    def new_network(self, classes: list[str]) -> Network:
        network = Network(
            self.encoders(), classes, self.max_length, self.fusion, self.shared_encoder
        )
        network.blocked.fill_(self.blocked_logit).requires_grad_(self.learn_blocked_logit)
        return network

    def losses(self, logits: dict[str, Tensor], targets: Tensor, rows: Tensor) -> dict[str, Tensor]:
        fused = self.fusion(**logits)
        terms = {
            "fused": self.fused_weight * cross_entropy(fused, targets),
            "claim": self.claim_weight * cross_entropy(logits["claim"], targets),
            "evidence": self.evidence_weight * cross_entropy(logits["evidence"], targets),
        }
        if self.learn_blocked_logit:
            # As in CF-VQA: make the claim-only distribution as sharp as the factual one.
            blocked = self.network.blocked
            claim_only = self.fusion(logits["claim"].detach(), blocked, blocked)
            terms["blocked"] = cross_entropy(claim_only, fused.detach().softmax(1))
        return terms

    def variants(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        return super().variants(logits) | {"_te": self.network.scores(logits)["te"].argmax(1)}

    def headline(self) -> list[str]:
        return [name + suffix for name in super().headline() for suffix in ("", "_te")]

    def export_names(self, data: ClaimsData) -> list[str]:
        return [*super().export_names(data), "changed_verdicts.csv"]

    def rows(self) -> dict[str, pl.DataFrame]:
        changed = self.predictions.filter(pl.col("verdict") != pl.col("verdict_te"))
        return super().rows() | {"changed_verdicts": changed}
