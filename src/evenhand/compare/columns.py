"""The figures of one data set as a reader sees them: in percent, rounded, and the best marked."""

import math
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from evenhand.compare.metrics import Metric
from evenhand.compare.names import Method
from evenhand.compare.rows import Row
from evenhand.compare.statistics import Difference, Summary

ORIGINAL = Method("Original", ())
MINUS = "\N{MINUS SIGN}"
NOISE = 1e-7  # A smaller difference is only the rounding of single precision.


class Cell(NamedTuple):
    mean: str = "\N{EN DASH}"
    spread: str = ""
    difference: str = ""
    is_best: bool = False


class Column(NamedTuple):
    metric: Metric
    cells: dict[Method, Cell]

    def cell(self, method: Method) -> Cell:
        return self.cells.get(method, Cell())


def columns(rows: dict[Method, Row], names: list[str], seeds: int) -> list[Column]:
    """A `before/` metric that all rows share is no column, but the line ORIGINAL of its `after/`.

    A cell says how many seeds it has if they are fewer than `seeds`.
    """
    summaries = {
        name: {method: summary for method, row in rows.items() if (summary := row.summary(name)).n}
        for name in names
    }
    for before in (name for name in names if name.startswith("before/")):
        after, found = before.replace("before", "after", 1), list(summaries[before].values())
        if found and after in summaries and _are_alike(found):
            summaries[after][ORIGINAL] = max(found, key=lambda summary: summary.n)
            del summaries[before]
    runs = [row.first for row in rows.values()]
    return [
        _column(Metric.of(name, runs), found, rows, seeds)
        for name, found in summaries.items()
        if found
    ]


def in_parts(shown: list[Column], most: int) -> list[list[Column]]:
    """As few parts as will do, of about equal length."""
    count = math.ceil(len(shown) / most)
    return [shown[len(shown) * i // count : len(shown) * (i + 1) // count] for i in range(count)]


def lines(shown: list[Column], methods: Iterable[Method]) -> list[Method]:
    """The methods, below the line ORIGINAL if a column has it."""
    has_original = any(ORIGINAL in column.cells for column in shown)
    return [ORIGINAL, *methods] if has_original else list(methods)


def decimals(summaries: list[Summary], is_rate: bool) -> int:
    """As many as give the typical spread two digits, or one if it starts with 5 or more."""
    if spreads := [each.std for each in summaries if each.std and each.std > NOISE]:
        fitting = -math.floor(math.log10(median(spreads) / 5))
    else:
        fitting = 3 if all(abs(each.mean or 0) < 1 for each in summaries) or is_rate else 2
    shift = 2 if is_rate else 0  # A rate is shown in percent.
    return max(0, min(fitting, 4) - shift)


def _are_alike(summaries: list[Summary]) -> bool:
    means = [summary.mean or 0 for summary in summaries]
    return max(means) - min(means) < NOISE


def _column(
    metric: Metric, summaries: dict[Method, Summary], rows: dict[Method, Row], seeds: int
) -> Column:
    digits = decimals(list(summaries.values()), metric.is_rate)

    def text(value: float, sign: str = "") -> str:
        return f"{value * metric.scale:{sign}z.{digits}f}".replace("-", MINUS)

    def change(difference: Difference | None) -> str:
        if difference is None:
            return ""
        margin = "" if difference.high is None else f" ±{text(difference.high - difference.mean)}"
        return f"({text(difference.mean, '+')}{margin})"

    # Means that look the same are equally good.
    merits = {
        method: metric.merit(round((summary.mean or 0) * metric.scale, digits))
        for method, summary in summaries.items()
        if method in rows
    }
    best = max(merits.values()) if metric.better and len(set(merits.values())) > 1 else math.nan
    cells = {}
    for method, (mean, std, n) in summaries.items():
        spread = ["" if std is None else f"±{text(std)}", f"(n={n})" * (n < seeds)]
        cells[method] = Cell(
            text(mean or 0),
            " ".join(filter(None, spread)),
            change(rows[method].difference(metric.name)) if method in rows else "",
            merits.get(method) == best,
        )
    return Column(metric, cells)
