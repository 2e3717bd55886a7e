"""Fusing the three branches, and counterfactual inference on the result (Chen et al. 2023)."""

import copy
from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, softplus

# Any module or function of the claim's, the evidence's and the pair's logits, each [rows, classes].
FusionLike = Callable[[Tensor, Tensor, Tensor], Tensor]


def sum_fusion(claim: Tensor, evidence: Tensor, pair: Tensor) -> Tensor:
    """h = log sigmoid(z_c + z_e + z_k)."""
    return logsigmoid(claim + evidence + pair)


def harmonic_fusion(claim: Tensor, evidence: Tensor, pair: Tensor) -> Tensor:
    """h = log(Z / (1 + Z)), where Z is the product of the three sigmoids."""
    log_product = logsigmoid(claim) + logsigmoid(evidence) + logsigmoid(pair)
    return log_product - softplus(log_product)


FUSIONS: dict[str, FusionLike] = {"sum": sum_fusion, "harmonic": harmonic_fusion}


class Fusion(nn.Module):
    """One of the paper's two fusions. Its inputs and its output are [rows, classes]."""

    def __init__(self, name: Literal["sum", "harmonic"] = "sum") -> None:
        super().__init__()
        self.name = name

    def forward(self, claim: Tensor, evidence: Tensor, pair: Tensor) -> Tensor:
        return FUSIONS[self.name](claim, evidence, pair)


def effects(fusion: FusionLike, logits: dict[str, Tensor], blocked: Tensor) -> dict[str, Tensor]:
    """The total effect `te`, the claim's natural direct effect `nde`, and their difference `tie`.

    A blocked branch gives every class the logit `blocked`. All are [rows, classes].
    """
    # In single precision a confident row's effects all round to zero.
    claim, evidence, pair = (logits[part].double() for part in ("claim", "evidence", "pair"))
    if isinstance(fusion, nn.Module) and fusion.state_dict():
        fusion = copy.deepcopy(fusion).to(claim.device, torch.float64)
    silent = blocked.detach().to(claim).expand_as(claim)
    nothing = fusion(silent, silent, silent)
    total = fusion(claim, evidence, pair) - nothing
    direct = fusion(claim, silent, silent) - nothing
    return {"te": total, "nde": direct, "tie": total - direct}
