"""What the user sees: results on standard output, messages and progress on standard error."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text
from tqdm import tqdm

from evenhand.errors import listing

Column = list[str]
WIDTH, GAP = 100, "  "
INTERVAL = ("_low", "_high")
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")

# No markup: names and messages hold the user's text.
_messages = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    _messages.print(printable(message), style=style)


def say_folded(notes: Iterable[tuple[str, str]], style: str | None = None) -> None:
    for line in folded(notes):
        say(line, style)


def folded(notes: Iterable[tuple[str, str]]) -> list[str]:
    """One line for each distinct note, with the names of all that it applies to."""
    names = defaultdict(list)
    for name, note in dict.fromkeys(notes):
        if note:
            names[note].append(name)
    return [f"{listing(subjects, 4)}: {note}" for note, subjects in names.items()]


def printable(text: str) -> str:
    """A file's control characters would steer the terminal, so spell them out."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def progress_bar(description: str, total: int | None, unit: str = "step") -> tqdm:
    """A bar that shows only on a terminal, and only once the work has lasted a second."""
    return tqdm(desc=description, total=total, unit=unit, delay=1, leave=False, disable=None)


def track[T](batches: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with progress_bar(description, total, "batch") as bar:
        for batch in batches:
            yield batch
            bar.update()


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], title: str = "", labels: int | None = None
) -> None:
    """A table that is too wide comes in parts, each of which repeats the first `labels` columns.

    Without `labels`, each of its rows becomes a list.
    """
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    if title:
        console.print(printable(title), style="bold")
    columns = [list(map(printable, column)) for column in zip(header, *rows, strict=True)]
    if labels or _width(columns) <= console.width:
        for part in _parts(columns, labels or 0, console.width):
            head, *body = _lines(part, console)
            rule = ("-" if console.options.ascii_only else "─") * min(_width(part), console.width)
            console.out(f"\n{head}", style="bold")
            console.out("\n".join([rule, *body]))
    else:
        names, *records = map(list, zip(*columns, strict=True))
        for record in records:
            console.out("\n".join(["", *_lines([names, record], console)]))
    console.line()


def _parts(columns: list[Column], labels: int, width: int) -> list[list[Column]]:
    repeated, rest = columns[:labels], columns[labels:]
    if _width(columns) > width and _width(repeated) > width / 2:
        # These labels would leave no room, so they come once, and numbers stand for them.
        repeated, rest = [["row", *map(str, range(1, len(columns[0])))]], columns
    parts = [repeated + rest[:1]]
    for column in rest[1:]:
        if _width([*parts[-1], column]) > width:
            parts.append(list(repeated))
        parts[-1].append(column)
    return parts


def _width(columns: list[Column]) -> int:
    return sum(max(map(cell_len, column)) + len(GAP) for column in columns) - len(GAP)


def _lines(columns: list[Column], console: Console) -> Iterator[str]:
    """Each row, with the widest cells wrapped. Rich's own tables take seconds for a large sweep."""
    widths = [_width([column]) for column in columns]
    while sum(widths) + len(GAP) * (len(widths) - 1) > console.width and max(widths) > 2:
        widths[widths.index(max(widths))] -= 1
    for cells in zip(*columns, strict=True):
        wrapped = [
            [cell] if cell_len(cell) <= width else map(str, Text(cell).wrap(console, width))
            for cell, width in zip(cells, widths, strict=True)
        ]
        lines = zip_longest(*wrapped, fillvalue="")
        yield "\n".join(
            GAP.join(map(set_cell_size, line, widths, strict=True)).rstrip() for line in lines
        )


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
