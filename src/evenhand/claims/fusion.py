"""Fusing the three branches, and counterfactual inference on the result (Chen et al. 2023)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from torch import Tensor
from torch.nn.functional import logsigmoid, softplus


def sum_fusion(claim: Tensor, evidence: Tensor, pair: Tensor) -> Tensor:
    """h = log sigmoid(z_c + z_e + z_k)."""
    return logsigmoid(claim + evidence + pair)


def harmonic_fusion(claim: Tensor, evidence: Tensor, pair: Tensor) -> Tensor:
    """h = log(Z / (1 + Z)), where Z is the product of the three sigmoids."""
    log_product = logsigmoid(claim) + logsigmoid(evidence) + logsigmoid(pair)
    return log_product - softplus(log_product)


FUSIONS: dict[str, Callable[..., Tensor]] = {"sum": sum_fusion, "harmonic": harmonic_fusion}


@dataclass
class Fusion:
    name: Literal["sum", "harmonic"] = "sum"

    def __call__(self, claim: Tensor, evidence: Tensor, pair: Tensor) -> Tensor:
        return FUSIONS[self.name](claim, evidence, pair)

    def effects(self, logits: dict[str, Tensor], blocked: Tensor) -> dict[str, Tensor]:
        """The total effect, the claim's natural direct effect, and their difference, TIE.

        A blocked branch gives every class the logit `blocked`. All are [rows, classes].
        """
        nothing = self(blocked, blocked, blocked)
        total = self(logits["claim"], logits["evidence"], logits["pair"]) - nothing
        direct = self(logits["claim"], blocked, blocked) - nothing
        return {"te": total, "nde": direct, "tie": total - direct}
