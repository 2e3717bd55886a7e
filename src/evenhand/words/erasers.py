"""The methods that learn from the words that lean most to each class."""

from evenhand import erasure
from evenhand.errors import InputError
from evenhand.ranges import Count, Share
from evenhand.subspace import Eraser, span
from evenhand.task import configurable
from evenhand.words.module import HardDebias
from evenhand.words.pools import PROBED_SHARE, WordPool


@configurable
class FromBiasedWords(HardDebias):
    """`biased_share` is the share of the pool, at each end, to learn from."""

    biased_share: Share = 0.05


@configurable
class DeepDebias(FromBiasedWords):
    """Also gives the classes the same mean among the most biased, and the `extreme_share`."""

    extreme_share: Share = 0.01

    def fit_eraser(self, pool: WordPool) -> Eraser:
        vectors, classes = pool.most_biased(self.biased_share)
        return erasure.deep(vectors, classes, self.basis, *pool.most_biased(self.extreme_share))


@configurable
class DoubleHard(FromBiasedWords):
    """First removes one of the pool's leading `candidates` components (Wang et al. 2020)."""

    candidates: Count = 20

    def fit_eraser(self, pool: WordPool) -> Eraser:
        vectors, classes = pool.most_biased(self.biased_share)
        components = span(pool.vectors - pool.vectors.mean(0))[: self.candidates]
        eraser = erasure.double_hard(vectors, classes, self.basis, components, self.seed)
        self.findings["removed_component"] = int((components @ eraser.remove[0]).argmax())
        return eraser


@configurable
class INLP(FromBiasedWords):
    """Projects out `iterations` linear classifiers, one after another (Ravfogel et al. 2020)."""

    iterations: Count = 5

    def fit_eraser(self, pool: WordPool) -> Eraser:
        vectors, classes = pool.most_biased(self.biased_share)
        if self.iterations * int(classes.max()) >= vectors.shape[1]:
            raise InputError(f"model.iterations={self.iterations} would remove every dimension")
        return erasure.inlp(vectors, classes, self.iterations)


class LEACE(FromBiasedWords):
    """The least change after which no linear classifier finds the classes (Belrose et al. 2023)."""

    def fit_eraser(self, pool: WordPool) -> Eraser:
        return erasure.leace(*pool.most_biased(self.biased_share))


class TransportDebias(HardDebias):
    """Gives the words one mean and one covariance, however they lean, before the projection."""

    def fit_eraser(self, pool: WordPool) -> erasure.Transport:
        pool.most_biased(PROBED_SHARE)  # It refuses a pool that is too small.
        return erasure.transport(pool.vectors, span(pool.axes), self.basis)
