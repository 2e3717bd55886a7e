import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evenhand
from evenhand.cli import main
from evenhand.sentences.encoder import SentenceEncoder

TEXTS = ["She tests engines.", "He marks essays in Oslo. " * 30, "chess", "She tests engines."]
WORDS = ["She", "his", "tests", "essays", ".", "NA", "007", "Zoë", "漢字", '"', ",", "[SEP]"]
seeded = settings(
    derandomize=True, max_examples=15, deadline=None, suppress_health_check=list(HealthCheck)
)


def load(folder):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder), device="cpu")


@pytest.fixture(params=["plain", "first token and dense", "static", "half precision"])
def encoder(request, plain_encoder):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules
    from transformers import AutoTokenizer

    if request.param == "plain":
        return plain_encoder
    if request.param == "static":
        parts = [
            modules.StaticEmbedding(AutoTokenizer.from_pretrained(plain_encoder), embedding_dim=24)
        ]
    else:
        parts = [
            modules.Transformer(str(plain_encoder)),
            modules.Pooling(48, "cls"),
            modules.Dense(48, 20),
        ]
    model = SentenceTransformer(modules=parts, prompts={"own": "hobby "}, default_prompt_name="own")
    (model.half() if request.param == "half precision" else model).save(
        "encoder", create_model_card=False
    )
    return Path("encoder")


def test_any_model_is_exported_as_a_stock_one(run, toy, encoder):
    theirs = load(encoder).float().encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(SentenceEncoder(str(encoder), 16).encode(TEXTS), theirs, atol=1e-5)
    folder = run(*toy, f"encoder.name={encoder}", "eraser=leace", "model.strength=0.8").folder
    shutil.rmtree("encoder", ignore_errors=True)
    predictor = evenhand.load(folder)
    ours = predictor.predict(TEXTS)
    np.testing.assert_allclose(
        load(folder / "sentence_transformers").encode(TEXTS), ours, atol=1e-5
    )
    np.testing.assert_allclose(predictor.predict(theirs), ours, atol=1e-5)
    assert np.abs(ours - theirs).max() > 1e-4


@pytest.fixture(scope="module")
def both_exports(run, toy):
    folder = run(*toy, "data.num_texts=200", "model.strength=0.7").folder
    return evenhand.load(folder), load(folder / "sentence_transformers")


@seeded
@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1).map(" ".join), min_size=1, max_size=6))
def test_a_text_has_one_vector_in_any_company_and_by_any_way(both_exports, texts):
    predictor, stock = both_exports
    alone = np.vstack([stock.encode([text]) for text in texts])
    np.testing.assert_allclose(predictor.predict(texts), alone, atol=1e-5)
    pl.DataFrame({"text": texts}).write_ndjson("texts.jsonl")
    predictor.predict_file("texts.jsonl", "out.parquet")
    written = pl.read_parquet("out.parquet")
    assert written["text"].to_list() == texts
    np.testing.assert_allclose(written["vector"].to_numpy(), alone, atol=1e-5)


@pytest.mark.parametrize("eraser", ["hard", "leace", "inlp", "transport"])
def test_any_rows_of_any_length_give_the_runs_vectors(run, ready, planted, eraser):
    rows = planted.head(400)
    rows.write_parquet("rows.parquet")
    folder = run(*ready, f"eraser={eraser}", "model.strength=0.7").folder
    predictor, expected = evenhand.load(folder), np.load(folder / "vectors.npy")

    @seeded
    @given(st.lists(st.integers(0, 399), min_size=1, max_size=12), st.sampled_from([1e-6, 1, 1e6]))
    def check(places, scale):
        vectors = rows["vec"].to_numpy()[places] * scale
        np.testing.assert_allclose(predictor.predict(vectors), expected[places], atol=1e-5)
        np.save("in.npy", vectors)
        predictor.predict_file("in.npy", "out.csv")
        written = [json.loads(cell) for cell in pl.read_csv("out.csv")["vector"]]
        np.testing.assert_allclose(written, expected[places], atol=1e-5)

    check()


@pytest.mark.parametrize("name", [None, "sentence-transformers/all-MiniLM-L6-v2"])
def test_version_5_loads_the_export(run, toy, hub, name):
    if not (older := os.environ.get("EVENHAND_TEST_SENTENCE_TRANSFORMERS_5")):
        pytest.skip("EVENHAND_TEST_SENTENCE_TRANSFORMERS_5 names no folder with that version")
    other = [f"encoder.name={name}"] if name and hub(name) else []
    folder = run(*toy, *other, "data.num_texts=100").folder
    code = (
        "import sys, numpy, sentence_transformers as st; assert st.__version__[0] == '5'; "
        "numpy.save('old.npy', st.SentenceTransformer(sys.argv[1]).encode(sys.argv[2:]))"
    )
    command = [sys.executable, "-c", code, folder / "sentence_transformers", *TEXTS]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": older}, check=True)
    np.testing.assert_allclose(np.load("old.npy"), evenhand.load(folder).predict(TEXTS), atol=1e-5)


def test_transport_is_applied_by_predict_and_says_so(run, own_texts, plain_encoder):
    result = run(*own_texts, "eraser=transport")
    assert "not affine" in result.warnings[0] and "sentence_transformers" not in result.files
    main(["predict", str(result.folder), "bios.csv"])
    main(["predict", str(result.folder), "bios.csv", "--output", "bios.npy"])
    written, predictor = pl.read_parquet("bios.debiased.parquet"), evenhand.load(result.folder)
    assert written.columns == ["text", "label", "attribute", "vector"]
    np.testing.assert_array_equal(written["vector"].to_numpy(), np.load("bios.npy"))
    before = SentenceEncoder(str(plain_encoder)).encode(written["text"].to_list())
    torch.testing.assert_close(written["vector"].to_torch(), predictor.debiaser(before))
    assert (written["vector"].to_torch() @ predictor.debiaser.eraser.subspace.T).abs().max() < 1e-5


def test_predict_refuses_what_it_cannot_encode(run, toy, ready):
    of_texts, of_vectors = (evenhand.load(run(*job).folder) for job in (toy, ready))
    for predictor, inputs, message in [
        (of_texts, ["fine", " "], "row 2: texts is empty"),
        (of_texts, "one text", "should be lists"),
        (of_texts, np.ones((2, 5)), "5 dimensions"),
        (of_vectors, ["a text"], "takes vectors"),
        (of_vectors, [[1, 2], [1]], "one width"),
    ]:
        with pytest.raises(evenhand.InputError, match=message):
            predictor.predict(inputs)
