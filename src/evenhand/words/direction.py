"""The bias subspace of a lexicon's defining sets."""

from torch import Tensor

from evenhand.errors import InputError
from evenhand.subspace import centred_sets, principal_directions, span


def bias_subspace(sets: Tensor, method: str, k: int) -> tuple[Tensor, Tensor]:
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
        raise InputError(f"model.k={k}, but the defining words span {spanned}")
    basis = directions[:k]
    return basis.where((basis @ differences[0] >= 0)[:, None], -basis), shares
