"""Find a bias subspace and project it out. Words, sentences and graphs build on this."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from evenhand.errors import InputError

# The erasers decompose matrices of [d, d], in a time that grows with the cube of d.
MAX_WIDTH = 8192


def require_width(width: int, source: object) -> None:
    if width > MAX_WIDTH:
        raise InputError(
            f"{source} has vectors of {width:,} dimensions, and the limit is {MAX_WIDTH:,}; "
            "each vector should be a row"
        )


def span(rows: Tensor) -> Tensor:
    """An orthonormal basis of the rows' span, [rank, d], the strongest direction first."""
    return principal_directions(rows)[0]


def principal_directions(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The right singular vectors above rounding noise, and each one's share of the squares."""
    rows64 = rows.double()
    if len(rows) > 2 * rows.shape[1]:  # A matrix of [d, d] has the same ones, and is far quicker.
        squares, columns = torch.linalg.eigh(rows64.T @ rows64)
        values, directions = squares.flip(0).clamp(min=0).sqrt(), columns.T.flip(0)
    else:
        _, values, directions = torch.linalg.svd(rows64, full_matrices=False)
    kept = values > max(1e-5 * float(values[0]), 1e-7)
    shares = values.square() / values.square().sum()
    return directions[kept].to(rows.dtype).contiguous(), shares[kept].to(rows.dtype)


def centred_sets(sets: Sequence[Tensor]) -> Tensor:
    """Each set's vectors less that set's own mean. A common mean would remove the direction."""
    return torch.cat([vectors - vectors.mean(0) for vectors in sets])


def class_means(vectors: Tensor, classes: Tensor) -> Tensor:
    """The mean vector of each class that occurs, [classes, d]."""
    _, members, sizes = classes.unique(return_inverse=True, return_counts=True)
    sums = vectors.new_zeros(len(sizes), vectors.shape[1]).index_add_(0, members, vectors)
    return sums / sizes[:, None]


def centred_within(vectors: Tensor, classes: Tensor) -> Tensor:
    """The vectors, moved so that each class has the mean that they all had."""
    members = classes.unique(return_inverse=True)[1]
    return vectors - (class_means(vectors, classes) - vectors.mean(0))[members]


def component(vectors: Tensor, basis: Tensor) -> Tensor:
    """The part of each vector that lies in the subspace."""
    return vectors @ basis.T @ basis


@dataclass
class Eraser:
    """x -> x - (x . read - offset) remove, with `read` and `remove` of shape [k, d].

    It is an orthogonal projection if they are one orthonormal basis and the offset is zero.
    """

    read: Tensor
    remove: Tensor
    offset: Tensor

    @classmethod
    def orthogonal(cls, basis: Tensor) -> Eraser:
        return cls(basis, basis, basis.new_zeros(len(basis)))

    def __call__(self, vectors: Tensor, strength: float | Tensor = 1.0) -> Tensor:
        """`strength` runs from 0 to 1; as a column, it is one for each vector."""
        read, remove, offset = (part.to(vectors) for part in (self.read, self.remove, self.offset))
        return vectors.addmm((vectors @ read.T - offset) * strength, remove, alpha=-1)

    def width(self) -> int:
        return self.read.shape[1]

    def then(self, other: Eraser) -> Eraser:
        """One eraser that does this one's work, and then the other's."""
        overlap = other.read @ self.remove.T
        return Eraser(
            read=torch.cat([self.read, other.read - overlap @ self.read]),
            remove=torch.cat([self.remove, other.remove]),
            offset=torch.cat([self.offset, other.offset - overlap @ self.offset]),
        )
