"""Erasers that learn from vectors with classes."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot
lazy from sklearn.linear_model import LogisticRegression

from evenhand.erasure.probes import cluster_accuracy
from evenhand.subspace import Eraser, centred_within, class_means, principal_directions, span


def leace(vectors: Tensor, classes: Tensor, labels: Tensor | None = None) -> Eraser:
    """The least change after which no linear classifier finds the classes (Belrose et al. 2023).

    It is x -> x - W+ P W (x - mean), where W whitens x and P projects on the span of W Cov(x, z).
    With `labels`, z is the classes less their mean within each label: what a label explains stays.
    """
    mean, z = vectors.double().mean(0), one_hot(classes).double()
    x, z = vectors.double() - mean, z - z.mean(0)
    if labels is not None:
        z = centred_within(z, labels)
    axes, shares = principal_directions(x)
    whiten, unwhiten = axes.T * shares.rsqrt(), shares.sqrt()[:, None] * axes
    basis = span(z.T @ x @ whiten)
    read = basis @ whiten.T
    return Eraser(read.to(vectors), (basis @ unwhiten).to(vectors), (read @ mean).to(vectors))


def inlp(vectors: Tensor, classes: Tensor, iterations: int = 5) -> Eraser:
    """Projects out one linear classifier's directions after another (Ravfogel et al. 2020)."""
    basis = vectors[:0]
    for _ in range(iterations):
        remaining = Eraser.orthogonal(basis)(vectors)
        probe = LogisticRegression().fit(remaining.cpu().numpy(), classes.cpu().numpy())
        basis = span(torch.cat([basis, normalize(vectors.new_tensor(probe.coef_))]))
    return Eraser.orthogonal(basis)


def double_hard(
    vectors: Tensor, classes: Tensor, basis: Tensor, components: Tensor, seed: int = 0
) -> Eraser:
    """Removes the one of `components`, [count, d], that most keeps the classes apart, and then
    the basis (Wang et al. 2020). That component is the eraser's first direction."""
    erasers = [Eraser.orthogonal(row[None]).then(Eraser.orthogonal(basis)) for row in components]
    return min(
        erasers, key=lambda erase: cluster_accuracy(normalize(erase(vectors)), classes, seed)
    )


def deep(
    vectors: Tensor, classes: Tensor, basis: Tensor, extremes: Tensor, extreme_classes: Tensor
) -> Eraser:
    """Removes the basis, and gives the classes the same mean, among the `extremes` as well."""
    # A vector loses its bias score along the direction in which the classes differ, not along
    # the score's own. That one oblique step does the work of two orthogonal ones.
    apart = _class_directions(vectors, classes)[: len(basis)]
    scores = basis[: len(apart)]
    eraser = Eraser(
        torch.linalg.solve(scores @ apart.T, scores), apart, apart.new_zeros(len(apart))
    )
    rest = span(torch.cat([basis, _class_directions(eraser(extremes), extreme_classes)]))
    return eraser.then(Eraser.orthogonal(rest))


def _class_directions(vectors: Tensor, classes: Tensor) -> Tensor:
    means = class_means(vectors, classes)
    return span(means - means.mean(0))
