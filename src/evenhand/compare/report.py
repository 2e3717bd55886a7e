"""One HTML page: each data set's table and figure, and each run's figures, notes and warnings."""

import base64
import os
from pathlib import Path
from urllib.parse import quote

from jinja2 import Template

from evenhand.compare.columns import Column, columns, in_parts, lines
from evenhand.compare.names import DataSet, settings_text
from evenhand.compare.paper import Paper
from evenhand.compare.rows import Row
from evenhand.compare.runs import Problem, warnings_of
from evenhand.console import folded

MOST_COLUMNS = 10  # They fit a window of 1,280 pixels.
MOST_EMBEDDED = 3_000_000  # Bytes of the runs' own figures. The page links to the rest.


def report(
    sections: list[tuple[Paper, dict[str, Path]]], problems: list[Problem], home: Path
) -> str:
    """A section is a task, with the PNG of each of its data sets. `home` is the page's folder."""
    rows = [row for paper, _ in sections for row in paper.table.rows]
    figures = {folder: _figures(folder) for row in rows for folder in row.folders.values()}
    source = Path(__file__).with_name("report.html").read_text("utf-8")
    return Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        sections=sections,
        problems=problems,
        figures=figures,
        embedded=_embedded(rows, figures),
        tables=_tables,
        link=lambda file: quote(os.fsencode(os.path.relpath(file.resolve(), home.resolve()))),
        lines=lines,
        settings_text=settings_text,
        picture=_picture,
        notes=lambda run: folded(run.notes.items()),
        warnings=warnings_of,
        shared_warnings=_shared_warnings,
    )


def _tables(paper: Paper, data: DataSet) -> list[list[Column]]:
    return in_parts(columns(data.rows, paper.table.metrics, paper.seeds), MOST_COLUMNS)


def _figures(folder: Path) -> list[Path]:
    """No links, which could put any file into a page that is passed on."""
    files = sorted((folder / "figures").glob("*.png"))
    return [file for file in files if file.is_file() and not file.is_symlink()]


def _embedded(rows: list[Row], figures: dict[Path, list[Path]]) -> set[Path]:
    """The figures that fit: those of the best rows first, and one seed of each row before two."""
    order = sorted(
        (place, not row.is_best, -row.merit(), row.folders[seed])
        for row in rows
        for place, seed in enumerate(sorted(row.folders))
    )
    chosen, size = set(), 0
    for file in (file for *_, folder in order for file in figures[folder]):
        if (size := size + file.stat().st_size) > MOST_EMBEDDED:
            break
        chosen.add(file)
    return chosen


def _picture(png: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"


def _shared_warnings(data: DataSet) -> list[str]:
    return folded(
        (method.name, text)
        for method, row in data.rows.items()
        for run in row.seeds.values()
        for text in warnings_of(run)
    )
