"""Starting from a model that has a head, and ending with one that transformers loads."""

import json
from pathlib import Path

import polars as pl
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

import evenhand
from evenhand.claims.labels import Marking

STORED = Path(__file__).parents[1] / "stored/0.1.0/claims"
THINGS = ["door", "car", "house", "boat", "chair", "coat", "roof", "table", "wall", "train"]
PAIRS = [(f"a {a} is red", f"in rome the {b} is blue") for a in THINGS for b in THINGS]
CLAIMS, EVIDENCE = map(list, zip(*PAIRS, strict=True))
OURS = {"contradiction": "REFUTES", "entailment": "SUPPORTS", "neutral": "NOT ENOUGH INFO"}


def classifier(folder, encoder, names):
    torch.manual_seed(1)
    model = AutoModelForSequenceClassification.from_pretrained(
        encoder, id2label=dict(enumerate(names))
    )
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    logits = model(**tokenizer(EVIDENCE, CLAIMS, return_tensors="pt")).logits
    model.classifier.bias.data -= logits.mean(0)  # So that it gives every verdict.
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def nli(small_encoder, tmp_path_factory):
    return classifier(tmp_path_factory.mktemp("nli"), small_encoder, list(OURS))


def stock_verdicts(folder, first=EVIDENCE, second=CLAIMS):
    pairs = [{"text": a, "text_pair": b} for a, b in zip(first, second, strict=True)]
    return pl.DataFrame(pipeline("text-classification", str(folder))(pairs, truncation=True))


def save(name, labels, **more):
    pl.DataFrame({"claim": CLAIMS, "evidence": EVIDENCE, "label": labels, **more}).write_csv(name)
    return name


def predictions(result, name="test"):
    return pl.read_csv(result.folder / "predictions.csv").filter(set=name)


@pytest.mark.parametrize("how", [[], ["data.train=rows.csv", "trainer.max_steps=0"]])
@pytest.mark.parametrize("model", ["verifier", "cffv"])
def test_an_untrained_model_equals_plain_transformers(run, nli, model, how):
    expected = stock_verdicts(nli)
    job = ["data=claims", f"data.test={save('rows.csv', expected['label'])}", *how]
    result = run(f"model={model}", f"encoder.name={nli}", *job)
    assert expected["label"].n_unique() == 3 and result.metrics["test/accuracy"] == 1
    assert result.metrics["test/accuracy_low"] == pytest.approx(0.025 ** (1 / 10))
    if model == "verifier":
        highest = predictions(result).select(pl.max_horizontal("^p_.*$")).to_series()
        assert highest.to_list() == pytest.approx(expected["score"].to_list(), abs=1e-5)


def test_non_entailment_covers_both_other_verdicts(run, nli):
    labels = stock_verdicts(nli)["label"].replace(["contradiction", "neutral"], "non-entailment")
    job = ["model=verifier", f"encoder.name={nli}", "data=claims"]
    result = run(*job, f"data.test={save('rows.csv', labels)}")
    assert result.metrics["test/accuracy"] == result.metrics["test/macro_f1"] == 1
    assert evenhand.load(result.folder).predict_file("rows.csv", "out.csv").metrics["accuracy"] == 1
    trained = run(*job, "data.train=rows.csv")
    assert set(predictions(trained, "val")["verdict"]) <= {"SUPPORTS", "NOT SUPPORTED"}


def test_three_verdicts_on_a_set_of_two_by_hand():
    marking = Marking(["SUPPORTS", "REFUTES", "NOT ENOUGH INFO"], ["SUPPORTS", "REFUTES"])
    scores = torch.tensor([[0.3, 0.1, 0.6], [0.1, 0.8, 0.1]])
    assert marking.verdicts(scores).tolist() == [2, 1]
    assert marking.two_way_verdicts(scores).tolist() == marking.targets.tolist() == [0, 1]
    assert "counts as wrong" in marking.note() and "accuracy_two_way" in marking.note()


def test_training_on_two_labels_starts_from_those_two_outputs(run, nli):
    job = ["model=verifier", f"encoder.name={nli}", "data=claims", "trainer.precision=32"]
    job.append(f"data.test={save('rows.csv', ['SUPPORTS', 'REFUTES'] * 50)}")
    before = predictions(run(*job))
    result = run(*job, "data.train=rows.csv", "encoder.lr=1e-12")
    expected = before["p_supports"] / (before["p_supports"] + before["p_refutes"])
    assert predictions(result)["p_supports"].to_list() == pytest.approx(
        expected.to_list(), abs=1e-5
    )
    assert result.details["kept_head"]


