"""The names of the files that a comparison is written to."""

import re
from collections.abc import Iterable

REPORT = "report.html"
# The folder is replaced as a whole, so no figure of an earlier comparison stays.
FIGURES = "report_figures"


def file_name(task: str, suffix: str) -> str:
    return re.sub(r"\W", "_", task) + suffix


def file_names(tasks: Iterable[str]) -> list[str]:
    suffixes = (".csv", ".md", ".tex")
    return [REPORT, FIGURES, *(file_name(task, suffix) for task in tasks for suffix in suffixes)]
