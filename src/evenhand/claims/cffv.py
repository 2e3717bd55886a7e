"""CFFV (Chen et al. 2023): train with the shortcut in the model, then subtract its effect."""

import copy
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any

import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from evenhand.claims.batches import Batch, batch_size_for
from evenhand.claims.branch import Branch
from evenhand.claims.data import ClaimsData
from evenhand.claims.direct_effect import SHARES, choose_share, with_share
from evenhand.claims.fusion import Fusion, FusionLike, effects
from evenhand.claims.labels import Marking
from evenhand.claims.module import Verifier
from evenhand.claims.network import Network
from evenhand.claims.scored import Scored
from evenhand.claims.scores import Scores
from evenhand.claims.side_training import train_alone
from evenhand.claims.texts import with_tokens
from evenhand.errors import InputError
from evenhand.exports import read_manifest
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
        direct_effect: The share of the claim's direct effect that is subtracted. The paper's is
            1; by default each validation chooses it.
        shared_encoder: Whether the three branches share one transformer.
        distill: Whether one more encoder learns the verdicts after the training, to be exported
            as a stock classifier.
    """

    parts = ("pair", "claim", "evidence")

    fusion: FusionLike = field(default_factory=Fusion)
    fused_weight: Positive = 1.0
    claim_weight: Weight = 1.0
    evidence_weight: Weight = 1.0
    blocked_logit: Annotated[float, Field(allow_inf_nan=False)] = 0.0
    learn_blocked_logit: bool = False
    direct_effect: Weight | None = None
    shared_encoder: bool = False
    distill: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shared_encoder and self.branch_encoder:
            raise InputError("model.shared_encoder leaves no use for model.branch_encoder")

    def after_training(self) -> list[str]:
        if self.distill:  # The student has learned the verdicts of the run's own settings.
            return []
        if self.learn_blocked_logit:
            return ["model.direct_effect"]
        return ["model.direct_effect", "model.blocked_logit"]

    def new_network(self, classes: list[str] | None) -> Network:
        network = Network(
            self.encoders(), classes, self.max_length, self.fusion, self.shared_encoder
        )
        network.blocked.fill_(self.blocked_logit).requires_grad_(self.learn_blocked_logit)
        if not self.exported and (run := self.encoder.run_folder()):
            network.load_direct_effect(read_manifest(run))
        return network

    def build(self, data: Any) -> None:
        super().build(data)
        self.chosen_share = nn.Buffer(self.network.direct_effect.clone())
        self.student = None
        if self.distill:
            pair = self.network.first
            self.student = copy.deepcopy(pair, {id(pair.reader): pair.reader}).requires_grad_(False)

    def logits(self, batch: Batch) -> dict[str, Tensor]:
        batch = with_tokens(batch, self.network)
        logits = super().logits(batch)
        if self.student and not self.is_fitting():
            logits["distilled"] = self.student(batch["inputs"]["pair"])
        return logits

    def scores(self, logits: dict[str, Tensor]) -> Scores:
        """The effects `te`, `nde` and `tie`, each [rows, classes]."""
        if self.is_fitting():
            return self._scores_in_training(logits, float(self.chosen_share))
        return self._settled().scores(logits)

    def calibrate(self, validation: Scored) -> None:
        marking = Marking(self.labels, validation.frame["label"].to_list())
        scores = {share: self._scores_in_training(validation.logits, share) for share in SHARES}
        verdicts = {share: marking.verdicts(each["tie"]) for share, each in scores.items()}
        share = choose_share(verdicts, marking.targets, validation.guesses(marking))
        self.chosen_share.fill_(share)

    def on_train_end(self) -> None:
        if self.student:
            self._teach(self.student)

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
        distilled = {"distilled": logits["distilled"]} if "distilled" in logits else {}
        return super().variants(logits) | {"te": self.scores(logits)["te"]} | distilled

    def on_test_epoch_end(self) -> None:
        super().on_test_epoch_end()
        self.details["direct_effect"] = share = float(self._settled().direct_effect)
        if share != 1 and self.direct_effect is None:
            chosen = f"validation chose to subtract {share:.0%} of the claim's direct effect"
            self.notes["model.direct_effect"] = chosen

    def headline_metrics(self) -> list[str]:
        return [*super().headline_metrics(), "accuracy_te", "accuracy_distilled"]

    def rows(self) -> dict[str, pl.DataFrame]:
        changed = self.all_predictions().filter(pl.col("verdict") != pl.col("verdict_te"))
        return super().rows() | {"changed_verdicts": changed}

    def classifier(self) -> Branch | None:
        return self.student

    def export_names(self, data: ClaimsData) -> list[str]:
        return [*super().export_names(data), "changed_verdicts.csv"]

    def export(self, folder: Path) -> None:
        self._settled()
        super().export(folder)

    def _scores_in_training(self, logits: dict[str, Tensor], share: float) -> Scores:
        """They ignore `blocked_logit` and `direct_effect`, so that the choice of weights does,
        and other values can be tried afterwards."""
        blocked = self.network.blocked if self.learn_blocked_logit else torch.zeros(())
        return with_share(effects(self.fusion, logits, blocked), share, self.network.prior)

    def _settled(self) -> Network:
        """The network, with those two settings put into it."""
        if not self.learn_blocked_logit:
            self.network.blocked.fill_(self.blocked_logit)
        share = self.chosen_share if self.direct_effect is None else self.direct_effect
        self.network.direct_effect.fill_(share)
        return self.network

    def _teach(self, student: Branch) -> None:
        """From the pair's branch, for as many steps as the training had, on the softmax of TIE."""
        rows, network = self.training_rows(), self._settled().eval()
        seen = self.global_step * (self.batch_size or batch_size_for(len(rows)))
        rows = rows.sample(min(seen, len(rows)), seed=self.seed)
        taught = network.scores(network.all_logits(network.tokenize(rows)))["tie"].softmax(1)
        student.load_state_dict(network.train().first.state_dict())
        train_alone(self, student, rows, taught.float(), round(seen / len(rows)), "Distilling")
