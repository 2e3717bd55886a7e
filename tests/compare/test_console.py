from rich.cells import cell_len

from evenhand.cli import main
from evenhand.console import print_table
from evenhand.job.summary import show
from evenhand.result import Result


def printed(capsys):
    text = capsys.readouterr().out
    assert max(map(cell_len, text.splitlines())) <= 100
    return text


def test_a_wide_table_comes_in_parts_that_repeat_the_labels(add_run, capsys):
    for seed in (0, 1):
        for model in ("gcn", "gfame"):
            add_run(model, {f"metric{n}": n + seed / 10 for n in range(8)}, seed)
    main(["compare", "runs", "--baseline", "model=gcn"])
    lines = printed(capsys).splitlines()
    for n in range(8):
        assert sum(" gfame " in line and f"{n}.0500 ± 0.0707" in line for line in lines) == 1


def test_long_labels_come_once_and_whole(add_run, capsys):
    for trial in (1, 2):
        add_run("gcn", {"auc": trial / 10}, **{f"key{n}": trial / (n + 11) for n in range(8)})
    main(["compare", "runs"])
    text = printed(capsys)
    assert text.count(str(1 / 13)) == 1 and text.count("model.key2") == 1
    assert [line[0] for line in text.splitlines() if "0.2000" in line] == ["2"]


def test_long_text_is_wrapped_and_nothing_is_lost(capsys):
    path = "runs/" + "x" * 70
    print_table(["job", "cause"], [["中" * 120, f"{'word ' * 30}(log in {path})"]], "title " * 30)
    print_table(["label", "value"], [["中" * 120, "0.5"]], labels=1)
    text = printed(capsys)
    assert path in text and (text.count("中"), text.count("word")) == (240, 30)


def test_a_job_prints_no_note_on_a_metric_that_it_does_not_show(add_run, capsys):
    notes = {"test/auc": "one class", "test/mrr": "too few pairs", "train": "3 giveaways"}
    folder = add_run(
        "gcn", {"auc": None, "mrr": None}, fields={"headline": ["test/auc"], "notes": notes}
    )
    job = Result.read(folder)
    show(job, folder)
    messages = capsys.readouterr().err.splitlines()
    assert messages == ["test/auc: one class", "train: 3 giveaways", f"Results in {folder}"]
    assert job.notes == notes
