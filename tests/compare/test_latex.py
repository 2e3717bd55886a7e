import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from evenhand.cli import main
from evenhand.compare import compare_folders
from evenhand.compare.columns import decimals
from evenhand.compare.latex import latex
from evenhand.compare.metrics import Metric
from evenhand.compare.paper import Paper
from evenhand.compare.statistics import Summary
from evenhand.result import Result

STORED = Path(__file__).parents[1] / "stored/0.1.0"


def source(**options):
    (table,) = compare_folders([Path("runs")], **options)
    return latex(Paper.of(table))


def body(text):
    """Each line's cells in plain text, with a star before a bold one."""
    lines = "".join(re.findall(r"\\midrule\n(.*?)\\bottomrule", text, re.S))
    lines = lines.replace(r"\textbf", "*").replace(r"$\pm$", "±").replace("\\midrule\n", "")
    lines = re.sub(r"\\,|\\scriptsize |[{}$]| \\\\.*", "", lines)
    return [line.split(" & ") for line in lines.splitlines()]


def test_data_sets_stand_side_by_side_and_each_has_its_own_best(add_run):
    add_run("gcn", {"accuracy": 0.8, "eo_mixed": 0.3}, data="cora", lr=0.1)
    add_run("gfame_pp", {"accuracy": 0.7, "eo_mixed": 0.2}, data="cora", lr=0.2)
    add_run("gcn", {"accuracy": 0.5, "eo_mixed": 0.01}, data="nba", lr=0.3)
    add_run("gfame_pp", {"accuracy": 0.6, "eo_mixed": 0.02}, data="nba", lr=0.4)
    add_run("mine", {"accuracy": 0.6, "eo_mixed": None}, data="nba")
    text = source()
    assert body(text) == [
        ["GCN", "*80.0", "30.0", "50.0", "*1.0"],
        ["G-FAME++", "70.0", "*20.0", "*60.0", "2.0"],
        ["mine", "--", "--", "*60.0", "--"],
    ]
    assert r"\multicolumn{2}{c}{Cora} & \multicolumn{2}{c}{NBA}" in text
    assert "also differ in model.lr" in text


def test_only_rates_are_in_percent_and_only_a_known_direction_gives_a_best(add_run):
    names = ["weat6_effect_size", "ndkl_at_1000", "linear_probe", "placebo_probe", "loss"]
    add_run("deep", dict(zip(names, [-1.5, 0.2, 0.6, 0.7, 0.25], strict=True)))
    add_run("inlp", dict(zip(names, [0.5, 0.1, 0.9, 0.8, 0.5], strict=True)))
    assert body(source()) == [
        ["Deep", "-1.50", "0.200", "*60.0", "70.0", "0.250"],
        ["INLP", "*0.50", "*0.100", "90.0", "80.0", "0.500"],
    ]


def test_a_users_metric_has_the_direction_of_the_objective(add_run):
    fields = {"objective": {"name": "val/loss", "direction": "min"}}
    add_run("gcn", {"loss": 0.2}, fields=fields)
    add_run("gfame", {"loss": 0.1}, fields=fields)
    assert body(source()) == [["GCN", "0.200"], ["G-FAME", "*0.100"]]


def test_every_stored_metric_is_known():
    for file in STORED.glob("*/result.json"):
        for name in Result.read(file.parent).metrics:
            assert "_" not in Metric.of(name, []).title


@pytest.mark.parametrize(
    ("spread", "is_rate", "digits"),
    [(0.12, True, 0), (0.012, True, 1), (0.006, True, 1), (0.002, True, 2), (0.3, False, 2)],
)
def test_the_digits_suit_the_spread(spread, is_rate, digits):
    summaries = [Summary(0.5, std, 3) for std in (spread, 0, 1e-12, None)]
    assert decimals(summaries, is_rate) == digits


