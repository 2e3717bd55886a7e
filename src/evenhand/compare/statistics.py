"""Means over seeds, paired differences and Pareto fronts."""

import math
from statistics import fmean
from typing import NamedTuple

lazy from scipy.special import stdtrit


class Summary(NamedTuple):
    mean: float | None
    std: float | None  # The sample standard deviation; one value has none.
    n: int

    @classmethod
    def of(cls, values: list[float]) -> Summary:
        if len(values) < 2:
            return cls(values[0] if values else None, None, len(values))
        mean = fmean(values)
        variance = sum((value - mean) ** 2 for value in values) / (len(values) - 1)
        return cls(mean, math.sqrt(variance), len(values))

    def text(self, seeds: int) -> str:
        if self.mean is None:
            return "null"
        spread = "" if self.std is None else f" ± {self.std:.4f}"
        return f"{self.mean:.4f}{spread}" + (f" (n={self.n})" if self.n < seeds else "")


class Difference(NamedTuple):
    """The mean difference over the seeds that both rows have, with Student's 95% interval."""

    mean: float
    low: float | None
    high: float | None
    n: int

    @classmethod
    def of(cls, values: dict[int, float], baseline: dict[int, float]) -> Difference | None:
        mean, std, n = Summary.of(
            [values[seed] - baseline[seed] for seed in values if seed in baseline]
        )
        if mean is None:
            return None
        if std is None:
            return cls(mean, None, None, n)
        margin = float(stdtrit(n - 1, 0.975)) * std / math.sqrt(n)
        return cls(mean, mean - margin, mean + margin, n)

    def __str__(self) -> str:
        interval = "(one seed)" if self.low is None else f"[{self.low:+.4f}, {self.high:+.4f}]"
        return f"{self.mean:+.4f} {interval}"


def pareto_front(points: list[tuple[float, float]]) -> list[int]:
    """The points that no other beats in both coordinates, where higher is better."""
    front: list[int] = []
    for index in sorted(range(len(points)), key=lambda index: points[index], reverse=True):
        if (
            not front
            or points[index][1] > points[front[-1]][1]
            or points[index] == points[front[-1]]
        ):
            front.append(index)
    return front
