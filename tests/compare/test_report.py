import base64
import re
from pathlib import Path
from urllib.parse import unquote

from evenhand.cli import main
from evenhand.compare import report


def page():
    main(["compare", "runs", "--output", "out"])
    return Path("out/report.html").read_text()


def add_figure(folder, content):
    (folder / "figures").mkdir()
    (folder / "figures/a #1.png").write_bytes(content)


def embedded(text):
    return list(map(base64.b64decode, re.findall(r'base64,([^"]+)', text)))


def test_each_run_shows_its_figures_notes_and_warnings(add_run):
    for seed in (0, 1):
        fields = {
            "notes": {"test/auc": f"note <{seed}>"},
            "warnings": [f"doubt <{seed}>"],
            "data": {"train": {"warnings": ["rows overlap"]}},
        }
        add_figure(add_run("gcn", {"auc": 0.5}, seed, fields=fields), b"seed %d" % seed)
    table, *runs = page().split("<summary>Seed ")
    assert "GCN: model: doubt &lt;1&gt;" in table and table.count("rows overlap") == 1
    assert [embedded(text) for text in runs] == [[b"seed 0"], [b"seed 1"]]
    for seed, text in enumerate(runs):
        assert f"test/auc: note &lt;{seed}&gt;" in text and f"doubt &lt;{seed}&gt;" in text
        assert "train: rows overlap" in text


def test_figures_that_would_swell_the_page_are_links(add_run, monkeypatch):
    monkeypatch.setattr(report, "MOST_EMBEDDED", 6)
    add_figure(add_run("gcn", {"auc": 0.5}, val=0.1), b"worse")
    add_figure(add_run("gfame", {"auc": 0.5}, val=0.9), b"best")
    text = page()
    (link,) = re.findall(r'href="([^"#]+)"', text)
    assert embedded(text) == [b"best"] and Path("out", unquote(link)).read_bytes() == b"worse"


def test_many_metrics_come_in_tables_that_fit_the_screen(add_run):
    add_run("gcn", {f"metric{number}": 0.5 for number in range(15)})
    assert [table.count("<th>") for table in page().split("<table>")[1:]] == [8, 8]
