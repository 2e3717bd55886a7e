"""A comparison in every format. In each, the user's text stays text."""

import re
from pathlib import Path

import polars as pl

from evenhand.compare.latex import latex
from evenhand.compare.outputs import FIGURES, REPORT, file_name
from evenhand.compare.paper import Paper
from evenhand.compare.plots import ChosenAxes, save_plot
from evenhand.compare.report import report
from evenhand.compare.runs import Problem
from evenhand.compare.table import Comparison
from evenhand.console import say
from evenhand.files.table_writing import write_table

MOST_PLOTS = 12


def write_all(
    tables: list[Comparison], problems: list[Problem], axes: ChosenAxes, folder: Path, home: Path
) -> None:
    """The files are written to `folder`, and will be read in `home`."""
    (folder / FIGURES).mkdir()
    sections = []
    for table in tables:
        paper = Paper.of(table)
        records = pl.DataFrame(table.records(), infer_schema_length=None)
        write_table(records, folder / file_name(table.task, ".csv"))
        for suffix, text in ((".md", markdown(table)), (".tex", latex(paper))):
            (folder / file_name(table.task, suffix)).write_text(text, encoding="utf-8")
        sections.append((paper, _save_plots(paper, axes, folder / FIGURES)))
    page = report(sections, problems, home)
    (folder / REPORT).write_text(page, encoding="utf-8", errors="backslashreplace")


def markdown(table: Comparison) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&~$]|\b_|_\b)", r"\\\1", " ".join(text.split()))

    header = table.header()
    rows = [header, ["---"] * len(header), *table.cells()]
    lines = ["| " + " | ".join(map(escape, row)) + " |" for row in rows]
    return "\n".join([escape(table.caption()), "", *lines, ""])


def _save_plots(paper: Paper, axes: ChosenAxes, folder: Path) -> dict[str, Path]:
    """The PNG of each data set that has one."""
    task, plots = paper.table.task, {}
    for number, data in enumerate(paper.data_sets[:MOST_PLOTS], 1):
        # Plain ASCII, for LaTeX's sake.
        stem = "_".join(re.findall("[a-z0-9]+", f"{task} {data.name}".lower()))[:100]
        png = folder / f"{stem}.png"
        png = png.with_stem(f"{stem}-{number}") if png.exists() else png
        if save_plot(data, axes, png):
            plots[data.name] = png
        elif any(axes):
            say(f"{data.name} has no figure, since no row has a value for both axes.")
    if len(paper.data_sets) > MOST_PLOTS:
        say(f"{task}: only the first {MOST_PLOTS} data sets have a figure.")
    return plots
