"""Calibrators of a classifier's logits, fitted on held-out rows."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy


def calibrate(kind: str, logits: Tensor, targets: Tensor) -> Callable[[Tensor], Tensor]:
    """`temperature` is z / T; `dirichlet` is W log p + b. Both start as the identity."""
    classes = logits.shape[1]
    shape = () if kind == "temperature" else (classes + 1, classes)
    change = torch.zeros(shape, requires_grad=True)

    def apply(logits: Tensor, change: Tensor) -> Tensor:
        if kind == "temperature":
            return logits / change.exp()
        return logits.log_softmax(1) @ (torch.eye(classes) + change[:-1]) + change[-1]

    optimizer = torch.optim.LBFGS([change], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        # The penalty keeps the fit finite where the held-out rows are separable.
        penalty = change.square().sum() / len(targets)
        value = cross_entropy(apply(logits, change), targets) + penalty
        value.backward()
        return value

    optimizer.step(loss)
    return lambda logits: apply(logits, change.detach())
