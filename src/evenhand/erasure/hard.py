"""The two steps of hard debiasing (Bolukbasi et al. 2016) that are not a plain projection."""

from torch import Tensor
from torch.nn.functional import normalize

from evenhand.errors import InputError
from evenhand.subspace import centred_sets, component, principal_directions, span


def bias_subspace(sets: Tensor, method: str = "pca", k: int = 1) -> tuple[Tensor, Tensor]:
    """An orthonormal basis, [k, d], and each principal direction's share of the sets' variance.

    `sets` is [sets, classes, d]. Each direction points to the first set's first word.
    """
    _, classes, width = sets.shape
    differences = sets[:, 0] - sets[:, 1]
    directions, shares = principal_directions(centred_sets(list(sets)))
    if method == "mean":
        if classes > 2:
            raise InputError(f"model.subspace=mean needs pairs, not sets of {classes}")
        directions, k = span(differences.mean(0, keepdim=True)), 1
    if k > len(directions) or k >= width:
        spanned = f"{len(directions)} of {width} dimensions"
        raise InputError(f"k={k}, but the defining sets span {spanned}")
    basis = directions[:k]
    return basis.where((basis @ differences[0] >= 0)[:, None], -basis), shares


def equalize(vectors: Tensor, basis: Tensor) -> Tensor:
    """Make a set's words differ only inside the subspace, at unit length."""
    mean = vectors.mean(0)
    shared = mean - component(mean, basis)
    apart = normalize(component(vectors - mean, basis))
    return shared + (1 - shared.square().sum()).clamp(min=0).sqrt() * apart
