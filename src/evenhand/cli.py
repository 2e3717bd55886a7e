"""The `evenhand` command. Each subcommand imports only what it needs, so most never load torch."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evenhand.console import print_metrics, say, say_folded
from evenhand.errors import InputError, JobFailed, describe
from evenhand.exports import load
from evenhand.stopping import Stopped, raising_on_signals
from evenhand.usage import usage
lazy from evenhand.compare import compare_folders
lazy from evenhand.files.outputs import output_file
lazy from evenhand.files.table_writing import require_table_name, write_table
lazy from evenhand.job.launch import fetch_inputs, run_jobs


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
    with_own_help = {"compare": compare, "predict": predict, "recommend": recommend}
    if arguments and arguments[0] in with_own_help:
        with_own_help[arguments[0]](arguments[1:])
    elif {"-h", "--help"} & set(arguments):
        print(usage())
    elif arguments[:1] == ["fetch"]:
        fetch_inputs(arguments[1:])
    elif arguments[:1] in (["evaluate"], ["repeat"]):
        run_jobs(arguments[1:], command=arguments[0])
    else:
        run_jobs(arguments)


def compare(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("evenhand compare", description="Compare runs and sweeps.")
    add = parser.add_argument
    add(
        "folders", nargs="+", type=user_path, metavar="DIR", help="runs, sweeps, or folders of them"
    )
    add("--baseline", help="the row to subtract, as in model=gcn or 'model=cffv fusion=sum'")
    add("--metrics", help="names separated by commas, in place of the headline metrics")
    add("--output", type=user_path, help="a folder for the tables, the figures and the report")
    add("--x", metavar="METRIC", help="the figures' horizontal axis; by default fairness")
    add("--y", metavar="METRIC", help="their vertical axis; by default utility")
    options = parser.parse_intermixed_args(arguments)
    if (options.x or options.y) and not options.output:
        raise InputError("--x and --y are the axes of the figures, which need --output DIR")
    metrics = options.metrics.split(",") if options.metrics else None
    compare_folders(
        options.folders, options.output, options.baseline, metrics, options.x, options.y
    )


def predict(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("evenhand predict", description="Apply a finished run.")
    add = parser.add_argument
    add("run", type=user_path, help="the folder of one finished job")
    add("input", type=user_path, help="vectors, texts, pairs of nodes, or claims with evidence")
    add("--output", type=user_path, help="by default, a new file in the current folder")
    add_graph_options(parser)
    options = parser.parse_args(arguments)
    predictor = load_graph_run(options) if options.nodes or options.edges else load(options.run)
    output = options.output or Path(predictor.output_name(options.input))
    scores = predictor.predict_file(options.input, output)
    print_metrics(scores.metrics, scores.notes)
    say(f"Wrote {output}")


def recommend(arguments: list[str]) -> None:
    description = "List each node's best new links, from a finished graph run."
    parser = argparse.ArgumentParser("evenhand recommend", description=description)
    add = parser.add_argument
    add("run", type=user_path, help="the folder of one finished job")
    add("--k", type=int, default=10, help="the length of each list; by default 10")
    add("--sources", nargs="+", metavar="ID", help="the nodes to list for; by default all")
    add("--output", type=user_path, default="recommendations.csv", help="by default %(default)s")
    add_graph_options(parser)
    options = parser.parse_args(arguments)
    require_table_name(options.output.name)
    predictor = load_graph_run(options)
    with output_file(options.output, "recommend") as staged:
        write_table(predictor.recommend(options.k, options.sources), staged)
    say(f"Wrote {options.output}")


def add_graph_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--nodes", type=user_path, help="a table of nodes to add to the graph")
    parser.add_argument("--edges", type=user_path, help="a table of edges to add to the graph")


def load_graph_run(options: argparse.Namespace) -> Any:
    """The run's predictor, with the nodes and edges that the options add."""
    predictor = load(options.run, task="graphs")
    if not (options.nodes or options.edges):
        return predictor
    inputs = [each for each in (options.nodes, options.edges) if each and each.exists()]
    if options.output and options.output.exists() and any(map(options.output.samefile, inputs)):
        raise InputError(f"{options.output} is an input; name another file")
    predictor = predictor.with_additions(options.nodes, options.edges)
    say_folded(list(predictor.remarks.items()), "dim")
    return predictor


def user_path(text: str) -> Path:
    """A shell leaves the ~ in `--output=~/file` as it is."""
    return Path(text).expanduser()
