"""A loaded run gives each row the same prediction in any company, and keeps ids as written."""

import csv
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import evenhand

seeded = settings(
    derandomize=True, max_examples=12, deadline=None, suppress_health_check=list(HealthCheck)
)

# Many of these would be one node to a reader that parsed numbers or gaps, or ignored case.
IDS = ["7", "007", "7.0", "1e3", "1000", "-3", "0", "9007199254740992", "9007199254740993"]
IDS += ["NA", "null", "NaN", "true", "ann", "Ann", "Zoë", "漢字", "🙂", "source", "#metoo", "%20"]
IDS += ["Lee, Ann", "a;b", "a|b", '5" disk', "two\nlines", "C:\\new", "=1+1", "@ann", "[1]"]
PAIRS = st.lists(st.tuples(st.sampled_from(IDS), st.sampled_from(IDS)), min_size=1, max_size=8)
# Text that the tokenizer mostly does not know is refused, so an odd word stands among known ones.
PHRASES = ["the door", "is red", "paris", "the NA is red", "007 is in paris", "Zoë is in oslo"]
PHRASES += ["the 漢字 car is only red", "a red 🙂 car", ",", 'a " door is red', "[SEP]"]
LONG_TEXT = "the door is red . " * 60
TEXTS = st.lists(st.sampled_from(PHRASES), min_size=1, max_size=5).map(" ".join)
TEXTS |= st.just(LONG_TEXT)
CLAIMS = st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=6)


def write_csv(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


def predict(predictor, rows):
    first, second = map(list, zip(*rows, strict=True))
    return predictor.predict(first, second)


def assert_same_in_any_company(predictor, rows, data):
    """Each row alone, beside the same rows reordered, repeated and cut into batches."""
    alone = pl.concat(predict(predictor, [row]) for row in rows)
    places = st.lists(st.integers(0, len(rows) - 1), min_size=1, max_size=12)
    for batch in data.draw(st.lists(places, min_size=1, max_size=3)):
        together = predict(predictor, [rows[place] for place in batch])
        assert_frame_equal(together, alone[batch], abs_tol=1e-4)


def assert_a_file_comes_back(predictor, header, rows):
    predictor.predict_file(write_csv(Path("in.csv"), header, rows), "out.jsonl")
    written = list(map(json.loads, Path("out.jsonl").read_bytes().splitlines()))
    assert [tuple(row[name] for name in header) for row in written] == rows
    expected = predict(predictor, rows)
    assert_frame_equal(pl.DataFrame(written).drop(header), expected, check_dtypes=False)


@pytest.fixture(
    scope="module",
    params=[["model=gcn", "postprocess=thresholds"], ["model=gfame_pp", "decoder=pair_features"]],
    ids=["stored embeddings", "pair features"],
)
def links(request, run, tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("graph"), np.random.default_rng(0)
    nodes = [[name, "xy"[place % 2], random.normal()] for place, name in enumerate(IDS)]
    edges = [[u, v] for u in IDS for v in IDS if u < v and random.random() < 0.4]
    result = run(
        *request.param,
        "data=edges",
        f"data.nodes={write_csv(folder / 'nodes.csv', ['id', 'group', 'size'], nodes)}",
        f"data.edges={write_csv(folder / 'edges.csv', ['source', 'target'], edges)}",
        "data.sensitive=group",
        "model.width=8",
        "trainer.max_epochs=5",
    )
    return evenhand.load(result.folder)


@pytest.fixture(scope="module", params=["verifier", "cffv"])
def verdicts(request, run, small_claims):
    return evenhand.load(run(f"model={request.param}", *small_claims).folder)


def test_each_id_is_a_node_of_its_own(links):
    assert links.recommend(1)["source"].to_list() == IDS


@seeded
@given(pairs=PAIRS, data=st.data())
def test_a_pair_scores_the_same_in_any_company_and_either_way_round(links, pairs, data):
    assert_same_in_any_company(links, pairs, data)
    turned = [(target, source) for source, target in pairs]
    assert_frame_equal(predict(links, turned), predict(links, pairs), abs_tol=1e-4)


@seeded
@given(pairs=PAIRS)
def test_a_file_of_pairs_comes_back_with_its_ids(links, pairs):
    assert_a_file_comes_back(links, ["source", "target"], pairs)


@seeded
@given(sources=st.lists(st.sampled_from(IDS), min_size=1, max_size=6), k=st.integers(1, 4))
def test_a_nodes_list_is_the_same_whoever_else_asks(links, sources, k):
    everyone = links.recommend(4).filter(pl.col("rank") <= k)
    expected = pl.concat(everyone.filter(source=source) for source in dict.fromkeys(sources))
    assert_frame_equal(links.recommend(k, sources), expected, abs_tol=1e-4)
    assert set(expected["target"]) <= set(IDS)


@seeded
@given(rows=CLAIMS, data=st.data())
def test_a_claim_scores_the_same_in_any_company(verdicts, rows, data):
    assert_same_in_any_company(verdicts, rows, data)


@seeded
@given(rows=CLAIMS)
def test_a_file_of_claims_comes_back_with_its_texts(verdicts, rows):
    assert_a_file_comes_back(verdicts, ["claim", "evidence"], rows)
