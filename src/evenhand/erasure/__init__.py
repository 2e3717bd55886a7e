"""Ways to fit an eraser, on tensors alone.

In each, `vectors` is [rows, d], `classes` is [rows] and counts from 0, and `basis` is an
orthonormal [k, d] basis of a bias subspace.
"""

from evenhand.erasure.hard import bias_subspace, equalize
from evenhand.erasure.learned import deep, double_hard, inlp, leace
from evenhand.erasure.nonlinear import Transport, transport
from evenhand.erasure.storage import AnyEraser, eraser_of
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
