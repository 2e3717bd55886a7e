"""Ways to fit an `Eraser`, on tensors alone.

In each, `vectors` is [rows, d], `classes` is [rows] and counts from 0, and `basis` is an
orthonormal [k, d] basis of a bias subspace.
"""

from evenhand.erasure.hard import bias_subspace, equalize
from evenhand.erasure.learned import deep, double_hard, inlp, leace
from evenhand.subspace import Eraser

__all__ = ["Eraser", "bias_subspace", "deep", "double_hard", "equalize", "inlp", "leace"]
