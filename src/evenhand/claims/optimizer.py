"""AdamW with a rate for each encoder, warmed up and then decayed."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from evenhand.claims.network import Network

FINAL_EXPONENTIAL_RATE = 0.05
NOMINAL_STEPS = 1000  # What the warm-up is a share of, in a run that ends by the clock.


@dataclass
class Schedule:
    """The factor on the rates at each step. If `steps` is not known, they never fall."""

    steps: float
    warmup: float
    decay: str

    def __call__(self, step: int) -> float:
        is_known = 0 < self.steps < math.inf
        rising = self.warmup * (self.steps if is_known else NOMINAL_STEPS)
        if step < rising:
            return min((step + 1) / rising, 1)
        progress = (step - rising) / max(self.steps - rising, 1) if is_known else 0
        return 1 - progress if self.decay == "linear" else FINAL_EXPONENTIAL_RATE**progress


def adamw(
    module: nn.Module,
    network: Network,
    head_lr: float,
    weight_decay: float,
    schedule: Schedule,
    fused: bool,
) -> dict[str, Any]:
    """For all of the module's weights. Those outside the network's encoders get `head_lr`."""
    rates: dict[nn.Parameter, float] = {}
    for part, branch in network.branches.items():
        for parameter in branch.transformer.parameters():
            rates.setdefault(parameter, network.encoders[part].lr)
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for parameter in module.parameters():
        if parameter.requires_grad:
            settings = rates.get(parameter, head_lr), weight_decay * (parameter.ndim > 1)
            groups.setdefault(settings, []).append(parameter)
    optimizer = torch.optim.AdamW(
        [{"params": group, "lr": lr, "weight_decay": wd} for (lr, wd), group in groups.items()],
        fused=fused,
    )
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, schedule)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}
