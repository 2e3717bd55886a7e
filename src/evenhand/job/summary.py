"""What the console shows of a finished job."""

from pathlib import Path
from typing import Any

from evenhand.console import INTERVAL, print_metrics, say, say_folded
from evenhand.errors import listing
from evenhand.result import Result


def show(job: Result, folder: Path) -> None:
    names = [*job.headline, job.objective["name"]]
    names += [name + end for name in names for end in INTERVAL if name + end in job.metrics]
    print_metrics({name: job.metrics[name] for name in names}, job.notes)
    say_folded([(name, _remarks(facts)) for name, facts in job.data.items()], "dim")
    show_warnings(job)
    if job.is_generated():
        say("The data is generated, with a planted bias.", "yellow")
    say(f"Results in {folder}")


def show_warnings(job: Result) -> None:
    """What puts the figures in doubt."""
    of_data = [(name, text) for name in job.data for text in job.data[name].get("warnings", [])]
    say_folded([*of_data, *(("model", text) for text in job.warnings)], "yellow")


def _remarks(facts: dict[str, Any]) -> str:
    drops = facts.get("dropped", {})
    counts = [f"{count:,} dropped ({why})" for why, count in drops.items() if count]
    if labels := facts.get("dropped_by_label"):
        counts.append(f"by label: {listing(f'{n:,} of {label}' for label, n in labels.items())}")
    return "; ".join(counts + facts.get("remarks", []))
