"""Regularizers that aim at the fairness gaps themselves."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import cross_entropy, normalize
from torch_geometric.data import Data

from evenhand.graphs.graph import edge_keys
from evenhand.graphs.kinds import UNKNOWN, pair_kinds
from evenhand.graphs.non_edges import pair_ends
from evenhand.graphs.terms import Outputs
from evenhand.ranges import Count, Weight

SHARPNESS = 4  # One standard deviation above the mean score is a prediction of 0.98.
WEIGHT, WEIGHT_WITH_PAIR_FEATURES = 40.0, 1.0


@dataclass
class Parity:
    """The square of a differentiable mixed demographic parity gap.

    The gap is the mean prediction within groups less that across them, with edges and non-edges
    counting equally, as in the test. It is over all training edges, since those that FairDrop
    keeps have another mix. A prediction is the sigmoid of a standardised score, so that shrinking
    all the scores gains nothing.

    Args:
        weight: By default 40, and 1 with pair features, whose own loss 40 would drown.
    """

    weight: Weight | None = None

    def __call__(self, outputs: Outputs, batch: Data) -> Tensor:
        z = outputs[-1]
        pairs, count = _all_targets(batch)
        scores, groups = outputs.score(pairs), batch.groups[pairs]
        counts = count, pairs.shape[1] - count
        shares = torch.cat([scores.new_full([count], 0.5 / count) for count in counts])
        centred = scores - (shares * scores).sum()
        spread = (shares * centred.square()).sum().clamp(min=1e-12).sqrt()
        predictions = (SHARPNESS * centred / spread).sigmoid()
        kinds = pair_kinds(groups)
        of_kinds = [shares * (kinds == kind) for kind in kinds.unique().tolist() if kind != UNKNOWN]
        if len(of_kinds) < 2:
            return z.new_zeros(())
        rates = torch.stack([(predictions * each).sum() / each.sum() for each in of_kinds])
        gap = rates.max() - rates.min()
        usual = WEIGHT_WITH_PAIR_FEATURES if "pair_features" in batch else WEIGHT
        return (usual if self.weight is None else self.weight) * gap.square()


class Adversary(nn.Module):
    """A small network learns each node's group from its embedding, and the encoder learns to
    leave it no better off than with the groups' shares alone.

    Args:
        weight: That of the encoder's term: the cross-entropy from the shares to the guess, less
            its least value.
        width: That of the adversary's hidden layer.
    """

    def __init__(self, weight: Weight = 0.1, width: Count = 64) -> None:
        super().__init__()
        self.weight, self.width = weight, width

    def build(self, width: int, num_groups: int) -> None:
        self.num_groups = max(num_groups, 2)
        self.network = nn.Sequential(
            nn.Linear(width, self.width), nn.ReLU(), nn.Linear(self.width, self.num_groups)
        )

    def forward(self, outputs: Outputs, batch: Data) -> Tensor:
        is_known = batch.groups >= 0
        if not is_known.any():
            return outputs[-1].new_zeros(())
        # At a fixed length, so that the encoder cannot hide the groups by shrinking.
        z = normalize(outputs[-1][is_known]) * outputs[-1].shape[1] ** 0.5
        groups = batch.groups[is_known]
        own_loss = cross_entropy(self.network(z.detach()), groups)
        frozen = {name: value.detach() for name, value in self.network.named_parameters()}
        guesses = functional_call(self.network, frozen, z).log_softmax(1)
        shares = groups.bincount(minlength=self.num_groups) / len(groups)
        divergence = (torch.xlogy(shares, shares) - shares * guesses).sum(1).mean()
        return own_loss + self.weight * divergence


def _all_targets(batch: Data) -> tuple[Tensor, int]:
    """The step's pairs with the edges that FairDrop has dropped, and how many edges come first."""
    if "edge_label_weight" in batch:  # The dropped ones are there, with no weight.
        return batch.edge_label_index, int(batch.edge_label.sum())
    size = len(batch.groups)
    edges = pair_ends(edge_keys(batch.training_index, size), size)
    return torch.cat([edges, batch.edge_label_index[:, batch.edge_label == 0]], 1), edges.shape[1]
