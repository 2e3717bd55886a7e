import json
from pathlib import Path

import polars as pl
import pytest

import evenhand
from evenhand.claims.data import ClaimFiles
from evenhand.claims.fever import Fever
from evenhand.claims.reading import Columns
from evenhand.claims.retrieval import nearest_sentences
from evenhand.claims.toy import ToyClaims
from evenhand.cli import main
from evenhand.errors import InputError
from evenhand.files.tables import read_table

GOOD = {"claim": "the door is red", "evidence": "the door is red", "label": "SUPPORTS"}
OTHER = GOOD | {"label": "REFUTES"}
THINGS = ["door", "car", "house", "boat", "chair", "coat", "roof", "table", "wall", "train"]


def save(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def rows_with(labels):
    return [
        {"claim": f"a {a} is red", "evidence": f"the {b} is red", "label": labels[i % len(labels)]}
        for i, a in enumerate(THINGS)
        for b in THINGS
    ]


@pytest.mark.parametrize(
    "row",
    [
        {"hypothesis": "c", "premise": "e ( f )", "gold_label": "Entailment"},
        {"Text": "c", "evidence_sentence": "e -LRB- f -RRB-", "label": " supports"},
        {"claim": "c", "evidence": ["e", "( f )"], "label": "SUPPORTS"},
        {"claim": "c", "evidence": "['e', '( f )']", "label": "SUPPORTS"},
    ],
)
def test_the_usual_spellings(row):
    label = next(key for key in row if "label" in key)
    frame = Columns().read(read_table(save("rows.jsonl", [row, row | {label: "NOT_ENOUGH_INFO"}])))
    assert frame.rows() == [("c", "e ( f )", "SUPPORTS"), ("c", "e ( f )", "NOT ENOUGH INFO")]


@pytest.mark.parametrize(
    "text", ["a cafe\u0301 opens", "a café\u00a0opens", "a café\r\nopens", "a\tcafé opens\u00a0"]
)
def test_accents_and_spaces_are_read_in_one_form(text):
    rows = [row | {"claim": text, "evidence": [text]} for row in (GOOD, OTHER)]
    frame = Columns().read(read_table(save("rows.jsonl", rows)))
    assert {*frame["claim"], *frame["evidence"]} == {"a café opens"}


@pytest.mark.parametrize("gap", ["NA", "#N/A", "#DIV/0!", "\\N", "NaN"])
@pytest.mark.parametrize("field", ["claim", "evidence", "label"])
def test_what_programs_print_for_a_missing_value_is_missing(field, gap):
    table = read_table(save("rows.jsonl", [GOOD, OTHER | {field: gap}, OTHER]))
    with pytest.raises(InputError, match=f"row 2: no {field}"):
        Columns().read(table)
    frame, _ = Columns().usable_rows(table, drop_incomplete=True)
    assert frame.to_dicts() == [GOOD, OTHER]


def test_a_label_that_spells_a_missing_value_can_be_given_a_meaning():
    table = read_table(save("rows.jsonl", [GOOD, GOOD | {"label": "N/A"}]))
    frame = Columns(labels={"n/a": "NOT ENOUGH INFO"}).read(table)
    assert frame["label"].to_list() == ["SUPPORTS", "NOT ENOUGH INFO"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([GOOD, OTHER | {"evidence": " "}], "row 2: no evidence text"),
        ([GOOD, OTHER | {"evidence": [[[1, 2, "Page", 0]]]}], "row 2: no evidence text"),
        ([GOOD, OTHER | {"label": 1}], "row 2: unknown label '1'; say what it means"),
        ([GOOD, GOOD], "every row is SUPPORTS"),
        ([GOOD | {"label": -1}] * 2, "row 1 .*placeholder"),
        ([{"claim": "c", "label": "SUPPORTS"}], "no column named evidence"),
    ],
)
def test_bad_input_names_the_file_the_row_and_the_cause(rows, message):
    with pytest.raises(InputError, match=f"rows.jsonl.*{message}"):
        ClaimFiles(train=save("rows.jsonl", rows)).setup()


def test_validation_shares_no_evidence_and_dropped_rows_are_counted():
    rows = [*rows_with(["SUPPORTS", "REFUTES"]), GOOD | {"evidence": ""}]
    data = ClaimFiles(train=save("rows.jsonl", rows), drop_incomplete=True)
    data.setup()
    train, val = data.sets.values()
    assert (len(train), len(val)) == (90, 10) and not set(train["evidence"]) & set(val["evidence"])
    assert data.report["train"]["dropped"] == {"no claim or evidence text": 1}


