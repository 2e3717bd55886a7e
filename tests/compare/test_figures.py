from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from evenhand.cli import main
from evenhand.compare import compare_folders
from evenhand.compare.paper import Paper
from evenhand.compare.plots import plot

COMPARE = ["compare", "runs", "--output", "out"]
SCORES = {"accuracy": 0.8, "eo_mixed": 0.1, "mrr": 0.3}


def drawn(x=None, y=None):
    (table,) = compare_folders([Path("runs")])
    (data,) = Paper.of(table).data_sets
    return plot(data, (x, y)).axes[0]


def lines(axes):
    """The Pareto front, which is the thick one, and the other lines."""
    found = [line for line in axes.lines if line.get_linestyle() == "-"]
    points = [
        line.get_xydata().round(6).tolist()
        for line in sorted(found, key=lambda line: line.get_linewidth())
    ]
    return points[-1], points[:-1]


def test_points_have_names_and_a_line_follows_the_swept_number(add_run):
    add_run("gcn", {"accuracy": 0.9, "eo_mixed": 0.5})
    for weight, accuracy, gap in [(10, 0.6, 0.1), (2, 0.5, 0.2), (0.5, 0.8, 0.3)]:
        add_run("gfame_pp", {"accuracy": accuracy, "eo_mixed": gap}, weight=weight)
    axes = drawn()
    front, sweeps = lines(axes)
    assert sweeps == [[[30, 80], [20, 50], [10, 60]]] and front == [[10, 60], [30, 80], [50, 90]]
    assert {text.get_text(): tuple(map(round, text.xy)) for text in axes.texts} == {
        "GCN": (50, 90),
        "G-FAME++\nweight=10": (10, 60),
        "weight=2": (20, 50),
        "weight=0.5": (30, 80),
    }


def test_a_grid_has_a_line_for_each_value_of_its_other_key(add_run):
    for width in (8, 16):
        for lr in (1, 2, 3):
            add_run("gcn", {"accuracy": width / 100, "eo_mixed": lr / 100}, lr=lr, width=width)
    assert lines(drawn())[1] == [[[lr, width] for lr in (1, 2, 3)] for width in (8, 16)]


def test_a_random_search_has_no_line_and_no_labels_that_overlap(add_run):
    for gap, noise, lr, delta in np.random.default_rng(0).random((60, 4)).tolist():
        add_run("gfame", {"accuracy": gap + noise / 20, "eo_mixed": gap}, lr=lr, delta=delta)
    axes = drawn()
    FigureCanvasAgg(axes.figure).draw()
    boxes = [Text.get_window_extent(text) for text in axes.texts]
    assert not lines(axes)[1] and 3 < len(boxes) <= 20
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_the_user_chooses_the_axes(add_run, error_of):
    add_run("gcn", SCORES | {"loss": 2})
    add_run("gfame", SCORES | {"loss": 1})
    axes = drawn(x="test/loss")
    assert axes.get_xlabel() == "loss" and axes.get_ylabel().startswith("Accuracy (%)")
    assert "Pareto front" not in [text.get_text() for text in axes.figure.legends[0].texts]
    pictures = set()
    for options in ([], ["--x", "test/mrr"], ["--y", "test/mrr"]):
        main([*COMPARE, *options])
        pictures.add(Path("out/report_figures/graphs_cora.png").read_bytes())
    assert len(pictures) == 3
    assert "did you mean test/mrr?" in error_of(*COMPARE, "--y", "test/mr")
    assert "need --output" in error_of("compare", "runs", "--x", "test/mrr")


@pytest.mark.filterwarnings("error")
def test_each_data_set_has_its_files_whatever_its_name(add_run):
    for data in ("../$\\bad{$ 中", "中文", "日本"):
        add_run("_$\\bad{$", SCORES, data=data)
    main(COMPARE)
    pdfs = list(Path("out/report_figures").glob("*.pdf"))
    assert len(pdfs) == 3 and all(pdf.with_suffix(".png").exists() for pdf in pdfs)
    assert b"/Type3" not in pdfs[0].read_bytes()


def test_stale_figures_go_and_the_users_files_stay(add_run, error_of):
    add_run("gcn", SCORES, data="cora")
    nba = add_run("gcn", SCORES, data="nba")
    main(COMPARE)
    main(["compare", str(nba), "--output", "out"])
    figures = Path("out/report_figures")
    assert {file.name for file in figures.iterdir()} == {"graphs_nba.pdf", "graphs_nba.png"}
    (figures / "graphs_nba.pdf").write_text("edited")
    assert "report_figures is in the way" in error_of(*COMPARE)
    assert (figures / "graphs_nba.pdf").read_text() == "edited"
