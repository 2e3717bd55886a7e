"""From result.json files to tables, plots and a report. Nothing here imports torch."""

from collections.abc import Sequence
from pathlib import Path

from evenhand.compare.runs import find_runs
from evenhand.compare.table import Comparison, comparisons
from evenhand.console import print_table, say


def compare_folders(
    folders: Sequence[Path],
    output: Path | None = None,
    baseline: str | None = None,
    metrics: list[str] | None = None,
) -> list[Comparison]:
    """Print a table for each task, and write them in every format if `output` names a folder."""
    finished, problems = find_runs(folders)
    tables = comparisons(finished, metrics, baseline)
    for table in tables:
        print_table(table.header(), table.cells(), table.caption(), 1 + len(table.rows[0].labels))
    if problems:
        print_table(["status", "job", "cause"], problems, "Jobs without a result")
    if output:
        from evenhand.compare.formats import write_all

        write_all(tables, problems, output)
        say(f"Tables and report: {output / 'report.html'}")
    return tables
