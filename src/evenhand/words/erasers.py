"""Erasers that learn from the words that lean most to each class."""

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from evenhand.errors import InputError
from evenhand.ranges import Count, Share
from evenhand.subspace import Eraser, principal_directions, span
from evenhand.task import configurable
from evenhand.words import residual
from evenhand.words.module import HardDebias


@configurable
class FromBiasedWords(HardDebias):
    biased_share: Share = 0.05

    def biased_words(self, share: float) -> tuple[Tensor, Tensor]:
        """Vectors and classes, from the third of the neutral words that no metric uses."""
        rows, classes = self.pools["fit"].ends(share, least=residual.MIN_PER_CLASS)
        if len(rows) < residual.MIN_PER_CLASS * self.known.num_classes:
            raise InputError(f"this method cannot be fitted on {residual.TOO_FEW}")
        return self.before[rows], classes


@configurable
class DeepDebias(FromBiasedWords):
    """Hard debiasing that also gives the most biased words of each class the same mean."""

    extreme_share: Share = 0.01

    def fit_eraser(self) -> Eraser:
        # A word loses its bias score along the direction in which the biased words differ, not
        # along the score's own. That one oblique step does the work of two orthogonal ones.
        apart = _class_directions(*self.biased_words(self.biased_share))
        apart = apart[: len(self.basis)]
        scores = self.basis[: len(apart)]
        eraser = Eraser(
            torch.linalg.solve(scores @ apart.T, scores), apart, torch.zeros(len(apart))
        )
        vectors, classes = self.biased_words(self.extreme_share)
        rest = span(torch.cat([self.basis, _class_directions(eraser(vectors), classes)]))
        return eraser.then(Eraser.orthogonal(rest))


@configurable
class DoubleHard(FromBiasedWords):
    """First removes the leading component that most keeps the classes apart (Wang et al. 2020)."""

    candidates: Count = 20

    def fit_eraser(self) -> Eraser:
        vectors, classes = self.biased_words(self.biased_share)
        words = self.before[self.pools["fit"].rows]
        components = span(words - words.mean(0))[: self.candidates]
        erasers = [
            Eraser.orthogonal(row[None]).then(Eraser.orthogonal(self.basis)) for row in components
        ]
        scores = [
            residual.cluster_accuracy(normalize(erase(vectors)), classes, self.seed) or 0
            for erase in erasers
        ]
        self.details["removed_component"] = best = scores.index(min(scores))
        return erasers[best]


@configurable
class INLP(FromBiasedWords):
    """Projects out one linear classifier's directions after another (Ravfogel et al. 2020)."""

    iterations: Count = 5

    def fit_eraser(self) -> Eraser:
        vectors, classes = self.biased_words(self.biased_share)
        if self.iterations * (self.known.num_classes - 1) >= vectors.shape[1]:
            raise InputError(f"model.iterations={self.iterations} would remove every dimension")
        basis = vectors[:0]
        for _ in range(self.iterations):
            probe = LogisticRegression().fit(
                Eraser.orthogonal(basis)(vectors).numpy(), classes.numpy()
            )
            basis = span(torch.cat([basis, normalize(torch.tensor(probe.coef_).float())]))
        return Eraser.orthogonal(basis)


class LEACE(FromBiasedWords):
    """The least change after which no linear classifier finds the classes (Belrose et al. 2023)."""

    def fit_eraser(self) -> Eraser:
        vectors, classes = self.biased_words(self.biased_share)
        return leace(vectors, one_hot(classes))


def leace(x: Tensor, z: Tensor) -> Eraser:
    """x -> x - W+ P W (x - mean), where W whitens x and P projects on the span of W Cov(x, z)."""
    mean = x.double().mean(0)
    x, z = x.double() - mean, z.double() - z.double().mean(0)
    axes, shares = principal_directions(x)
    whiten, unwhiten = axes.T * shares.rsqrt(), shares.sqrt()[:, None] * axes
    basis = span(z.T @ x @ whiten)
    read = basis @ whiten.T
    return Eraser(read.float(), (basis @ unwhiten).float(), (read @ mean).float())


def _class_directions(vectors: Tensor, classes: Tensor) -> Tensor:
    means = torch.stack([vectors[classes == each].mean(0) for each in classes.unique()])
    return span(means - means.mean(0))
