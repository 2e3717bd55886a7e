"""The GCN layer, and G-FAME's layer of experts (Liu et al. 2023)."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import softplus

from evenhand.graphs.sparse import SparseMatrix

SPARSE_BELOW = 0.2  # The share of non-zero features under which the sparse product is faster.
EPSILON = 1e-5


class Features:
    """A layer's input, with the column statistics that GraphNorm needs."""

    def __init__(self, values: Tensor | SparseMatrix, mean: Tensor, variance: Tensor) -> None:
        self.values, self.mean, self.variance = values, mean, variance

    @classmethod
    def of_hidden(cls, values: Tensor) -> "Features":
        mean = values.mean(0)
        return cls(values, mean, (values - mean).square().mean(0))

    @classmethod
    def of_nodes(
        cls, features: np.ndarray | sparse.csr_array | None, num_nodes: int, device: torch.device
    ) -> "Features":
        """With no features, each node gets its own: the identity matrix."""
        matrix = sparse.eye_array(num_nodes, dtype="float32") if features is None else features
        if isinstance(matrix, np.ndarray) and np.count_nonzero(matrix) > SPARSE_BELOW * matrix.size:
            return cls.of_hidden(torch.as_tensor(matrix, device=device))
        matrix = sparse.csr_array(matrix)
        mean, squares = (
            torch.tensor(m.mean(0), dtype=torch.float32, device=device)
            for m in (matrix, matrix.power(2))
        )
        return cls(SparseMatrix(matrix, device), mean, (squares - mean.square()).clamp(min=0))


class ConvolutionLayer(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, width)))
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Features | Tensor, graph: SparseMatrix) -> Tensor:
        values = x.values if isinstance(x, Features) else x
        return graph @ (values @ self.weight) + self.bias


class ExpertLayer(nn.Module):
    """GraphNorm, the top k of several linear experts, then GCN aggregation.

    After a forward pass, `load` holds each expert's share of the gate's weight.
    """

    def __init__(self, inputs: int, width: int, num_experts: int, top_k: int) -> None:
        super().__init__()
        self.top_k = min(top_k, num_experts)
        self.norm_weight = nn.Parameter(torch.ones(inputs))
        self.norm_bias = nn.Parameter(torch.zeros(inputs))
        self.mean_scale = nn.Parameter(torch.ones(inputs))
        bound = inputs**-0.5
        # The experts start close together, so that like nodes start alike wherever they are sent.
        draws = torch.empty(1 + num_experts, inputs, width).uniform_(-bound, bound)
        self.experts = nn.Parameter(draws[0] + 0.1 * draws[1:])
        # The gate's weights, then those of its noise.
        self.gate = nn.Parameter(torch.zeros(inputs, 2 * num_experts))
        nn.init.uniform_(self.gate[:, :num_experts], -bound, bound)
        self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Features | Tensor, graph: SparseMatrix) -> Tensor:
        x = x if isinstance(x, Features) else Features.of_hidden(x)
        # GraphNorm is affine, so it folds into the weights and leaves sparse features sparse.
        spread = x.variance + ((1 - self.mean_scale) * x.mean).square()
        scale = (self.norm_weight * (spread + EPSILON).rsqrt())[:, None]
        shift = self.norm_bias - scale[:, 0] * self.mean_scale * x.mean
        shares = self._route(x.values @ (scale * self.gate) + shift @ self.gate)
        experts = self.experts.unbind()
        mixed = shares @ torch.stack([shift @ expert for expert in experts])
        for share, expert in zip(shares.split(1, 1), experts, strict=True):
            mixed.addcmul_(share, x.values @ (scale * expert))
        return (graph @ mixed).add_(self.bias)

    def imbalance(self) -> Tensor:
        """The squared coefficient of variation of the experts' loads."""
        return self.load.var(correction=0) / self.load.mean().square()

    def _route(self, gate: Tensor) -> Tensor:
        logits, noise = gate.T.contiguous().chunk(2)  # [experts, nodes]: long rows vectorise.
        if self.training:
            logits = logits + torch.randn_like(logits) * softplus(noise)
        # Over all experts: a softmax over the top k alone has no gradient when k is 1.
        chosen = logits.detach().topk(self.top_k, dim=0).indices
        shares = logits.softmax(0) * torch.zeros_like(logits).scatter_(0, chosen, 1)
        self.load = shares.sum(1) / shares.sum()
        return shares.T
