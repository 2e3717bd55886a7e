import random

import polars as pl
import pytest

from evenhand.claims.augment import SCHEMA
from evenhand.claims.augment.contrast import contrast_rows
from evenhand.claims.augment.eda import EDA
from evenhand.claims.augment.generated import CrossAug, Paraphrase
from evenhand.claims.augment.graft import Graft
from evenhand.claims.augment.swap import Swap

TRAIN = [
    ("Bo is Danish.", "Bo is a Danish poet.", "SUPPORTS"),
    ("Bo is Irish.", "Bo is a Danish poet.", "REFUTES"),
    ("The ship is Danish.", "It is a Danish ship.", "SUPPORTS"),
]


def frame(rows):
    return pl.DataFrame(rows, SCHEMA, orient="row")


def test_contrast_rows_flip_the_label_with_each_change():
    assert contrast_rows("It opened in 1990.", "Opened: May 1990.", "It opened in 2004.") == [
        ("It opened in 2004.", "Opened: May 1990.", "REFUTES"),
        ("It opened in 1990.", "Opened: May 2004.", "REFUTES"),
        ("It opened in 2004.", "Opened: May 2004.", "SUPPORTS"),
    ]
    assert len(contrast_rows("In 1990.", "1990 and again 1990", "In 2004.")) == 1
    assert contrast_rows("In 1990.", "1990", "in 1990") == []


def test_swap_carries_a_mined_substitution_to_other_rows_and_is_cached(monkeypatch):
    new, _ = Swap(rate=1).rows_for(frame(TRAIN), frame([]))
    assert ("The ship is Irish.", "It is a Irish ship.", "SUPPORTS") in new.rows()
    assert ("The ship is Irish.", "It is a Danish ship.", "REFUTES") in new.rows()
    monkeypatch.setattr(Swap, "generate", lambda *_: pytest.fail("generated twice"))
    assert Swap(rate=1).rows_for(frame(TRAIN), frame([]))[0].equals(new)


@pytest.mark.parametrize(
    "claim", ["The ship is Danish.", "The ship is Irish."], ids=["source", "result"]
)
def test_no_new_row_comes_from_or_goes_into_an_evaluation_set(claim):
    new, _ = Swap(rate=1).rows_for(frame(TRAIN), frame([(claim, "other", "REFUTES")]))
    assert len(new) and "The ship is Irish." not in new["claim"]


def test_eda_uses_wordnet_and_spares_numbers_and_negations(tmp_path):
    for kind in ("noun", "verb", "adj", "adv"):
        (tmp_path / f"data.{kind}").write_text(
            "  licence\n01 00 n 02 film 0 moving_picture 0 000 | gloss\n"
        )
    rows = [("The film was not shown in 1999 to two critics.", "e", "SUPPORTS")] * 100 + [
        ("门", "e", "REFUTES")
    ]
    *claims, chinese = (
        row[0] for row in EDA(rate=0.3, wordnet=str(tmp_path)).generate(rows, random.Random(0))
    )
    assert all({"not", "1999", "two"} <= set(claim.rstrip(".").split()) for claim in claims)
    assert (
        any("moving picture" in claim for claim in claims)
        and len(set(claims)) > 20
        and chinese == "门"
    )


def test_the_generators_run_on_a_real_model(hub):
    model = {
        "generator": str(hub("google/flan-t5-small")),
        "prompt": "Translate to German: {claim}",
    }
    paraphrased = Paraphrase(**model).generate(TRAIN, random.Random(0))
    assert [row[1:] for row in paraphrased] == [row[1:] for row in TRAIN] and "ist" in paraphrased[
        0
    ][0]
    assert (paraphrased[0][0], TRAIN[0][1], "REFUTES") in CrossAug(**model).generate(
        TRAIN, random.Random(0)
    )


@pytest.mark.parametrize(
    ("refuted", "grafted"),
    [
        ("Oslo is a small town.", "Oslo , a port , is a small town in Norway ."),
        ("Oslo is not a large city.", "Oslo , a port , is not a large city in Norway ."),
        ("Lima is a large city.", None),
        ("OSLO is a large city.", None),
    ],
)
def test_a_graft_turns_both_labels_round(refuted, grafted):
    claim, evidence = "Oslo is a large city.", "Oslo , a port , is a large city in Norway ."
    rows = [(claim, evidence, "SUPPORTS"), (refuted, evidence, "REFUTES")]
    expected = [(claim, grafted, "REFUTES"), (refuted, grafted, "SUPPORTS")] if grafted else []
    assert Graft(rate=0).generate(rows, random.Random(0)) == expected
