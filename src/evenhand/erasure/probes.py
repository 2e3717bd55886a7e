"""How much of the classes is left in some vectors. Chance, 1 / classes, is ideal."""

import numpy as np
from torch import Tensor
lazy from scipy.optimize import linear_sum_assignment
lazy from sklearn.cluster import KMeans
lazy from sklearn.svm import SVC


def cluster_accuracy(vectors: Tensor, classes: Tensor, seed: int) -> float:
    """How well k-means finds the classes again."""
    x, y = vectors.cpu().numpy(), classes.cpu().numpy()
    count = int(y.max()) + 1
    clusters = KMeans(count, n_init=10, random_state=seed).fit_predict(x)
    table = np.bincount(clusters * count + y, minlength=count**2).reshape(count, count)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(y))


def probe_accuracy(vectors: Tensor, classes: Tensor, kernel: str) -> float:
    """The accuracy of an SVM that learns the classes from every fifth row."""
    x, y = vectors.cpu().numpy(), classes.cpu().numpy()
    is_taught = np.arange(len(y)) % 5 == 0
    probe = SVC(kernel=kernel).fit(x[is_taught], y[is_taught])
    return float(probe.score(x[~is_taught], y[~is_taught]))


def strong_probe_accuracy(taught: tuple[Tensor, Tensor], tested: tuple[Tensor, Tensor]) -> float:
    """That of an RBF SVM with little regularization and a narrow kernel. Each argument is the
    vectors and their classes."""
    x, y = (part.cpu().numpy() for part in taught)
    probe = SVC(C=10, gamma=2 / (x.shape[1] * x.var())).fit(x, y)
    return float(probe.score(*(part.cpu().numpy() for part in tested)))
