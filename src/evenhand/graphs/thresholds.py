"""The score above which a pair is predicted to be a link."""

from dataclasses import dataclass

import numpy as np

from evenhand.graphs.kinds import ONE_SIDED, UNKNOWN, WITHIN, pair_kinds

GRID = 200


@dataclass
class Thresholds:
    """`common` serves the pairs with an end whose group is unknown."""

    common: float
    same: float
    across: float

    def of_pairs(self, groups: np.ndarray) -> np.ndarray:
        """Each pair's threshold. `groups` is [2, pairs], negative where unknown."""
        kinds = pair_kinds(groups)
        by_kind = np.where(takes_first(kinds), self.same, self.across)
        return np.where(kinds == UNKNOWN, self.common, by_kind)


def takes_first(kinds: np.ndarray) -> np.ndarray:
    """Which pairs get `same`. Where one side has two groups, they get a threshold each."""
    return (kinds == WITHIN) | (kinds == ONE_SIDED)


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The threshold of highest accuracy when edges and non-edges are equally common."""
    order = np.argsort(scores)
    scores, labels = scores[order].astype(float), labels[order]
    gain = np.cumsum(~labels) / (~labels).sum() - np.cumsum(labels) / labels.sum()
    following = np.append(scores[1:], scores[-1] + 1)
    best = np.where(following > scores, gain, -np.inf).argmax()
    return float(scores[best] + following[best]) / 2


@dataclass
class Outcomes:
    """What each two thresholds would give: [within a group, across groups], both from `grid`."""

    grid: np.ndarray
    accuracy: np.ndarray
    dp: np.ndarray
    eo: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, labels: np.ndarray, is_same: np.ndarray) -> Outcomes:
        """Edges and non-edges count equally, however many there are of each."""
        levels = np.linspace(0, 1, GRID)
        grid = np.concatenate([np.quantile(scores[side], levels) for side in (labels, ~labels)])
        no_link = grid.max() + 10 * scores.std() + 1
        grid = np.append(np.unique(grid), no_link)
        tpr, fpr, rate, correct = [], [], [], []
        for kind in (is_same, ~is_same):
            edges, non_edges = kind[labels].mean(), kind[~labels].mean()
            tpr.append(_share_above(scores[kind & labels], grid))
            fpr.append(_share_above(scores[kind & ~labels], grid))
            rate.append((edges * tpr[-1] + non_edges * fpr[-1]) / (edges + non_edges))
            correct.append((edges * tpr[-1] + non_edges * (1 - fpr[-1])) / 2)

        def gap(rates: list[np.ndarray]) -> np.ndarray:
            return np.abs(np.subtract.outer(*rates))

        return cls(grid, np.add.outer(*correct), gap(rate), np.maximum(gap(tpr), gap(fpr)))

    def plain(self) -> tuple[int, int]:
        """The most accurate place with one threshold for both."""
        place = int(self.accuracy.diagonal().argmax())
        return place, place

    def most_accurate(self, is_allowed: np.ndarray) -> tuple[float, float]:
        place = np.where(is_allowed, self.accuracy, -1).argmax()
        same, across = np.unravel_index(place, is_allowed.shape)
        return float(self.grid[same]), float(self.grid[across])


def _share_above(scores: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Smoothed over neighbouring ranks, so that the search cannot exploit a few lucky pairs."""
    ordered, count = np.sort(scores).astype(float), len(scores)
    reach = np.minimum(int(count**0.5), np.minimum(np.arange(count), np.arange(count)[::-1]))
    sums, ranks = np.append(0, ordered.cumsum()), np.arange(count)
    smooth = np.maximum.accumulate(
        (sums[ranks + reach + 1] - sums[ranks - reach]) / (2 * reach + 1)
    )
    return 1 - np.interp(grid, smooth, (ranks + 0.5) / count, left=0, right=1)
