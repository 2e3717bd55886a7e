"""FairDrop (Spinelli et al. 2021): train on a graph with fewer edges within groups."""

import torch
from torch import Tensor

from evenhand.graphs.graph import UNKNOWN


def fair_edges(edges: Tensor, groups: Tensor, delta: float, seed: int) -> Tensor:
    """Keep an edge across groups with probability 1/2 + delta, and one within with 1/2 - delta."""
    source, target = groups[edges]
    lean = torch.where(source == target, -delta, delta) * (source.minimum(target) != UNKNOWN)
    draws = torch.rand(len(lean), generator=torch.Generator().manual_seed(seed))
    is_kept = draws < 0.5 + lean
    is_kept[(draws - lean).argmin()] = True  # The loss needs one edge.
    return edges[:, is_kept]