def test_what_was_measured_before_is_one_line_if_the_rows_share_it(add_run):
    for model, bias, probe in [("deep", 0.1, 0.9), ("inlp", 0.2, 0.8)]:
        metrics = {"before/direct_bias": 0.05, "after/direct_bias": bias}
        add_run(model, metrics | {"before/rbf_probe": probe, "after/rbf_probe": 0.5})
    assert body(source()) == [
        ["Original", "0.050", "--", "--"],
        ["Deep", "*0.100", "90.0", "50.0"],
        ["INLP", "0.200", "80.0", "50.0"],
    ]


def test_spreads_differences_and_missing_seeds_are_shown(add_run):
    for seed, (base, other) in enumerate([(0.5, 0.52), (0.52, 0.55), (0.54, 0.58)]):
        add_run("gcn", {"accuracy": base}, seed)
        add_run("gfame", {"accuracy": other}, seed)
    add_run("smoothing", {"accuracy": 0.4})
    assert body(source(baseline="model=gcn")) == [
        ["GCN", "52.0±2.0"],
        ["G-FAME", "*55.0±3.0"],
        ["", "(+3.0 ±2.5)"],
        ["Smoothing", "40.0(n=1)"],
        ["", "(-10.0)"],
    ]


def test_a_long_search_is_cut_by_validation_and_keeps_every_method(add_run):
    for trial in range(1, 61):
        add_run("gfame", {"accuracy": 1 - trial / 100}, val=trial / 100, lr=trial / 7000)
    add_run("gcn", {"accuracy": 0.1}, val=0)
    text = source()
    gcn, first, *_, last = lines = body(text)
    assert len(lines) == 40 and "Of 61 settings on Cora" in text
    assert (gcn[0], first[1], last[1:]) == ("GCN", "0.00314", ["0.00857", "40.0", "*60.0"])


def test_close_values_and_namesakes_stay_apart(add_run):
    for content in "ab":
        for lr in (0.12341, 0.12342):
            add_run("gcn", {"auc": 0.5}, lr=lr, fields={"data": {"edges": {"sha256": content}}})
    text = source()
    assert [line[1:] for line in body(text)] == [
        [lr, "50.0", "50.0"] for lr in ("0.12341", "0.12342")
    ]
    assert len(set(re.findall(r"\{Cora \w+\}", text))) == 2


def test_options_are_part_of_a_methods_name(add_run):
    for model, regularizer in [
        ("gcn", "none"),
        ("gcn", "parity"),
        ("gfame_pp", "none"),
        ("gfame_pp", "all"),
    ]:
        choices = {"model": model, "data": "cora", "regularizer": regularizer}
        add_run(model, {"auc": 0.5}, fields={"choices": choices}, term=regularizer)
    names = [line[0] for line in body(source())]
    assert names == ["GCN", "GCN, parity regularizer", "G-FAME++", "G-FAME++, no regularizer"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_it_compiles_whatever_the_text_and_the_size(add_run):
    text = '[*] \\input{x} 50% #1 & $a_b^c$ ~ <|> "`!` --x\n\n\x01 Zoë Łódź ą ệ δ λ Ω 中文 Я 🙂'
    for model in (text, "(a)"):
        for note in (text, "plain"):
            add_run(model, {"accuracy": 0.5, "eo_mixed": 0.1, text: -1.0}, data=text, note=note)
    for trial in range(100):
        metrics = {f"metric_{number}": random.random() for number in range(14)}
        add_run("gcn", metrics, data=f"set {max(trial, 50)}", lr=random.random())
    main(
        [
            "compare",
            "runs",
            str(STORED),
            "--output",
            "out",
            "--baseline",
            "model=(a) model.note=plain",
        ]
    )
    parts = [rf"\input{{{file}}}" for file in Path("out").glob("*.tex")]
    parts += [rf"\includegraphics[width=5cm]{{{file}}}\par" for file in Path("out").glob("*/*.pdf")]
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        + "\n".join(parts)
        + r"\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    log = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0, log.stdout
    assert "Overfull" not in log.stdout and "too large" not in log.stdout
    assert r"Zo\"{e} {\L}\'{o}d\'{z}" in Path("out/graphs.tex").read_text("ascii")
