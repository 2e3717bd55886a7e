"""The expert layer's work on dense input, with its gradients.

Autograd would make a dozen tensors of the input's size for these. They are computed a few rows at
a time instead, which stay in the processor's cache.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

CHUNK_VALUES = 2**18


def mixture(x: Tensor, shares: Tensor, experts: Tensor) -> Tensor:
    """The sum over i of shares[:, i] * (x @ experts[i]), from [nodes, in], [nodes, experts] and
    [experts, in, out]."""
    with torch.autocast(x.device.type, enabled=False):
        return _Mixture.apply(x.to(experts.dtype), shares.to(experts.dtype).contiguous(), experts)


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's mean and variance."""
    return _Moments.apply(x)


class _Mixture(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, shares: Tensor, experts: Tensor) -> Tensor:
        output, joined, answers = (
            x.new_empty(len(x), experts.shape[2]),
            torch.hstack([*experts]),
            [],
        )
        for rows in _chunks(x, joined.shape[1]):
            answers.append((x[rows] @ joined).unflatten(1, (len(experts), -1)))
            torch.sum(answers[-1] * shares[rows, :, None], 1, out=output[rows])
            if not any(context.needs_input_grad):
                answers.clear()
        context.save_for_backward(x, shares, joined, *answers)
        return output

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        x, shares, joined, *answers = context.saved_tensors
        of_x = torch.empty_like(x) if context.needs_input_grad[0] else None
        of_shares, of_joined = torch.empty_like(shares), torch.zeros_like(joined)
        for rows, answer in zip(_chunks(x, joined.shape[1]), answers, strict=True):
            torch.sum(answer * gradient[rows, None], 2, out=of_shares[rows])
            of_answer = (shares[rows, :, None] * gradient[rows, None]).flatten(1)
            of_joined.addmm_(x[rows].T, of_answer)
            if of_x is not None:
                torch.mm(of_answer, joined.T, out=of_x[rows])
        return of_x, of_shares, torch.stack(of_joined.chunk(shares.shape[1], 1))


class _Moments(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        mean = x.mean(0)
        context.save_for_backward(x, mean)
        squares = [(x[rows] - mean).square_().sum(0) for rows in _chunks(x, x.shape[1])]
        return mean, torch.stack(squares).sum(0) / len(x)

    @staticmethod
    @once_differentiable
    def backward(context: Any, of_mean: Tensor, of_variance: Tensor) -> Tensor:
        x, mean = context.saved_tensors
        slope = 2 * of_variance / len(x)
        return torch.addcmul(of_mean / len(x) - slope * mean, x, slope)


def _chunks(x: Tensor, width: int) -> list[slice]:
    size = max(CHUNK_VALUES // width, 256) if x.is_cpu else len(x)
    return [slice(start, start + size) for start in range(0, len(x), size)]
