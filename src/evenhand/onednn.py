"""Dense layers on oneDNN. For float32 torch calls MKL, which leaves AMD's AVX-512 unused."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

# oneDNN compiles a kernel for each new shape. That pays for a large product, or a recurring shape.
LARGE_PRODUCT = 2**27
ROUND_ROWS = 128
HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"  # Without it, MKL is faster.


def rows_to_add(rows: int) -> int:
    """How many more rows would give a product one of the recurring shapes."""
    return -rows % ROUND_ROWS if HAS_AVX512 else 0


class OneDnnLayers(TorchFunctionMode):
    """Within it, `linear` goes to oneDNN. `torch.backends.mkldnn.enabled = False` turns it off."""

    def __torch_function__(
        self, function: Callable, _: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if function is torch.nn.functional.linear and len(args) == 3 and _is_faster(*args[:2]):
            return _Linear.apply(*args)
        return function(*args, **(kwargs or {}))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needs = context.saved_tensors, context.needs_input_grad
        by_row = gradient.flatten(0, -2)
        return (
            _product(gradient, weight.T) if needs[0] else None,
            _sum_of_outer_products(by_row, x.flatten(0, -2)) if needs[1] else None,
            by_row.sum(0) if needs[2] else None,
        )


def _sum_of_outer_products(left: Tensor, right: Tensor) -> Tensor:
    """leftᵀ right. The first argument of a product is copied, so let it be the narrower one."""
    if left.shape[1] <= right.shape[1]:
        return _product(left.T, right.T)
    return _product(right.T, left.T).T


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def _is_faster(x: Tensor, weight: Tensor) -> bool:
    backends, rows = torch.backends, x.shape[:-1].numel()
    return (
        HAS_AVX512
        and x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and (rows * weight.numel() >= LARGE_PRODUCT or rows % ROUND_ROWS == 0)
        and not torch.is_autocast_enabled("cpu")
        and backends.mkl.is_available()
        and backends.mkldnn.is_available()
        and bool(backends.mkldnn.enabled)
    )