def test_too_much_claim_text_is_refused_unless_it_is_sampled(monkeypatch):
    monkeypatch.setattr("evenhand.claims.sets.MAX_CLAIM_BYTES", 1000)
    file = save("rows.jsonl", rows_with(["SUPPORTS", "REFUTES"]))
    with pytest.raises(InputError, match=r"the limit is .* MB; .*data\.train_rows"):
        ClaimFiles(train=file).setup()
    data = ClaimFiles(train=file, train_rows=50)
    data.setup()
    assert len(data.sets["train"]) == 50


@pytest.mark.parametrize("model", ["cffv", "poe", "claim_only"])
def test_own_files_from_training_to_predict(run, small_encoder, model, capsys):
    pl.DataFrame(rows_with([0, 1, 2])).rename({"claim": "said"}).write_csv("train.csv")
    pl.DataFrame(rows_with([0, 1])).rename({"claim": "said"}).write_parquet("two.parquet")
    files = ["data=claims", "data.train=train.csv", "data.test={seen:train.csv,two:two.parquet}"]
    meanings = ["data.claim=said", "data.labels={0:SUPPORTS,1:REFUTES,2:NOT ENOUGH INFO}"]
    result = run(f"model={model}", f"encoder.name={small_encoder}", *files, *meanings, folder="run")
    assert result.data["seen"]["overlap_with_train"]["pair"] == 90
    assert "counts as wrong" in result.notes["two/accuracy"]
    stored = pl.read_csv("run/predictions.csv").filter(set="seen")
    Path("run").rename("moved")
    scores = evenhand.load("moved").predict_file("train.csv", "scored.csv")
    assert scores.metrics["accuracy"] == result.metrics["seen/accuracy"]
    main(["predict", "moved", save("new.jsonl", rows_with(["hidden"])), "--output", "out.jsonl"])
    written, score = pl.read_ndjson("out.jsonl"), "tie_refutes" if model == "cffv" else "p_refutes"
    assert written["claim"].equals(stored["claim"]) and "not scored" in capsys.readouterr().err
    assert written[score].to_list() == pytest.approx(stored[score].to_list(), abs=1e-5)


def test_text_that_the_tokenizer_cannot_read_is_refused(error_of, small_encoder):
    rows = [row | {"claim": "门是红色的"} for row in rows_with(["SUPPORTS", "REFUTES"])]
    job = ["model=cffv", f"encoder.name={small_encoder}", "data=claims", "logger=none"]
    assert "encoder=multilingual" in error_of(*job, f"data.train={save('rows.jsonl', rows)}")


def test_fever_is_split_by_evidence_and_tuned_apart_from_its_tests(real_data):
    data = Fever()
    data.setup()
    sets = data.sets
    assert (
        len(sets["train"])
        + sum(
            len(sets[n]) + data.report[n]["dropped"]["to balance the classes"]
            for n in ("val", "in_domain")
        )
        == 76_410
    )
    for first, second in (("train", "val"), ("train", "in_domain"), ("val", "in_domain")):
        assert not set(sets[first]["evidence"]) & set(sets[second]["evidence"])
    assert sets["in_domain"]["label"].value_counts()["count"].n_unique() == 1
    assert [len(sets[name]) for name in ("val_symmetric", "symmetric_v1", "symmetric_v2")] == [
        236,
        717,
        712,
    ]
    for test in ("symmetric_v1", "symmetric_v2"):
        assert sets["val_symmetric"].join(sets[test], on=["claim", "evidence"]).is_empty()


def test_three_way_fever_has_a_retrieved_sentence_and_no_leak(real_data):
    data = Fever(classes=3)
    data.setup()
    train, val, test = (data.sets[name] for name in ("train", "val", "in_domain"))
    for column in ("claim", "evidence"):
        assert not set(train[column]) & {*val[column], *test[column]}
    assert not set(val["evidence"]) & set(test["evidence"])
    assert test["label"].value_counts()["count"].to_list() == [len(test) // 3] * 3
    is_open = train["label"] == "NOT ENOUGH INFO"
    assert set(train.filter(is_open)["evidence"]) <= set(train.filter(~is_open)["evidence"])


def test_retrieval_finds_the_sentence_with_the_rarest_shared_words():
    sentences = pl.Series(["Lima is a large city.", "Oslo is a large city.", "A fjord."])
    found = nearest_sentences(pl.Series(["Oslo is a large port.", "Lima rains."]), sentences)
    assert found.to_list() == [sentences[1], sentences[0]]


def test_no_two_sets_of_the_toy_claims_share_any_evidence():
    (data := ToyClaims()).setup()
    evidence = [set(rows["evidence"]) for rows in data.sets.values()]
    assert len(evidence) == 3 and len(set().union(*evidence)) == sum(map(len, evidence))
