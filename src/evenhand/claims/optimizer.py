"""AdamW with a rate for each encoder, warmed up and then decayed."""

from typing import Any

import torch

from evenhand.claims.network import Network

FINAL_EXPONENTIAL_RATE = 0.05


def adamw(
    network: Network,
    steps: int,
    head_lr: float,
    weight_decay: float,
    warmup: float,
    decay: str,
    fused: bool,
) -> dict[str, Any]:
    rates = {network.blocked: head_lr}
    for part, branch in network.branches.items():
        for parameter in branch.transformer.parameters():
            rates.setdefault(parameter, network.encoders[part].lr)
        rates |= dict.fromkeys(branch.head.parameters(), head_lr)
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for parameter, rate in rates.items():
        if parameter.requires_grad:
            groups.setdefault((rate, weight_decay * (parameter.ndim > 1)), []).append(parameter)
    optimizer = torch.optim.AdamW(
        [{"params": group, "lr": lr, "weight_decay": wd} for (lr, wd), group in groups.items()],
        fused=fused,
    )

    def factor(step: int) -> float:
        if step < warmup * steps:
            return min((step + 1) / (warmup * steps), 1)
        progress = (step - warmup * steps) / max(steps - warmup * steps, 1)
        return 1 - progress if decay == "linear" else FINAL_EXPONENTIAL_RATE**progress

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
