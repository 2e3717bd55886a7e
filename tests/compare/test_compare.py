import csv
import json
import subprocess
import sys
from html.parser import HTMLParser
from itertools import count
from pathlib import Path

import pytest
from scipy.stats import ttest_rel

from evenhand.cli import main
from evenhand.compare.statistics import pareto_front
from evenhand.result import Result

NUMBERS = count()


def store(model, seed, score, validation=0.5, data="a", task="graphs", goal="val", **settings):
    Result(
        status="finished",
        task=task,
        config={"seed": seed, "model": {"name": model, **settings}, "data": {"path": "file"}},
        choices={"model": model, "data": "edges"},
        metrics={"score": score, "gap": 0.1, "val": validation},
        headline=["score"],
        objective={"name": goal, "direction": "max"},
        tradeoff={"utility": "score", "fairness": "gap", "direction": "min"},
        data={"edges": {"sha256": data}},
    ).write(Path(f"runs/{next(NUMBERS):04}"))


def table(*arguments):
    main(["compare", "runs", "--output", "out", *arguments])
    return list(csv.DictReader(Path("out/graphs.csv").read_text().splitlines()))


def test_seeds_are_averaged_once_and_the_best_row_is_chosen_on_validation():
    for seed, score in [(0, 0.2), (1, 0.4), (1, 0.4), (2, None)]:
        store("gcn", seed, score, validation=0.9)
    store("gfame", 0, 0.99, validation=0.1)
    gcn, gfame = table()
    assert (gcn["seeds"], gcn["score n"], gcn["best"], gfame["best"]) == ("3", "2", "true", "false")
    assert [float(gcn["score mean"]), float(gcn["score std"])] == pytest.approx([0.3, 0.02**0.5])
    assert gfame["score std"] == ""


def test_runs_on_different_data_or_tasks_are_kept_apart():
    store("gcn", 0, 0.2, data="a")
    store("gcn", 1, 0.8, data="b")
    store("cffv", 0, 0.5, task="claims")
    rows = table()
    assert sorted(row["score mean"] for row in rows) == ["0.2", "0.8"]
    assert len({row["inputs"] for row in rows}) == 2 and Path("out/claims.tex").exists()


def test_rows_with_different_objectives_are_not_ranked_together():
    store("gcn", 0, 0.1, validation=0.9)
    store("gfame", 0, 0.2, validation=0.1)
    store("smoothing", 0, 0.3, validation=0.2, goal="score")
    store("fairdrop", 0, 0.1, validation=1.0, goal="score")
    best = {row["model"]: row["objective"] for row in table() if row["best"] == "true"}
    assert best == {"gcn": "val (max)", "smoothing": "score (max)"}


def test_the_first_releases_paths_are_known_too():
    for seed, path in enumerate(["edges.csv", "./edges.csv"]):
        store("gcn", seed, 0.2)
        file = max(Path("runs").glob("*/result.json"))
        content = json.loads(file.read_text())
        content["config"]["data"] = {"edges": path}
        del content["paths"]
        file.write_text(json.dumps(content))
    assert [row["seeds"] for row in table()] == ["2"]


def test_only_the_settings_that_differ_become_columns():
    store("gcn", 0, 0.2, lr=10, width=8)
    store("gcn", 0, 0.3, lr=9, width=8)
    rows = table()
    assert [row["model.lr"] for row in rows] == ["9", "10"] and "model.width" not in rows[0]


def test_the_difference_is_paired_by_seed():
    base, other = [0.1, 0.5, 0.9], [0.12, 0.55, 0.93]
    for seed in range(3):
        store("gcn", seed, base[seed])
        store("gfame", 2 - seed, other[2 - seed])
    store("gfame", 7, 0.0)
    row = table("--baseline", "model=gcn")[1]
    interval = [float(row["score diff_low"]), float(row["score diff_high"])]
    assert interval == pytest.approx(list(ttest_rel(other, base).confidence_interval()))


def test_users_text_stays_text_in_every_format():
    text = "=<script>a|b_c%\\input{x}"
    store("gcn", 0, 0.2, note=text)
    store("gcn", 0, 0.3, note="plain")
    assert table()[0]["model.note"] == "'" + text
    page, tags, shown = HTMLParser(), [], []
    page.handle_starttag, page.handle_data = lambda tag, _: tags.append(tag), shown.append
    page.feed(Path("out/report.html").read_text())
    assert f"note={text}" in shown and "script" not in tags and "img" in tags
    assert r"=\<script\>a\|b_c%\\input{x}" in Path("out/graphs.md").read_text()
    assert r"b\_c\%\textbackslash{}input\{x\}" in Path("out/graphs.tex").read_text()


def test_mistakes_are_named_and_a_broken_result_hides_no_other(error_of, capsys):
    assert "no such folder" in error_of("compare", "runs")
    store("gcn", 0, 0.2)
    assert "fits no row" in error_of("compare", "runs", "--baseline", "model=other")
    assert "did you mean score?" in error_of("compare", "runs", "--metrics", "scor")
    Path("runs/broken").mkdir()
    Path("runs/broken/result.json").write_text("{")
    assert len(table()) == 1 and "unreadable" in capsys.readouterr().out


def test_the_pareto_front_holds_the_unbeaten_points():
    assert sorted(pareto_front([(0, 3), (1, 1), (2, 2), (3, 0), (2, 1)])) == [0, 2, 3]


def test_compare_does_not_import_torch():
    store("gcn", 0, 0.2)
    code = "import sys, evenhand.cli; evenhand.cli.main(['compare', 'runs', '--output', 'out']); "
    assert (
        subprocess.run([sys.executable, "-c", code + "sys.exit('torch' in sys.modules)"]).returncode
        == 0
    )
