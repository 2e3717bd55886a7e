"""How well the embeddings give away the sensitive attribute."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from evenhand.graphs.metrics import auc

MOST_NODES, FEWEST_MEMBERS = 4000, 5
RIDGE = 0.1  # As a share of the embeddings' mean variance.


def attribute_probe(z: Tensor, groups: Tensor) -> float:
    """A ridge classifier learns the groups from half of the nodes. This is its AUC on the other
    half, for each group against the rest, weighted by the groups' sizes. Chance is 0.5."""
    known = (groups >= 0).nonzero()[:, 0]
    order = torch.randperm(len(known), generator=torch.Generator().manual_seed(0))
    nodes = known[order[:MOST_NODES]]
    if len(nodes) < 4 * FEWEST_MEMBERS:
        return torch.nan
    z, members = z[nodes].double(), one_hot(groups[nodes]).double()
    taught, tested = (z - z[::2].mean(0))[::2], (z - z[::2].mean(0))[1::2]
    guesses, members = tested @ _ridge(taught, members[::2]), members[1::2]
    sizes = members.sum(0)
    counted = (sizes.minimum(len(members) - sizes) >= FEWEST_MEMBERS).nonzero()[:, 0]
    aucs = torch.tensor([auc(guesses[:, group], members[:, group]) for group in counted])
    return float((aucs * sizes[counted]).sum() / sizes[counted].sum())


def _ridge(x: Tensor, y: Tensor) -> Tensor:
    """The weights, from the smaller of the two systems that give them."""
    is_wide = x.shape[1] > len(x)
    system = x @ x.T if is_wide else x.T @ x
    system.diagonal().add_(RIDGE * system.trace() / x.shape[1] + 1e-30)
    return x.T @ torch.linalg.solve(system, y) if is_wide else torch.linalg.solve(system, x.T @ y)
