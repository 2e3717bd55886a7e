"""A nonlinear eraser: it gives the vectors one mean and one covariance, whatever their score."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from evenhand.errors import InputError, counted
from evenhand.subspace import Eraser, component

QUANTILES = (0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)
# Of directions x d x d. Each direction has a map of [d, d] at each quantile.
MAX_SIZE = 2048**2


@dataclass
class Transport:
    """One step for each axis a, and then the `subspace` is projected out.

    A step splits x into its score s = x . a and the rest r. With h_j(s) the linear weights of the
    two knots around s, it gives centre + sum_j h_j A_j (r - sum_j h_j M_j).
    """

    axes: Tensor  # [steps, d]
    knots: Tensor  # [steps, knots]
    means: Tensor  # M, [steps, knots, d]
    maps: Tensor  # A, [steps, knots, d, d]
    centres: Tensor  # [steps, d]
    subspace: Tensor  # [k, d]

    def __call__(self, vectors: Tensor, strength: float | Tensor = 1.0) -> Tensor:
        """`strength` runs from 0 to 1; as a column, it is one for each vector."""
        moved = vectors
        for step in zip(self.axes, self.knots, self.means, self.maps, self.centres, strict=True):
            moved = _move(moved, *(part.to(vectors) for part in step))
        moved = Eraser.orthogonal(self.subspace)(moved)
        return vectors + strength * (moved - vectors)

    def width(self) -> int:
        return self.axes.shape[1]


def transport(vectors: Tensor, axes: Tensor, basis: Tensor | None = None) -> Transport:
    """Make the vectors' first two moments independent of their scores on the orthonormal `axes`."""
    count, width = axes.shape
    if count * width**2 > MAX_SIZE:
        raise InputError(
            f"transport along {counted(count, 'direction')} takes vectors of up to "
            f"{math.isqrt(MAX_SIZE // count):,} dimensions, and these have {width:,}; "
            "use a linear eraser, such as leace"
        )
    remaining, steps = vectors.double(), []
    for axis in axes.double():
        steps.append(_fit_step(remaining, axis))
        remaining = _move(remaining, *steps[-1])
    stacked = [torch.stack(parts).to(vectors) for parts in zip(*steps, strict=True)]
    return Transport(*stacked, subspace=axes if basis is None else basis)  # type: ignore[misc]


def _move(
    vectors: Tensor, axis: Tensor, knots: Tensor, means: Tensor, maps: Tensor, centre: Tensor
) -> Tensor:
    weights = _hat_weights(vectors @ axis, knots)
    residuals = vectors - component(vectors, axis[None]) - weights @ means
    moved = centre.repeat(len(vectors), 1)
    for weight, matrix in zip(weights.T, maps, strict=True):
        rows = weight.nonzero()[:, 0]  # A vector is near two knots at most.
        moved.index_add_(0, rows, (weight[rows, None] * residuals[rows]) @ matrix)
    return moved


def _fit_step(vectors: Tensor, axis: Tensor) -> tuple[Tensor, ...]:
    scores, rest = vectors @ axis, vectors - component(vectors, axis[None])
    knots = scores.quantile(scores.new_tensor(QUANTILES))
    weights, centre = _hat_weights(scores, knots), rest.mean(0)
    means = centre + torch.linalg.pinv(weights) @ (rest - centre)
    residuals = rest - weights @ means
    variances, directions = torch.linalg.eigh(residuals.T @ residuals / len(residuals))
    varies = variances > 1e-9 * variances[-1]
    variances, directions = variances[varies], directions[:, varies]
    whitened = residuals @ (directions * variances.rsqrt())
    maps = [
        directions @ _to_pooled(_shrunk_covariance(whitened, weight), variances) @ directions.T
        for weight in weights.T
    ]
    return axis, knots, means, torch.stack(maps), centre


def _hat_weights(scores: Tensor, knots: Tensor) -> Tensor:
    """[rows, knots]. They sum to 1 in each row, and are constant beyond the outer knots."""
    widths = knots.diff().clamp(min=1e-12)
    passed = ((scores[:, None] - knots[:-1]) / widths).clamp(0, 1)
    ones = passed.new_ones(len(scores), 1)
    return -torch.cat([ones, passed, 0 * ones], 1).diff()


def _shrunk_covariance(whitened: Tensor, weights: Tensor) -> Tensor:
    """The weighted covariance, drawn towards its diagonal as far as the rest is sampling noise.

    The noise's share is Ledoit and Wolf's (2004). Its square leaves narrow vectors nearly alone.
    """
    rows, shares = whitened[weights > 0], weights[weights > 0] / weights.sum()
    covariance = (shares[:, None] * rows).T @ rows
    diagonal = covariance.diag().clamp(min=1e-6).diag()
    noise = shares.square() @ rows.square().sum(1).square() / (covariance - diagonal).square().sum()
    return covariance.lerp(diagonal, noise.square().nan_to_num(1).clamp(1e-3, 1))


def _to_pooled(whitened_covariance: Tensor, variances: Tensor) -> Tensor:
    """The least move from a covariance S to T = diag(variances): T½ (T½ S T½)^-½ T½."""
    values, directions = torch.linalg.eigh(variances[:, None] * whitened_covariance * variances)
    factor = variances.sqrt()[:, None] * directions * values.clamp(min=1e-30).pow(-0.25)
    return factor @ factor.T
