"""The methods that CFFV is compared with."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from evenhand.claims.calibration import calibrate
from evenhand.claims.data import ClaimsData
from evenhand.claims.module import Verifier
from evenhand.claims.ngrams import ClaimNgrams
from evenhand.claims.reweighting import example_weights
from evenhand.claims.tokens import length_batches
from evenhand.console import track
from evenhand.ranges import Count, Share, Weight
from evenhand.task import configurable, derive_seed


class ClaimOnly(Verifier):
    """Never sees the evidence, so its accuracy measures the shortcut."""

    parts = ("claim",)


@configurable
class Reweighting(Verifier):
    """Weighs the rows so that no give-away bigram favours a label (Schuster et al. 2019)."""

    num_bigrams: Count = 50
    weight_penalty: Weight = 0.1

    def build(self, data: ClaimsData) -> None:
        super().build(data)
        targets = self.targets["train"]
        ngrams = (
            ClaimNgrams(data.sets["train"]["claim"], targets.numpy())
            if data.augment
            else self.ngrams
        )
        columns = ngrams.giveaways(self.num_bigrams, words=2)["column"].unique().sort()
        has_bigram = torch.from_numpy(
            ngrams.counts[:, columns.to_numpy()].astype("float32").toarray()
        )
        self.weights = example_weights(has_bigram, targets, self.weight_penalty)

    def losses(self, logits: dict[str, Tensor], targets: Tensor, rows: Tensor) -> dict[str, Tensor]:
        weights = self.weights[rows].to(self.device) / self.weights.mean()
        return {"pair": (weights * cross_entropy(logits["pair"], targets, reduction="none")).mean()}


@configurable
class ProductOfExperts(Verifier):
    """Trains the pair model on what a claim model leaves unexplained (Mahabadi et al. 2020)."""

    parts = ("pair", "claim")

    claim_weight: Weight = 1.0

    def losses(self, logits: dict[str, Tensor], targets: Tensor, rows: Tensor) -> dict[str, Tensor]:
        return {
            "product": product_loss(logits["pair"], logits["claim"].detach(), targets),
            "claim": self.claim_weight * cross_entropy(logits["claim"], targets),
        }


@configurable
class MoCaD(Verifier):
    """A product of experts with a claim model that is calibrated first (Xiong et al. 2021)."""

    parts = ("pair", "claim")

    calibration: Literal["temperature", "dirichlet"] = "temperature"
    calibration_share: Share = 0.05
    claim_epochs: Count = 1

    def build(self, data: ClaimsData) -> None:
        super().build(data)
        targets, tokens = self.targets["train"], self.tokens["train"]["claim"]
        order = torch.randperm(len(targets), generator=torch.Generator().manual_seed(self.seed))
        held_out, rest = order.tensor_split([max(int(self.calibration_share * len(order)), 1)])
        self._train_claim_branch(rest)
        branch = self.network.branches["claim"].requires_grad_(False).eval()
        logits = branch.all_logits(tokens).cpu()
        self.bias = calibrate(self.calibration, logits[held_out], targets[held_out])(logits)

    def training_logits(self, rows: Tensor) -> dict[str, Tensor]:
        pair = self.network.branches["pair"](self.tokens["train"]["pair"], rows)
        return {"pair": pair, "claim": self.bias[rows].to(self.device)}

    def losses(self, logits: dict[str, Tensor], targets: Tensor, rows: Tensor) -> dict[str, Tensor]:
        return {"product": product_loss(logits["pair"], logits["claim"], targets)}

    def _train_claim_branch(self, rows: Tensor) -> None:
        device = self.trainer.strategy.root_device
        branch, tokens = self.network.to(device).branches["claim"], self.tokens["train"]["claim"]
        lengths = tokens.lengths[tokens.of_row[rows]]
        batches = [
            rows[batch]
            for epoch in range(self.claim_epochs)
            for batch in length_batches(lengths, self.batch_size, derive_seed(self.seed, epoch))
        ]
        setup = self.optimizer_for(self.network, len(batches))
        for batch in track(batches, "Training the claim model", len(batches)):
            cross_entropy(branch(tokens, batch), self.targets["train"][batch].to(device)).backward()
            setup["optimizer"].step()
            setup["optimizer"].zero_grad()
            setup["lr_scheduler"]["scheduler"].step()


def product_loss(pair: Tensor, claim: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy of softmax(log p_pair + log p_claim)."""
    return cross_entropy(pair.log_softmax(1) + claim.log_softmax(1), targets)
