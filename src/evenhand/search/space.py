"""From a sweep's overrides to what is searched, what is averaged over, and what is fixed."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

from hydra.core.override_parser.types import IntervalSweep, Override
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from evenhand.errors import InputError

# The best seed or the easiest data set is no finding, so each trial runs on all of them.
AVERAGED = ("seed", "data")
Point = dict[str, Any]  # A value of each dimension's distribution.


@dataclass
class Interval:
    low: float
    high: float
    is_log: bool

    def distribution(self) -> BaseDistribution:
        if isinstance(self.low, int) and isinstance(self.high, int):
            return IntDistribution(self.low, self.high, log=self.is_log)
        return FloatDistribution(self.low, self.high, log=self.is_log)

    def first(self) -> float:
        return self.low

    def text(self, value: float) -> str:
        """With three digits that matter, so that it can be read and typed."""
        scale = min(self.high - self.low, value if self.is_log else math.inf)
        rounded = round(value, 2 - math.floor(math.log10(scale)))
        return str(min(max(rounded, self.low), self.high))


@dataclass
class Options:
    """Each is known by its place. Numbers are in order, so that neighbours inform each other."""

    texts: list[str]
    is_ordered: bool

    @classmethod
    def of(cls, override: Override) -> Options:
        texts = list(dict.fromkeys(override.sweep_string_iterator()))
        if all(type(value) in (int, float) for value in override.sweep_iterator()):
            return cls(sorted(texts, key=float), is_ordered=True)
        return cls(texts, is_ordered=False)

    def distribution(self) -> BaseDistribution:
        if self.is_ordered:
            return IntDistribution(0, len(self.texts) - 1)
        return CategoricalDistribution(range(len(self.texts)))

    def first(self) -> int:
        return 0

    def text(self, value: int) -> str:
        return self.texts[value]


class Space:
    def __init__(self, overrides: list[Override]) -> None:
        self.searched: dict[str, Interval | Options] = {}
        self.averaged: dict[str, list[str]] = {}
        self.fixed: list[str] = []
        for key, override in {each.get_key_element(): each for each in overrides}.items():
            if not override.is_sweep_override():
                self.fixed.append(str(override.input_line))
            elif key in AVERAGED and override.is_discrete_sweep():
                self.averaged[key] = Options.of(override).texts
            else:
                self.searched[key] = _dimension(override)
        if not self.searched:
            raise InputError(
                "there is nothing to search; add a range, as in 'model.lr=interval(0.001,0.01)', "
                "or options, as in model=gcn,gfame_pp"
            )

    def distributions(self) -> dict[str, BaseDistribution]:
        return {key: dimension.distribution() for key, dimension in self.searched.items()}

    def overrides(self, point: Point) -> list[str]:
        return [f"{key}={dimension.text(point[key])}" for key, dimension in self.searched.items()]

    def first_job(self) -> list[str]:
        """Any one job, to learn the task from."""
        return self.jobs({key: each.first() for key, each in self.searched.items()})[0]

    def jobs(self, point: Point) -> list[list[str]]:
        """The command line of each job of a trial."""
        repeats = [[f"{key}={text}" for text in texts] for key, texts in self.averaged.items()]
        return [[*self.fixed, *self.overrides(point), *words] for words in product(*repeats)]


def _dimension(override: Override) -> Interval | Options:
    if override.key_or_group in AVERAGED:
        raise InputError(f"{override.input_line}: list the values that a trial is averaged over")
    sweep = override.value()
    if not isinstance(sweep, IntervalSweep):
        return Options.of(override)
    assert sweep.start is not None and sweep.end is not None
    interval = Interval(sweep.start, sweep.end, is_log="log" in sweep.tags)
    if interval.low >= interval.high or (interval.is_log and interval.low <= 0):
        raise InputError(f"{override.input_line}: the ends must rise, and be over 0 on a log scale")
    return interval
