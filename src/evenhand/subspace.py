"""Find a bias subspace and project it out. Words and graphs both build on this."""

from collections.abc import Sequence

import torch
from torch import Tensor


def span(rows: Tensor) -> Tensor:
    """An orthonormal basis of the rows' span, [rank, d], the strongest direction first."""
    return principal_directions(rows)[0]


def principal_directions(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The right singular vectors above rounding noise, and each one's share of the squares."""
    _, values, directions = torch.linalg.svd(rows.double(), full_matrices=False)
    kept = values > max(1e-5 * float(values[0]), 1e-7)
    shares = values.square() / values.square().sum()
    return directions[kept].to(rows.dtype), shares[kept].to(rows.dtype)


def centred_sets(sets: Sequence[Tensor]) -> Tensor:
    """Each set's vectors less that set's own mean. A common mean would remove the direction."""
    return torch.cat([vectors - vectors.mean(0) for vectors in sets])


def component(vectors: Tensor, basis: Tensor) -> Tensor:
    """The part of each vector that lies in the subspace."""
    return vectors @ basis.T @ basis


def project_out(vectors: Tensor, basis: Tensor, strength: float = 1.0) -> Tensor:
    return vectors.addmm(vectors @ basis.T, basis, alpha=-strength)
