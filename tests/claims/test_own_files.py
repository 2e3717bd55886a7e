"""Claims as users have them, through the command."""

import gzip
import json
from pathlib import Path

import polars as pl
import pytest

from evenhand.cli import main

THINGS = ["door", "car", "house", "boat", "chair", "coat", "roof", "table", "wall", "train"]
ROWS = [
    {"claim": f"a {a} is red", "evidence": f"the {b} is red", "label": (i + j) % 3}
    for i, a in enumerate(THINGS)
    for j, b in enumerate(THINGS)
]
MEANINGS = "data.labels={0: SUPPORTS, 1: NOT ENOUGH INFO, 2: REFUTES, -1: null}"


def save(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.fixture(scope="module")
def job(small_encoder):
    return ["model=verifier", f"encoder.name={small_encoder}", "data=claims", MEANINGS]


@pytest.fixture(scope="module")
def trained(run, job, tmp_path_factory):
    file = save(tmp_path_factory.mktemp("claims") / "train.jsonl", ROWS)
    return str(run(*job, f"data.train={file}").folder)


def predictions(trained, source, output="out.jsonl"):
    main(["predict", trained, source, "--output", output])
    return pl.read_ndjson(output)


@pytest.mark.parametrize(
    "evidence",
    [
        [{"page": "Doors", "text": "the door"}, {"page": "Doors", "text": "is red"}],
        {"id": 3, "Sentence": "the door is red"},
        [["the door"], ["is red"]],
        "[{'title': 'Doors', 'text': 'the door'}\n {'title': 'Doors', 'text': 'is red'}]",
        "['the door' 'is red']",
    ],
)
def test_evidence_in_lists_and_objects_is_its_text(evidence, trained):
    rows = [{"claim": "a door", "evidence": each} for each in ("the door is red", evidence, "red")]
    plain, nested, other = predictions(trained, save("in.jsonl", rows))["p_supports"]
    assert plain == nested != other


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"claim": "a", "evidence": NaN}', "row 1: no evidence text"),
        ('{"claim": "a", "evidence": "nan"}', "row 1: no evidence text"),
        (
            '{"claim": "a", "evidence": [{"a": "x", "b": "y"}]}',
            "row 1: the evidence has the keys a",
        ),
        ('{"claim": "a \\ud83d", "evidence": "x"}', "row 1: half of a character"),
        ('{"claim": "a", "evidence": "x", "\\u001b[2J": 1}\n{"claim": "a"}', "row 2: no evidence"),
    ],
)
def test_predict_names_the_row_that_it_cannot_read(line, message, trained, error_of):
    Path("in.jsonl").write_text(line + "\n")
    assert message in error_of("predict", trained, "in.jsonl")
    assert not Path("in.predictions.csv").exists()


def test_escape_codes_in_a_file_do_not_reach_the_terminal(trained, error_of):
    Path("in.csv").write_text("claim,\x1b]0;title\x07\x9b2J\na,b\n")
    assert error_of("predict", trained, "in.csv").endswith(r"claim, \x1b]0;title\x07\x9b2J")


def test_stray_quotation_marks_cost_no_row(trained):
    Path("in.tsv").write_text('claim\tevidence\n"a door\tred\na car\tred\na boat"\tred\n')
    Path("in.csv").write_text('claim,evidence\na 6" door,"red, a"\na car,red\na 7" boat,red\n')
    assert len(predictions(trained, "in.tsv")) == len(predictions(trained, "in.csv")) == 3


def test_lists_and_categories_are_written_as_compressed_csv(trained):
    frame = pl.DataFrame({"claim": ["=a door"], "evidence": [["the door", "is red"]]})
    frame.with_columns(pl.col("claim").cast(pl.Categorical)).write_parquet("in.parquet")
    main(["predict", trained, "in.parquet", "--output", "out.csv.gz"])
    written = pl.read_csv(gzip.decompress(Path("out.csv.gz").read_bytes()))
    assert written.row(0)[:2] == ("'=a door", '["the door", "is red"]')


def test_a_label_mapped_to_null_is_dropped_and_counted(run, job, trained, capsys):
    rows = ROWS + [{"claim": "a door", "evidence": None, "label": -1}] * 3
    result = run(*job, f"data.train={save('train.jsonl', rows)}")
    assert result.metrics == json.loads(Path(trained, "result.json").read_text())["metrics"]
    assert "train: 3 dropped (data.labels says so); by label: 3 of -1" in capsys.readouterr().err
    some = [*ROWS[:4], ROWS[0] | {"label": -1}]
    assert len(predictions(trained, save("in.jsonl", some))) == 5
    assert "1 row not scored, with no label or a dropped one" in capsys.readouterr().err


def test_rows_without_evidence_are_refused_dropped_by_label_or_kept(run, job, error_of, capsys):
    rows = [row | {"evidence": []} if row["label"] == 1 else row for row in ROWS]
    job = [*job, f"data.train={save('train.jsonl', rows)}", "logger=none"]
    assert "data.keep_empty_evidence=true" in error_of(*job)
    dropped = run(*job, "data.drop_incomplete=true")
    assert dropped.data["train"]["dropped_by_label"] == {"NOT ENOUGH INFO": 33}
    assert "every NOT ENOUGH INFO row was dropped" in capsys.readouterr().err
    kept = run(*job, "data.keep_empty_evidence=true")
    assert (
        kept.data["train"]["rows"] + kept.data["val"]["rows"] == 100 > 4 * kept.data["val"]["rows"]
    )
    assert len(predictions(str(kept.folder), "train.jsonl")) == 100


def test_what_makes_a_figure_meaningless_is_printed_once(run, job, capsys):
    files = [f"data.train={save('a.jsonl', ROWS)}", "data.val=a.jsonl", "data.test=a.jsonl"]
    run(*job, *files, "model.max_length=8", "augment=swap")
    lines = capsys.readouterr().err.splitlines()
    cut = "100 of 100 rows (100.0%) are truncated to model.max_length=8 tokens"
    assert f"train, val, test: {cut}" in lines
    assert "val, test: 100 of 100 rows are also in training, and flatter the figures" in lines
    assert "augment: it added no row, so this run equals one with augment=none" in lines
