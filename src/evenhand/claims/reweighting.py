"""Example weights that even out the labels of give-away bigrams (Schuster et al. 2019)."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

STEPS = 300


def largest_shares(has_bigram: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The weighted share of each bigram's commonest label. `has_bigram` is [rows, bigrams]."""
    mass = has_bigram.T @ (one_hot(targets) * weights[:, None])
    return mass.amax(1) / mass.sum(1)


def example_weights(has_bigram: Tensor, targets: Tensor, penalty: float) -> Tensor:
    """Weights 1 + a, a >= 0, that minimise mean(largest shares) + penalty * mean(a^2)."""
    extra = torch.zeros(len(targets), requires_grad=True)
    optimizer = torch.optim.Adam([extra], lr=0.05, eps=1e-12)
    for _ in range(STEPS if has_bigram.numel() else 0):
        optimizer.zero_grad()
        shares = largest_shares(has_bigram, targets, 1 + extra)
        (shares.mean() + penalty * extra.square().mean()).backward()
        optimizer.step()
        extra.data.clamp_(min=0)
    return 1 + extra.detach()
