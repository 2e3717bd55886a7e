"""AdamW with a rate for each encoder, warmed up and then decayed."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw as adamw_update

from evenhand.claims.branch import Branch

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


class LazyAdamW(torch.optim.AdamW):
    """In a group with `lazy=True`, only the rows that have a gradient are updated.

    A batch uses few of a vocabulary's rows. Their gradient can be sparse or dense.
    """

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for table in group["params"] if group.get("lazy") else []:
                if table.grad is not None:
                    self._update_rows(table, group)
                    table.grad = None
        super().step()
        return loss

    def _update_rows(self, table: Any, group: dict[str, Any]) -> None:
        state, gradient = self.state[table], table.grad.to_sparse(1).coalesce()
        if not state:
            state["step"] = torch.zeros((), device=table.device)
            state["exp_avg"], state["exp_avg_sq"] = torch.zeros_like(table), torch.zeros_like(table)
        rows, wholes = gradient.indices()[0], (table, state["exp_avg"], state["exp_avg_sq"])
        weights, means, squares = used = [whole.index_select(0, rows) for whole in wholes]
        beta1, beta2 = group["betas"]
        adamw_update(
            *([weights], [gradient.values()], [means], [squares], [], [state["step"]]),
            **{key: group[key] for key in ("fused", "amsgrad", "lr", "weight_decay", "eps")},
            beta1=beta1,
            beta2=beta2,
            maximize=False,
        )
        for whole, updated in zip(wholes, used, strict=True):
            whole[rows] = updated


def parameter_groups(
    module: nn.Module, head_lr: float, weight_decay: float, lazy: bool
) -> list[dict[str, Any]]:
    """All the weights that train. Pretrained ones get their branch's rate, others `head_lr`."""
    rates: dict[Tensor, float] = {}
    for branch in branches_in(module):
        for name, parameter in branch.model.named_parameters():
            rates.setdefault(parameter, head_lr if name in branch.new_weights else branch.lr)
    tables = {table.weight for table in vocabularies(module)} if lazy else set()
    groups: dict[tuple[float, float, bool], list[Tensor]] = {}
    for parameter in module.parameters():
        if parameter.requires_grad:
            decay = weight_decay * (parameter.ndim > 1)
            settings = rates.get(parameter, head_lr), decay, parameter in tables
            groups.setdefault(settings, []).append(parameter)
    return [
        {"params": group, "lr": lr, "weight_decay": decay, "lazy": is_lazy}
        for (lr, decay, is_lazy), group in groups.items()
    ]


def branches_in(module: nn.Module) -> Iterable[Branch]:
    return (each for each in module.modules() if isinstance(each, Branch))


def vocabularies(module: nn.Module) -> list[nn.Embedding]:
    """Each branch's word embeddings."""
    tables = (branch.transformer.get_input_embeddings() for branch in branches_in(module))
    return [table for table in tables if isinstance(table, nn.Embedding)]
