"""The `evenhand` command. Each subcommand imports only what it needs, so most never load torch."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from evenhand.console import print_metrics, say
from evenhand.errors import InputError, JobFailed, describe
from evenhand.exports import load
from evenhand.stopping import Stopped, raising_on_signals
from evenhand.usage import usage


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with raising_on_signals():
            dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except JobFailed:
        sys.exit(1)
    except (InputError, OSError) as error:
        say(f"error: {describe(error)}", "red")
        sys.exit(1)
    except Stopped as stop:
        say(f"Stopped by {stop.signal.name}. A job resumes if it is launched in its folder again.")
        sys.exit(128 + stop.signal)


def dispatch(arguments: list[str]) -> None:
    with_own_help = {"compare": compare, "predict": predict}
    if arguments and arguments[0] in with_own_help:
        with_own_help[arguments[0]](arguments[1:])
    elif {"-h", "--help"} & set(arguments):
        print(usage())
    elif arguments[:1] == ["fetch"]:
        fetch(arguments[1:])
    elif arguments[:1] in (["evaluate"], ["repeat"]):
        run(arguments[1:], command=arguments[0])
    else:
        run(arguments)


def run(arguments: list[str], command: str = "") -> None:
    from evenhand.job.launch import run_jobs

    run_jobs(arguments, command)


def fetch(arguments: list[str]) -> None:
    from evenhand.job.launch import fetch_inputs

    fetch_inputs(arguments)


def compare(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("evenhand compare", description="Compare runs and sweeps.")
    add = parser.add_argument
    add(
        "folders", nargs="+", type=user_path, metavar="DIR", help="runs, sweeps, or folders of them"
    )
    add("--baseline", help="the row to subtract, as in model=gcn or 'model=cffv fusion=sum'")
    add("--metrics", help="names separated by commas, in place of the headline metrics")
    add("--output", type=user_path, help="a folder for the CSV, Markdown, LaTeX and HTML files")
    options = parser.parse_intermixed_args(arguments)
    from evenhand.compare import compare_folders

    metrics = options.metrics.split(",") if options.metrics else None
    compare_folders(options.folders, options.output, options.baseline, metrics)


def predict(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("evenhand predict", description="Apply a finished run.")
    add = parser.add_argument
    add("run", type=user_path, help="the folder of one finished job")
    add("input", type=user_path, help="word vectors, pairs of nodes, or claims with their evidence")
    add("--output", type=user_path, help="by default, a new file in the current folder")
    options = parser.parse_args(arguments)
    predictor = load(options.run)
    output = options.output or Path(predictor.output_name(options.input))
    scores = predictor.predict_file(options.input, output)
    print_metrics(scores.metrics, scores.notes)
    say(f"Wrote {output}")


def user_path(text: str) -> Path:
    """A shell leaves the ~ in `--output=~/file` as it is."""
    return Path(text).expanduser()
