"""A comparison as CSV, Markdown, LaTeX and one HTML page. In each, the user's text stays text."""

import base64
import re
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Template

from evenhand.compare.outputs import REPORT, file_name
from evenhand.compare.plots import tradeoff_svg
from evenhand.compare.runs import Problem
from evenhand.compare.table import Comparison
from evenhand.files.table_writing import write_table

MOST_PLOTS = 12
LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "},
    **{"±": r"$\pm$", "Δ": r"$\Delta$", "*": "{*}", "[": "{[}", "]": "{]}"},
}


def write_all(tables: list[Comparison], problems: list[Problem], folder: Path) -> None:
    (folder / REPORT).write_text(html(tables, problems), encoding="utf-8")
    for table in tables:
        records = pl.DataFrame(table.records(), infer_schema_length=None)
        write_table(records, folder / file_name(table.task, ".csv"))
        for suffix, text in ((".md", markdown(table)), (".tex", latex(table))):
            (folder / file_name(table.task, suffix)).write_text(text, encoding="utf-8")


def markdown(table: Comparison) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&~$]|\b_|_\b)", r"\\\1", " ".join(text.split()))

    header = table.header()
    rows = [header, ["---"] * len(header), *table.cells()]
    lines = ["| " + " | ".join(map(escape, row)) + " |" for row in rows]
    return "\n".join([escape(table.caption()), "", *lines, ""])


def latex(table: Comparison) -> str:
    escapes = str.maketrans(LATEX)
    header, *rows = (
        " & ".join(cell.translate(escapes) for cell in row) + r" \\"
        for row in [table.header(), *table.cells()]
    )
    return "\n".join([
        r"\begin{table}",
        rf"\caption{{{table.caption().translate(escapes)}}}",
        rf"\begin{{tabular}}{{{'l' * len(table.header())}}}",
        *[r"\hline", header, r"\hline", *rows, r"\hline"],
        r"\end{tabular}",
        "\\end{table}\n",
    ])  # fmt: skip


def html(tables: list[Comparison], problems: list[Problem]) -> str:
    template = Template(Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True)
    return template.render(sections=[(table, _plots(table)) for table in tables], problems=problems)


def _plots(table: Comparison) -> list[dict[str, Any]]:
    numbers = {id(row): number for number, row in enumerate(table.rows, 1)}
    return [
        {"data": rows[0].labels["data"], "svg": base64.b64encode(svg).decode()}
        for rows in table.by_data()[:MOST_PLOTS]
        if (svg := tradeoff_svg(rows, [numbers[id(row)] for row in rows]))
    ]
