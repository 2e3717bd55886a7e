"""Neutral words along the bias direction, and how much of the defining sets it explains."""

from matplotlib.figure import Figure
from torch import Tensor

SHOWN_AT_EACH_END = 10


def leaning(words: list[str], before: Tensor, after: Tensor, towards: str) -> Figure:
    order = before.argsort().tolist()
    shown = list(dict.fromkeys(order[:SHOWN_AT_EACH_END] + order[-SHOWN_AT_EACH_END:]))
    figure, places = Figure((6, 5)), range(len(shown))
    axes = figure.subplots()
    figure.subplots_adjust(0.25, 0.11, 0.97, 0.97)
    axes.hlines(places, before[shown], after[shown], color="0.8")
    axes.plot(before[shown], places, "o", label="before")
    axes.plot(after[shown], places, "D", markersize=4, label="after")
    axes.set_yticks(places, [words[index] for index in shown], parse_math=False)
    axes.set_xlabel(
        f"cosine with the bias direction (positive is towards '{towards}')", parse_math=False
    )
    axes.legend(loc="lower right", frameon=False)
    return figure


def explained_variance(shares: Tensor) -> Figure:
    figure = Figure((4.5, 3))
    axes = figure.subplots()
    figure.subplots_adjust(0.16, 0.17, 0.97, 0.95)
    axes.bar([str(number) for number in range(1, len(shares[:10]) + 1)], shares[:10])
    axes.set(xlabel="principal direction of the defining sets", ylabel="share of the variance")
    return figure
