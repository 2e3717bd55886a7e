"""G-FAME++ as one would first write it: stock PyG layers, dense features, an N x N loss.

It is the baseline of graphs.py, and an oracle for the tests.
"""

import torch
from pytorch_lightning import LightningModule
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GraphNorm, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import negative_sampling, to_dense_adj, to_undirected
from torchmetrics.functional.classification import binary_auroc


class StockLayer(nn.Module):
    def __init__(self, ours):
        """Starts from the weights of one of our layers."""
        super().__init__()
        count, inputs, width = ours.experts.shape
        self.top_k, self.norm, self.conv = ours.top_k, GraphNorm(inputs), SimpleConv()
        self.experts = nn.ModuleList(nn.Linear(inputs, width, bias=False) for _ in range(count))
        self.gate, self.noise = (nn.Linear(inputs, count, bias=False) for _ in range(2))
        self.bias = nn.Parameter(ours.bias.detach().clone())
        weights = [*ours.experts, *ours.gate.chunk(2, 1)]
        for linear, weight in zip([*self.experts, self.gate, self.noise], weights, strict=True):
            linear.weight.data = weight.detach().T.contiguous()
        norm = {"weight": ours.norm_weight, "bias": ours.norm_bias, "mean_scale": ours.mean_scale}
        self.norm.load_state_dict(norm)

    def forward(self, x, edge_index):
        x = self.norm(x)
        logits = self.gate(x)
        if self.training:
            logits = logits + torch.randn_like(logits) * F.softplus(self.noise(x))
        values, chosen = logits.softmax(1).topk(self.top_k)
        self.shares = torch.zeros_like(logits).scatter(1, chosen, values)
        mixed = sum(self.shares[:, [i]] * expert(x) for i, expert in enumerate(self.experts))
        return self.conv(mixed, *gcn_norm(edge_index, num_nodes=len(x))) + self.bias


def embedding_diversity(z, edge_index, temperature, hops=1):
    others = 1 - torch.eye(len(z), device=z.device)
    near = to_dense_adj(edge_index, max_num_nodes=len(z))[0]
    if hops == 2:
        near = (near + near @ near > 0) * others
    similarity = (F.normalize(z) @ F.normalize(z).T / temperature).exp()
    ratios = (similarity * near).sum(1) / (similarity * others).sum(1)
    return -ratios[near.sum(1) > 0].log().mean()


def layer_diversity(first, second):
    total = 0
    for a, b in ((first, second), (second, first)):
        rest = (b.sum(0) - b) / (len(b) - 1)
        total += F.cosine_similarity(a, b).abs().mean() + F.softplus((a * (rest - b)).sum(1)).mean()
    return total


def separation(weights):
    return F.pdist(F.normalize(torch.stack([weight.flatten() for weight in weights]))).min()


class StockGFame(LightningModule):
    def __init__(self, ours, data):
        """Takes its settings and its first weights from our built module."""
        super().__init__()
        self.settings = [ours]  # In a list, so that it does not become a submodule.
        self.layers = nn.ModuleList(map(StockLayer, ours.layers))
        self.register_buffer("x", torch.as_tensor(data.graph.features))
        self.register_buffer("edges", data.split.train)
        self.register_buffer("groups", data.graph.groups)

    def forward(self, edge_index):
        hidden = self.layers[0](self.x, edge_index)
        return hidden, self.layers[1](hidden, edge_index)

    def training_step(self, *_):
        ours = self.settings[0]
        if self.current_epoch % ours.redraw_every == 0:
            source, target = self.groups[self.edges]
            chance = torch.where(source == target, 0.5 - ours.delta, 0.5 + ours.delta)
            self.kept = self.edges[:, torch.bernoulli(chance).bool()]
        messages = to_undirected(self.kept)
        hidden, output = self(messages)
        z, count = F.dropout(output, ours.dropout), self.kept.shape[1]
        u, v = torch.cat([self.kept, negative_sampling(self.edges, len(z), count)], 1)
        labels = (torch.arange(len(u), device=self.device) < count).float()
        loss = F.binary_cross_entropy_with_logits((z[u] * z[v]).sum(1), labels)
        terms = ours.regularizer
        for layer in self.layers:
            load = layer.shares.sum(0)
            loss += ours.balance_weight * load.var(correction=0) / load.mean() ** 2
            if "expert" in terms:
                loss -= terms["expert"].weight * separation([each.weight for each in layer.experts])
        if "embedding" in terms:
            loss += terms["embedding"].weight * embedding_diversity(
                output, messages, terms["embedding"].temperature
            )
        if "layer" in terms:
            loss += terms["layer"].weight * layer_diversity(hidden, output)
        return loss

    def validation_step(self, batch, _):
        z, (u, v) = self(batch.edge_index)[1], batch.edge_label_index
        scores = (z[u] * z[v]).sum(1)
        self.log("val/auc", binary_auroc(scores.double(), batch.edge_label.long()), batch_size=1)

    def configure_optimizers(self):
        ours = self.settings[0]
        return torch.optim.Adam(self.parameters(), ours.lr, weight_decay=ours.weight_decay)
