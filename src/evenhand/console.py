"""What the user sees: results on standard output, messages and progress on standard error."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from tqdm import tqdm

from evenhand.errors import listing

T = TypeVar("T")
INTERVAL = ("_low", "_high")
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

# No markup: names and messages hold the user's text.
_messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    _messages.print(printable(message), style=style)


def say_folded(notes: Iterable[tuple[str, str]], style: str | None = None) -> None:
    """One line for each distinct note, with the names of all that it applies to."""
    names = defaultdict(list)
    for name, note in notes:
        if note:
            names[note].append(name)
    for note, subjects in names.items():
        say(f"{listing(subjects, 4)}: {note}", style)


def printable(text: str) -> str:
    """A file's control characters would steer the terminal, so spell them out."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def progress_bar(description: str, total: int | None, unit: str = "step") -> tqdm:
    """A bar that shows only on a terminal, and only once the work has lasted a second."""
    return tqdm(desc=description, total=total, unit=unit, delay=1, leave=False, disable=None)


def track(batches: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with progress_bar(description, total, "batch") as bar:
        for batch in batches:
            yield batch
            bar.update()


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], title: str = "", labels: int | None = None
) -> None:
    """A table that is too wide comes in parts, each of which repeats the first `labels` columns."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # A log file has no right edge.
    if title:
        console.print(printable(title), style="bold", soft_wrap=True)
    lines = [list(map(printable, line)) for line in [header, *rows]]
    widths = [max(map(len, column)) + 3 for column in zip(*lines, strict=True)]
    repeated = list(range(labels or len(header)))
    parts = [list(repeated)]
    for column in range(len(repeated), len(header)):
        if parts[-1] != repeated and sum(widths[c] for c in [*parts[-1], column]) > console.width:
            parts.append(list(repeated))
        parts[-1].append(column)
    for part in parts:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for column in part:
            table.add_column(lines[0][column], overflow="fold")
        for line in lines[1:]:
            table.add_row(*(line[column] for column in part))
        console.print(table)


def print_metrics(metrics: Mapping[str, float | None], notes: Mapping[str, str]) -> None:
    """`NAME_low` and `NAME_high` are shown beside `NAME`, as its interval."""
    texts = {name: "null" if value is None else f"{value:.4f}" for name, value in metrics.items()}
    intervals = {
        name: " to ".join([texts.pop(name + end) for end in INTERVAL])
        for name in metrics
        if all(name + end in metrics for end in INTERVAL)
    }
    header = ["metric", "value", "95% interval"][: 3 if intervals else 2]
    rows = ([name, text, intervals.get(name, "")][: len(header)] for name, text in texts.items())
    if metrics:
        print_table(header, rows)
    say_folded(notes.items(), "dim")