def test_unnamed_outputs_need_their_names(run, error_of, small_encoder, nli):
    unnamed = classifier(Path("unnamed"), small_encoder, ["LABEL_0", "LABEL_1", "LABEL_2"])
    job = ["model=verifier", "data=claims", "logger=none"]
    job.append(f"data.test={save('rows.csv', stock_verdicts(nli)['label'])}")
    for folder in (small_encoder, unnamed):
        assert "has no head for verdicts" in error_of(*job, f"encoder.name={folder}")
    job.append(f"encoder.name={unnamed}")
    assert "a head of 3 outputs" in error_of(*job, "encoder.labels=[SUPPORTS,REFUTES]")
    named = run(*job, "encoder.labels=[REFUTES,SUPPORTS,NOT ENOUGH INFO]")
    assert named.metrics["test/accuracy"] == 1


@pytest.mark.parametrize("model", ["verifier", "poe", "cffv"])
def test_a_run_loads_in_transformers_and_as_an_encoder(run, small_claims, model):
    test = f"data.test={save('rows.csv', ['SUPPORTS', 'REFUTES'] * 50)}"
    result = run(f"model={model}", *small_claims, "encoder.lr=0.01", "model.max_length=12", test)
    expected = predictions(result)
    for config in result.folder.rglob("config.json"):
        load = AutoModelForSequenceClassification.from_pretrained
        assert not load(config.parent, output_loading_info=True)[1]["missing_keys"]
    assert (result.folder / "transformers").exists() == (model != "cffv")
    if model != "cffv":
        found = stock_verdicts(result.folder / "transformers", CLAIMS, EVIDENCE)
        highest = expected.select(pl.max_horizontal("^p_.*$")).to_series()
        assert found["label"].equals(expected["verdict"])
        assert found["score"].to_list() == pytest.approx(highest.to_list(), abs=1e-5)
        card = (result.folder / "transformers/README.md").read_text()
        assert '{"text": claim, "text_pair": evidence}' in card
    again = run(f"model={model}", f"encoder.name={result.folder}", "data=claims", test)
    assert predictions(again)[:, -1].to_list() == pytest.approx(expected[:, -1].to_list(), abs=1e-5)


def test_a_run_of_the_first_release_keeps_its_heads_as_an_encoder(run):
    rows = pl.read_csv(STORED / "expected.csv")
    rows.select("claim", "evidence", label="verdict").with_columns(
        label=pl.Series(["SUPPORTS", "REFUTES"] * len(rows))[: len(rows)]
    ).write_csv("rows.csv")
    job = ["model=cffv", f"encoder.name={STORED}", "data=claims", "data.test=rows.csv"]
    found = predictions(run(*job))["tie_supports"]
    assert found.to_list() == pytest.approx(rows["tie_supports"].to_list(), abs=1e-4)
    trained = run("model=cffv", f"encoder.name={STORED}", "data.num_claims=64")
    assert len(evenhand.load(trained.folder).predict(CLAIMS, EVIDENCE)) == 100


def test_a_model_that_ships_sentencepiece_alone(run):
    import sentencepiece

    Path("model").mkdir()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CLAIMS + EVIDENCE), model_prefix="model/spm", vocab_size=30
    )
    from transformers import DebertaV2Config

    sizes = {"hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 16}
    config = DebertaV2Config(
        vocab_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        id2label=dict(enumerate(OURS)),
        **sizes,
    )
    AutoModelForSequenceClassification.from_config(config).save_pretrained("model")
    Path("model/tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    test = f"data.test={save('rows.csv', ['SUPPORTS', 'REFUTES'] * 50)}"
    found = predictions(run("model=verifier", "encoder.name=model", "data=claims", test))
    assert found["verdict"].equals(stock_verdicts("model")["label"].replace(OURS))


def test_the_users_columns_stand_beside_the_predictions(run, nli):
    ids = [f"{number:03}" for number in range(100)]
    file = save("rows.csv", ["SUPPORTS", "REFUTES"] * 50, id=ids, verdict=["theirs"] * 100)
    job = ["model=verifier", f"encoder.name={nli}", "data=claims"]
    result = run(*job, f"data.train={file}", f"data.test={file}")
    written = pl.read_csv(result.folder / "predictions.csv", infer_schema=False)
    assert set(written["set"]) == {"val", "test"} and set(written["input_verdict"]) == {"theirs"}
    assert [PAIRS[int(each)] for each in written["id"]] == written["claim", "evidence"].rows()
