"""From result.json files to tables, plots and a report. Nothing here imports torch."""

from collections.abc import Sequence
from pathlib import Path

from evenhand.compare.outputs import REPORT, file_names
from evenhand.compare.runs import find_runs
from evenhand.compare.table import Comparison, comparisons
from evenhand.console import print_table, say
from evenhand.files.outputs import OutputFolder


def compare_folders(
    folders: Sequence[Path],
    output: Path | None = None,
    baseline: str | None = None,
    metrics: list[str] | None = None,
) -> list[Comparison]:
    """Print a table for each task, and write them in every format if `output` names a folder."""
    finished, problems = find_runs(folders)
    tables = comparisons(finished, metrics, baseline)
    outputs = OutputFolder(output, "compare") if output else None
    if outputs:
        outputs.require_free(file_names(table.task for table in tables))
    for table in tables:
        print_table(table.header(), table.cells(), table.caption(), 1 + len(table.rows[0].labels))
    if problems:
        print_table(["status", "job", "cause"], problems, "Jobs without a result")
    if outputs:
        from evenhand.compare.formats import write_all

        with outputs.staging() as staged:
            write_all(tables, problems, staged)
        say(f"Tables and report: {outputs.path / REPORT}")
    return tables
