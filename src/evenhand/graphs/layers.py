"""The GCN layer, and G-FAME's layer of experts (Liu et al. 2023). Both fit into any PyG model."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter

from evenhand.graphs import pyg_mend  # noqa: F401
from evenhand.graphs.inputs import as_operand, column_statistics
from evenhand.graphs.sparse import adjacency

EPSILON = 1e-5


class GCNLayer(nn.Module):
    """PyG's `GCNConv` on cached sparse products: X' = D^-1/2 (A + I) D^-1/2 X W + b.

    Shapes:
        x: [nodes, in_channels], dense or sparse.
        edge_index: [2, edges].
        edge_weight: [edges], optional.
        output: [nodes, out_channels].
    """

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.weight = nn.Parameter(torch.empty(in_channels, out_channels))
        self.bias = nn.Parameter(torch.empty(out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        return _aggregate(as_operand(x) @ self.weight, edge_index, edge_weight) + self.bias


class ExpertLayer(nn.Module):
    """GraphNorm, the top k of several linear experts, then GCN aggregation.

    With h = GraphNorm(x), a node's message is the sum over its top k experts of q_i(h) h W_i,
    where q is the softmax of the gate h W_g, which is noisy in training. All the nodes are
    normalised together, as one graph.

    After a forward pass, `load` holds each expert's share of the gate's weight. Add
    `imbalance()` to the loss to keep them all in use.

    Args:
        in_channels: The width of the input.
        out_channels: The width of the messages.
        num_experts: How many matrices W_i there are.
        top_k: How many of them each node uses.
        convolution: A PyG layer of `out_channels` inputs, to take the place of the aggregation.

    Shapes:
        x: [nodes, in_channels], dense or sparse.
        edge_index: [2, edges].
        edge_weight: [edges], optional.
        output: [nodes, out_channels].
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        num_experts: int = 3,
        top_k: int = 2,
        convolution: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.num_experts, self.top_k = num_experts, min(top_k, num_experts)
        self.convolution = convolution
        self.norm_weight = nn.Parameter(torch.empty(in_channels))
        self.norm_bias = nn.Parameter(torch.empty(in_channels))
        self.mean_scale = nn.Parameter(torch.empty(in_channels))
        self.experts = nn.Parameter(torch.empty(num_experts, in_channels, out_channels))
        # The gate's weights, then those of its noise.
        self.gate = nn.Parameter(torch.empty(in_channels, 2 * num_experts))
        self.bias = nn.Parameter(torch.empty(out_channels))
        self.load = torch.full((num_experts,), 1 / num_experts)
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        bound = self.in_channels**-0.5
        # The experts start close together, so that like nodes start alike wherever they are sent.
        shape = 1 + self.num_experts, self.in_channels, self.out_channels
        draws = self.experts.new_empty(shape).uniform_(-bound, bound)
        self.experts.copy_(draws[0] + 0.1 * draws[1:])
        self.gate.zero_()[:, : self.num_experts].uniform_(-bound, bound)
        for ones in (self.norm_weight, self.mean_scale):
            ones.fill_(1)
        for zeros in (self.norm_bias, self.bias):
            zeros.zero_()

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        messages = self._mix(x)
        if self.convolution is None:
            return _aggregate(messages, edge_index, edge_weight).add_(self.bias)
        weights = [] if edge_weight is None else [edge_weight]
        return self.convolution(messages + self.bias, edge_index, *weights)

    def imbalance(self) -> Tensor:
        """The squared coefficient of variation of the experts' loads."""
        return self.load.var(correction=0) / self.load.mean().square()

    def __getstate__(self) -> dict:
        """A tensor that is part of an autograd graph cannot be copied."""
        return super().__getstate__() | {"load": self.load.detach()}

    def _mix(self, x: Tensor) -> Tensor:
        # GraphNorm is affine, so it folds into the weights and leaves sparse features sparse.
        values, (mean, variance) = as_operand(x), column_statistics(x)
        spread = variance + ((1 - self.mean_scale) * mean).square()
        scale = (self.norm_weight * (spread + EPSILON).rsqrt())[:, None]
        shift = self.norm_bias - scale[:, 0] * self.mean_scale * mean
        shares = self._route(values @ (scale * self.gate) + shift @ self.gate)
        experts = self.experts.unbind()
        mixed = shares @ torch.stack([shift @ expert for expert in experts])
        for share, expert in zip(shares.split(1, 1), experts, strict=True):
            mixed.addcmul_(share, values @ (scale * expert))
        return mixed

    def _route(self, gate: Tensor) -> Tensor:
        logits, noise = gate.T.contiguous().chunk(2)  # [experts, nodes]: long rows vectorise.
        if self.training:
            logits = logits + torch.randn_like(logits) * softplus(noise)
        # Over all experts: a softmax over the top k alone has no gradient when k is 1.
        chosen = logits.detach().topk(self.top_k, dim=0).indices
        shares = logits.softmax(0) * torch.zeros_like(logits).scatter_(0, chosen, 1)
        self.load = shares.sum(1) / shares.sum()
        return shares.T


class FastDropout(nn.Dropout):
    """Several times faster on the CPU than torch's own."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p):
            return x
        return x * torch.rand_like(x).ge_(self.p).div_(1 - self.p)


class Projection(nn.Linear):
    """A linear layer that takes sparse input, for a convolution that does not."""

    def forward(self, x: Tensor) -> Tensor:
        return as_operand(x) @ self.weight.T + self.bias


def _aggregate(messages: Tensor, edge_index: Tensor, edge_weight: Tensor | None) -> Tensor:
    if edge_index.layout != torch.strided:  # PyG's transposed sparse adjacency.
        entries = edge_index.to_sparse_coo().coalesce()
        edge_index, edge_weight = entries.indices().flip(0), entries.values()
    if edge_weight is None:
        return adjacency(edge_index, len(messages), messages.dtype) @ messages
    (source, target), weights = gcn_norm(edge_index, edge_weight, len(messages))
    return scatter(weights[:, None] * messages[source], target, dim_size=len(messages))
