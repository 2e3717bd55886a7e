"""The rates behind the gaps, and the experts' load."""

import numpy as np
from matplotlib.figure import Figure

from evenhand.graphs.rates import Rates

MOST_GROUPS = 15


def rates_by_group(mixed: Rates, by_group: Rates, names: list[str]) -> Figure:
    largest = by_group.counts.sum((1, 2)).argsort(descending=True)[:MOST_GROUPS].sort().values
    labels = ["within a group", "across groups", *(f"group {names[i][:20]}" for i in largest)]
    figure = Figure((6.5, 1.5 + 0.3 * len(labels)), layout="constrained")
    axes = figure.subplots()
    for rate, marker in (
        (Rates.false_positive_rate, "x"),
        (Rates.positive_rate, "o"),
        (Rates.true_positive_rate, "^"),
    ):
        values = [*rate(mixed)[:2].tolist(), *rate(by_group)[largest].tolist()]
        axes.plot(values, range(len(labels)), marker, label=rate.__name__.replace("_", " "))
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xlim=(0, 1), ylim=(len(labels) - 0.5, -0.5), xlabel="rate on the test pairs")
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def expert_load(loads: list[list[float]]) -> Figure:
    figure = Figure((5, 3), layout="constrained")
    axes = figure.subplots()
    experts, width = np.arange(len(loads[0])), 0.8 / len(loads)
    for layer, load in enumerate(loads):
        axes.bar(experts + layer * width, load, width, label=f"layer {layer}")
    axes.set_xticks(experts + 0.4 - width / 2, [str(expert) for expert in experts])
    axes.set(xlabel="expert", ylabel="share of the gate's weight")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure
