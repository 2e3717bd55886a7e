import json
import sys
from pathlib import Path

import polars as pl

from evenhand.result import Result

SMALL_GRAPH = "data=communities data.num_nodes=300 model.width=16 logger=none"


def test_a_new_regularizer_is_searched_compared_and_recommends(follow):
    smaller = {
        "data=nba,lastfm": SMALL_GRAPH,
        "data=lastfm": SMALL_GRAPH,
        "max_epochs=100": "max_epochs=20",
        "n_trials=12": "n_trials=2",
        "seed=1,2,3": "seed=1,2",
    }
    follow("tutorials/regularizer.md", smaller)
    del sys.modules["equal_scores"]

    search = json.loads(Path("multirun/search/search.json").read_text())
    assert len(search["trials"]) == 2 and search["best"]

    gaps = {"none": 0, "equal_scores": 0}
    for file in Path("multirun/final").glob("*/result.json"):
        result = Result.read(file.parent)
        gaps[result.choices["regularizer"]] += result.metrics["test/dp_mixed"]
    assert 0 < gaps["equal_scores"] < gaps["none"]
    assert sorted(pl.read_csv("report/graphs.csv")["regularizer"]) == ["equal_scores", "none"]
    assert "tabular" in Path("report/graphs.tex").read_text()

    top = pl.read_csv("top.csv")
    assert top["rank"].to_list() == [1, 2, 3] * 300
    edges = pl.read_parquet("outputs/mine/split.parquet").filter(label=1)
    known = {frozenset(map(int, pair)) for pair in edges.select("source", "target").rows()}
    assert not known & set(map(frozenset, top.select("source", "target").rows()))
