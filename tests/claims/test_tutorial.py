from pathlib import Path

import polars as pl
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from evenhand.result import Result

TINY = "google/bert_uncased_L-2_H-128_A-2"


def test_an_nli_model_is_audited_debiased_and_loaded_in_a_pipeline(follow, small_encoder):
    names = dict(enumerate(["contradiction", "entailment", "neutral"]))
    model = AutoModelForSequenceClassification.from_pretrained(small_encoder, id2label=names)
    model.save_pretrained("nli")
    AutoTokenizer.from_pretrained(small_encoder).save_pretrained("nli")
    smaller = {
        "fever import Fever": "toy import ToyClaims as Fever",
        '"in_domain"': '"val"',
        '"symmetric_v2"': '"test"',
        "sample(1000,": "sample(300,",
        "cross-encoder/nli-MiniLM2-L6-H768": "nli",
        TINY: str(small_encoder),
        "data=claims": "data=claims logger=none",
    }
    verify = follow("tutorials/nli.md", smaller)["verify"]
    audit, released, debiased = (
        Result.read(Path("outputs", name)) for name in ("audit", "released", "debiased")
    )

    assert audit.metrics["ordinary/accuracy"] > 0.8 and audit.metrics["symmetric/accuracy"] == 0.5
    giveaways = pl.read_csv("outputs/audit/giveaways.csv")
    assert giveaways.filter(ngram="only")["label"].to_list() == ["REFUTES"]

    assert released.details["kept_head"] and debiased.details["kept_head"]
    assert released.metrics["symmetric/accuracy_two_way"] >= released.metrics["symmetric/accuracy"]

    rows = pl.read_csv("symmetric.csv")
    found = pl.DataFrame(verify(rows.select(text="evidence", text_pair="claim").to_dicts()))
    assert set(found["label"]) == {"SUPPORTS", "REFUTES"}
    accuracy = (found["label"] == rows["label"]).mean()
    assert accuracy == debiased.metrics["symmetric/accuracy_distilled"]
