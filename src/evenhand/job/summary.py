"""What the console shows of a finished job."""

from pathlib import Path
from typing import Any

from evenhand.compare.runs import warnings_of
from evenhand.console import INTERVAL, print_metrics, say, say_folded
from evenhand.errors import listing
from evenhand.result import Result


def show(job: Result, folder: Path) -> None:
    names = list(job.headline)
    if job.objective_value() is not None:  # A model that is only scored has no validation set.
        names.append(job.objective["name"])
    names += [name + end for name in names for end in INTERVAL if name + end in job.metrics]
    hidden = job.metrics.keys() - names
    notes = {subject: note for subject, note in job.notes.items() if subject not in hidden}
    print_metrics({name: job.metrics[name] for name in names}, notes)
    say_folded([(name, _remarks(facts)) for name, facts in job.data.items()], "dim")
    show_warnings(job)
    if job.is_generated():
        say("The data is generated, with a planted bias.", "yellow")
    say(f"Results in {folder}")


def show_warnings(job: Result) -> None:
    for warning in warnings_of(job):
        say(warning, "yellow")


def _remarks(facts: dict[str, Any]) -> str:
    drops = facts.get("dropped", {})
    counts = [f"{count:,} dropped ({why})" for why, count in drops.items() if count]
    if labels := facts.get("dropped_by_label"):
        counts.append(f"by label: {listing(f'{n:,} of {label}' for label, n in labels.items())}")
    return "; ".join(counts + facts.get("remarks", []))
