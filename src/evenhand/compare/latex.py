"""A task's table for a paper: a line for each method, and the data sets side by side."""

import re
import textwrap
from collections import Counter
from typing import NamedTuple

from evenhand.compare.columns import ORIGINAL, Cell, Column, columns, in_parts, lines
from evenhand.compare.latex_text import escape
from evenhand.compare.metrics import Metric
from evenhand.compare.names import DataSet, Method
from evenhand.compare.paper import Paper
from evenhand.compare.rows import Row

MOST_LINES = 40  # Of a page. A row takes two if it has a difference from the baseline.
MOST_COLUMNS, HEADING_WIDTH = 12, 12


class Panel(NamedTuple):
    """The columns of one data set."""

    data: DataSet
    columns: list[Column]
    remark: str


def latex(paper: Paper) -> str:
    most = MOST_LINES // 2 if paper.table.has_baseline else MOST_LINES
    tables: list[list[Panel]] = []
    for panel in (panel for data in paper.data_sets for panel in _panels(paper, data, most)):
        if tables and _fits_beside(tables[-1], panel, most):
            tables[-1].append(panel)
        else:
            tables.append([panel])
    # LaTeX stops if more than a few dozen floats are waiting for a page.
    floats = [
        _float(paper, panels, number) + "\\clearpage\n" * (number % 10 == 0)
        for number, panels in enumerate(tables, 1)
    ]
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx}", *floats])


def _panels(paper: Paper, data: DataSet, most: int) -> list[Panel]:
    rows, names, remark = data.rows, paper.table.chosen or paper.table.metrics, ""
    if len(rows) > most:
        rows, names = _best(rows, most), paper.table.metrics
        remark = (
            f"Of {len(data.rows):,} settings on {data.name}, these {most} are each method's best "
            f"by {' or '.join(dict.fromkeys(row.objective() for row in rows.values()))}."
        )
    parts = in_parts(columns(rows, names, paper.seeds), MOST_COLUMNS)
    return [Panel(DataSet(data.name, rows), part, remark) for part in parts]


def _best(rows: dict[Method, Row], count: int) -> dict[Method, Row]:
    """The baseline, then each method's best by its objective, then each one's second, and so on."""
    places, taken = {}, Counter[tuple[str, str]]()
    for method, row in sorted(rows.items(), key=lambda pair: -pair[1].merit()):
        taken[method.name, row.objective()] += 1
        places[method] = 0 if row.baseline is row else taken[method.name, row.objective()]
    kept = sorted(places, key=places.__getitem__)[:count]
    return {method: row for method, row in rows.items() if method in kept}


def _fits_beside(panels: list[Panel], new: Panel, most: int) -> bool:
    methods = _methods(panels)
    return (
        sum(len(panel.columns) for panel in (*panels, new)) <= MOST_COLUMNS
        and any(method in new.data.rows for method in methods)
        and len({*methods, *new.data.rows}) <= most
    )


def _methods(panels: list[Panel]) -> list[Method]:
    """In the order of their rows, with each method's settings together."""
    methods = dict.fromkeys(method for panel in panels for method in panel.data.rows)
    names = [method.name for method in methods]
    return sorted(methods, key=lambda method: names.index(method.name))


def _float(paper: Paper, panels: list[Panel], number: int) -> str:
    caption = [paper.caption([panel.data for panel in panels]), *(each.remark for each in panels)]
    label = re.sub(r"[^a-zA-Z0-9]", "-", paper.table.task) + f"-{number}" * (number > 1)
    return "\n".join([
        r"\begin{table*}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape(' '.join(filter(None, caption)))}}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        *_tabular(panels),
        "\\end{table*}\n",
    ])  # fmt: skip


def _tabular(panels: list[Panel]) -> list[str]:
    methods = _methods(panels)
    keys = list(dict.fromkeys(key for each in methods for key, value in each.settings if value))
    shown = [column for panel in panels for column in panel.columns]
    blank = [""] * (1 + len(keys))
    names, rules, end = [], [], len(blank)
    for panel in panels:
        start, end = end + 1, end + len(panel.columns)
        names.append(rf"\multicolumn{{{len(panel.columns)}}}{{c}}{{{escape(panel.data.name)}}}")
        rules.append(rf"\cmidrule(lr){{{start}-{end}}}")
    body = []
    for method in lines(shown, methods):
        cells, settings = [column.cell(method) for column in shown], dict(method.settings)
        labels = [method.name, *(settings.get(key, "") for key in keys)]
        body.append(_line([*map(escape, labels), *map(_figure, cells)]))
        if any(cell.difference for cell in cells):
            body.append(_line([*blank, *(_small(cell.difference) for cell in cells)]) + "[2pt]")
        if method is ORIGINAL:
            body.append(r"\midrule")
    return [
        rf"\begin{{tabular}}{{{'l' * len(blank)}{'r' * len(shown)}}}",
        r"\toprule",
        _line([*blank, *names]),
        " ".join(rules),
        _line(["Method", *map(escape, keys), *(_heading(column.metric) for column in shown)]),
        *[r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"],
    ]


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _heading(metric: Metric) -> str:
    words = textwrap.wrap(metric.title, HEADING_WIDTH, break_long_words=False)
    stacked = "".join(rf"{escape(line)}\\" for line in [*words, metric.marks()])
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{stacked}\end{{tabular}}"


def _figure(cell: Cell) -> str:
    mean = rf"\textbf{{{escape(cell.mean)}}}" if cell.is_best else escape(cell.mean)
    return mean + (rf"\,{_small(cell.spread)}" if cell.spread else "")


def _small(text: str) -> str:
    return rf"{{\scriptsize {escape(text)}}}" if text else ""
