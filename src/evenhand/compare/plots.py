"""Fairness against utility, with the Pareto front."""

import io

import numpy as np
from matplotlib.figure import Figure

from evenhand.compare.rows import Row
from evenhand.compare.statistics import pareto_front

MOST_LABELS = 20


def tradeoff_svg(rows: list[Row], numbers: list[int]) -> bytes | None:
    """Points carry their row's number in the table, which keeps long names off the picture."""
    names = next((row.first.tradeoff for row in rows if row.first.tradeoff), None)
    if not names:
        return None
    summaries = [(row.summary(names["fairness"]), row.summary(names["utility"])) for row in rows]
    kept = [index for index, (x, y) in enumerate(summaries) if x.n and y.n]
    if not kept:
        return None
    x, y, x_spread, y_spread = np.array(
        [(x.mean, y.mean, x.std or 0, y.std or 0) for x, y in (summaries[index] for index in kept)]
    ).T
    is_rising = names["direction"] == "max"
    front = pareto_front(list(zip(x if is_rising else -x, y, strict=True)))
    figure = Figure((6, 4))
    axes = figure.subplots()
    figure.subplots_adjust(0.13, 0.13, 0.98, 0.97)
    axes.errorbar(x, y, y_spread, x_spread, "o", color="0.55", elinewidth=0.6)
    axes.plot(x[front], y[front], "o-", color="tab:red", label="Pareto front", zorder=3)
    for point in range(len(kept)) if len(kept) <= MOST_LABELS else front[:MOST_LABELS]:
        axes.annotate(
            str(numbers[kept[point]]), (x[point], y[point]), (5, 5), textcoords="offset points"
        )
    axes.set_xlabel(
        f"{names['fairness']} ({'higher' if is_rising else 'lower'} is fairer)", parse_math=False
    )
    axes.set_ylabel(names["utility"], parse_math=False)
    axes.margins(0.1)
    axes.legend(frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()
