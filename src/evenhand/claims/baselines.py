"""The methods that CFFV is compared with."""

from typing import Literal

import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from evenhand.claims.batches import Batch
from evenhand.claims.calibration import calibrate
from evenhand.claims.labels import targets_of
from evenhand.claims.module import SingleBranch, Verifier
from evenhand.claims.ngrams import ClaimNgrams
from evenhand.claims.reweighting import example_weights
from evenhand.claims.side_training import train_alone
from evenhand.ranges import Count, Share, Weight
from evenhand.task import configurable


class ClaimOnly(SingleBranch):
    """Never sees the evidence, so its accuracy measures the shortcut."""

    parts = ("claim",)


@configurable
class Reweighting(SingleBranch):
    """Weighs the rows so that no give-away bigram favours a label (Schuster et al. 2019).

    Args:
        num_bigrams: How many give-away bigrams each label has.
        weight_penalty: The weight of the term that keeps the rows' weights near 1.
    """

    num_bigrams: Count = 50
    weight_penalty: Weight = 0.1

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage != "fit":
            return
        rows = self.training_rows()
        targets = targets_of(rows["label"], self.network.classes)
        ngrams = ClaimNgrams(rows["claim"], targets.numpy())
        columns = ngrams.giveaways(self.num_bigrams, words=2)["column"].unique().sort()
        has_bigram = ngrams.counts[:, columns.to_numpy()].astype("float32").toarray()
        weights = example_weights(torch.from_numpy(has_bigram), targets, self.weight_penalty)
        keys = rows.select("claim", "label").rows()
        self.row_weights = dict(zip(keys, (weights / weights.mean()).tolist(), strict=True))

    def losses(self, logits: dict[str, Tensor], targets: Tensor, batch: Batch) -> dict[str, Tensor]:
        losses = cross_entropy(logits["pair"], targets, reduction="none")
        keys = zip(batch["claim"], batch["label"], strict=True)
        weights = losses.new_tensor([self.row_weights.get(key, 1.0) for key in keys])
        return {"pair": (weights * losses).mean()}


@configurable
class ProductOfExperts(Verifier):
    """Trains the pair model on what a claim model leaves unexplained (Mahabadi et al. 2020).

    Args:
        claim_weight: The weight of the claim model's own loss.
    """

    parts = ("pair", "claim")

    claim_weight: Weight = 1.0

    def losses(self, logits: dict[str, Tensor], targets: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {
            "product": product_loss(logits["pair"], logits["claim"].detach(), targets),
            "claim": self.claim_weight * cross_entropy(logits["claim"], targets),
        }


@configurable
class MoCaD(Verifier):
    """A product of experts with a claim model that is calibrated first (Xiong et al. 2021).

    Args:
        calibration_share: The share of the training rows that the calibration is fitted on.
        claim_epochs: For how long the claim model trains on the others.
    """

    parts = ("pair", "claim")

    calibration: Literal["temperature", "dirichlet"] = "temperature"
    calibration_share: Share = 0.05
    claim_epochs: Count = 1

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit":
            self._fit_claim_model(self.training_rows())

    def training_logits(self, batch: Batch) -> dict[str, Tensor]:
        pair = self.network.branches["pair"](batch["inputs"]["pair"])
        rows = [self.row_of_claim[claim] for claim in batch["claim"]]
        return {"pair": pair, "claim": self.bias[rows].to(pair)}

    def losses(self, logits: dict[str, Tensor], targets: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"product": product_loss(logits["pair"], logits["claim"], targets)}

    def _fit_claim_model(self, rows: pl.DataFrame) -> None:
        branch = self.network.to(self.trainer.strategy.root_device).branches["claim"]
        targets = targets_of(rows["label"], self.network.classes)
        order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(self.seed))
        held_out, rest = order.tensor_split([max(int(self.calibration_share * len(order)), 1)])
        title = "Training the claim model"
        train_alone(self, branch, rows[rest.numpy()], targets[rest], self.claim_epochs, title)
        logits = branch.all_logits(branch.reader.read(rows, "claim")).float().cpu()
        self.bias = calibrate(self.calibration, logits[held_out], targets[held_out])(logits)
        self.row_of_claim = {claim: row for row, claim in enumerate(rows["claim"])}


def product_loss(pair: Tensor, claim: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy of softmax(log p_pair + log p_claim)."""
    return cross_entropy(pair.log_softmax(1) + claim.log_softmax(1), targets)
