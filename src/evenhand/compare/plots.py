"""One metric against another on one data set, by default fairness against utility."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from evenhand.compare.metrics import Metric
from evenhand.compare.names import DataSet, Method
from evenhand.compare.point_labels import label_points
from evenhand.compare.rows import differing
from evenhand.compare.statistics import pareto_front

ChosenAxes = tuple[str | None, str | None]

FEW_POINTS, MOST_LABELS, MOST_IN_LEGEND = 16, 20, 24
MOST_SETTINGS, LEGEND_LETTERS = 3, 80
WIDTH, HEIGHT, LEGEND_LINE = 5.0, 3.6, 0.17  # Inches.
# Okabe and Ito's colours, less the yellow. With the markers, they tell methods apart in print too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "os^Dv"
STYLE = {
    **{"font.size": 9, "legend.fontsize": 8, "axes.spines.top": False, "axes.spines.right": False},
    **{"text.parse_math": False, "text.usetex": False},  # Names are the user's text.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}


class Point(NamedTuple):
    x: float
    y: float
    x_spread: float
    y_spread: float


def save_plot(data: DataSet, chosen: ChosenAxes, png: Path) -> bool:
    """Write the PNG and a PDF beside it, unless no row has both metrics."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        if figure := plot(data, chosen):
            figure.savefig(png, dpi=200)
            figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return figure is not None


def plot(data: DataSet, chosen: ChosenAxes) -> Figure | None:
    x, y = _metrics(data, chosen)
    points = _points(data, x, y)
    if not points:
        return None
    figure = Figure((WIDTH, HEIGHT))
    axes = figure.subplots()
    axes.set(title=data.name, xlabel=x.heading(), ylabel=y.heading())
    axes.margins(0.12)
    front = []
    if x.better and y.better and len(points) > 1:
        methods = list(points)
        merits = [(x.merit(point.x), y.merit(point.y)) for point in points.values()]
        front = [methods[index] for index in pareto_front(merits)]
    # In a crowd, only the front has bars.
    marked = front if len(points) > FEW_POINTS else list(dict.fromkeys([*front, *points]))
    handles = _draw_methods(axes, points, marked)
    colours = {name: handle.get_color() for name, handle in handles.items()}
    labels = [
        (points[method][:2], text, colours[method.name])
        for method, text in _labels(list(points), marked).items()
    ]
    handles = dict(list(handles.items())[:MOST_IN_LEGEND])
    if front:
        (handles["Pareto front"],) = axes.plot(
            *_xy(points, front), "o-", color="0.88", lw=4, ms=10, zorder=0
        )
    _add_legend(figure, handles)
    label_points(axes, _xy(points, points).T, labels)
    return figure


def sweeps(methods: list[Method]) -> list[list[Method]]:
    """Lines along the number with the most values, on each of which all else stays the same."""
    numbers = defaultdict(set)
    for key, value in (setting for method in methods for setting in method.settings):
        if math.isfinite(_number(value)):
            numbers[key].add(value)
    if not numbers:
        return []
    swept = max(numbers, key=lambda key: len(numbers[key]))
    found = defaultdict(list)
    for method in methods:
        settings = dict(method.settings)
        if (value := settings.pop(swept)) in numbers[swept]:
            found[tuple(settings.values())].append((_number(value), method))
    return [[method for _, method in sorted(line)] for line in found.values() if len(line) > 1]


def _metrics(data: DataSet, chosen: ChosenAxes) -> list[Metric]:
    """A chosen metric that these runs lack is another task's."""
    runs = [row.first for row in data.rows.values()]
    tradeoff = next((run.tradeoff for run in runs if run.tradeoff), {})
    names = [
        name if name and any(name in run.metrics for run in runs) else tradeoff.get(role, "")
        for name, role in zip(chosen, ("fairness", "utility"), strict=True)
    ]
    return [Metric.of(name, runs) for name in names]


def _points(data: DataSet, x: Metric, y: Metric) -> dict[Method, Point]:
    points = {}
    for method, row in data.rows.items():
        across, up = row.summary(x.name), row.summary(y.name)
        if across.mean is not None and up.mean is not None:
            spreads = (across.std or 0) * x.scale, (up.std or 0) * y.scale
            points[method] = Point(across.mean * x.scale, up.mean * y.scale, *spreads)
    return points


def _draw_methods(
    axes: Axes, points: dict[Method, Point], marked: list[Method]
) -> dict[str, Line2D]:
    handles = {}
    styles = zip(_by_name(points).items(), cycle(COLOURS), cycle(MARKERS))
    for (name, methods), colour, marker in styles:
        is_crowd = len(methods) > FEW_POINTS
        for line in sweeps(methods):
            axes.plot(*_xy(points, line), color=colour, lw=1, alpha=0.2 if is_crowd else 1)
        (handles[name],) = axes.plot(
            *_xy(points, methods), marker, color=colour, ms=3 if is_crowd else 5, zorder=3
        )
        if barred := [points[method] for method in marked if method.name == name]:
            x, y, x_spread, y_spread = np.array(barred).T
            axes.errorbar(x, y, y_spread, x_spread, "none", ecolor=colour, lw=0.6, alpha=0.4)
    return handles


def _labels(methods: list[Method], marked: list[Method]) -> dict[Method, str]:
    """One point of each method has its name, and a marked point has the settings that vary."""
    names, settings = {}, {}
    for name, family in _by_name(dict.fromkeys([*marked, *methods])).items():
        names[family[0]] = name
        varied = differing([dict(method.settings) for method in family])
        for method in (each for each in marked if each.name == name):
            own = [f"{key}={value}" for key, value in method.settings if value and key in varied]
            if 0 < len(own) <= MOST_SETTINGS:
                settings[method] = "\n".join(own)
    return {
        method: "\n".join(texts[method] for texts in (names, settings) if method in texts)
        for method in list(names | settings)[:MOST_LABELS]
    }


def _add_legend(figure: Figure, handles: dict[str, Line2D]) -> None:
    """The figure grows downwards to hold it, so that it hides no point."""
    count = max(1, LEGEND_LETTERS // (max(map(len, handles)) + 7))
    room = LEGEND_LINE * math.ceil(len(handles) / count) + 0.1
    height = HEIGHT + room
    figure.set_figheight(height)
    figure.subplots_adjust(0.14, (room + 0.45) / height, 0.97, 1 - 0.3 / height)
    figure.legend(handles.values(), list(handles), loc="lower center", ncols=count, frameon=False)


def _by_name(methods: Iterable[Method]) -> dict[str, list[Method]]:
    families = defaultdict(list)
    for method in methods:
        families[method.name].append(method)
    return families


def _xy(points: dict[Method, Point], methods: Iterable[Method]) -> np.ndarray:
    return np.array([points[method][:2] for method in methods]).T


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
