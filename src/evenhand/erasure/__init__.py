"""Ways to fit an eraser, on tensors alone.

In each, `vectors` is [rows, d], `classes` is [rows] and counts from 0, and `basis` is an
orthonormal [k, d] basis of a bias subspace.
"""

from dataclasses import fields

from torch import Tensor

from evenhand.erasure.hard import bias_subspace, equalize
from evenhand.erasure.learned import deep, double_hard, inlp, leace
from evenhand.erasure.nonlinear import Transport, transport
from evenhand.subspace import Eraser

__all__ = [
    "AnyEraser",
    "Eraser",
    "Transport",
    "bias_subspace",
    "deep",
    "double_hard",
    "equalize",
    "eraser_of",
    "inlp",
    "leace",
    "transport",
]

AnyEraser = Eraser | Transport


def eraser_of(tensors: dict[str, Tensor]) -> AnyEraser:
    """The eraser whose `vars` are among these tensors."""
    kind = Transport if "knots" in tensors else Eraser
    return kind(**{each.name: tensors[each.name] for each in fields(kind)})
