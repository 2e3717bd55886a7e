"""From result.json files to tables, plots and a report. Nothing here imports torch.

- runs, rows, statistics, table: find the runs, group their seeds into rows, and summarise those
- names, metrics, columns, paper: the same table in a reader's terms
- latex, latex_text, plots, point_labels, report: each way to show it
- outputs, formats: the names of the files, and writing them all
"""

from collections.abc import Sequence
from pathlib import Path

from evenhand.compare.outputs import REPORT, file_names
from evenhand.compare.runs import find_runs
from evenhand.compare.table import Comparison, comparisons, require_metrics
from evenhand.console import print_table, say
from evenhand.files.outputs import OutputFolder
lazy from evenhand.compare.formats import write_all


def compare_folders(
    folders: Sequence[Path],
    output: Path | None = None,
    baseline: str | None = None,
    metrics: list[str] | None = None,
    x: str | None = None,
    y: str | None = None,
) -> list[Comparison]:
    """Print a table for each task, and write them in every format if `output` names a folder.

    `x` and `y` are the metrics on the figures' axes, by default each task's fairness and utility.
    """
    finished, problems = find_runs(folders)
    require_metrics([*(metrics or []), *filter(None, (x, y))], finished)
    tables = comparisons(finished, metrics, baseline)
    outputs = OutputFolder(output, "compare") if output else None
    if outputs:
        outputs.require_free(file_names(table.task for table in tables))
    for table in tables:
        print_table(table.header(), table.cells(), table.caption(), 1 + len(table.rows[0].labels))
    if problems:
        print_table(["status", "job", "cause"], problems, "Jobs without a result")
    if outputs:
        with outputs.staging() as staged:
            write_all(tables, problems, (x, y), staged, outputs.path)
        say(f"Tables and report: {outputs.path / REPORT}")
    return tables
