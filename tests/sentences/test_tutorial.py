from pathlib import Path

import numpy as np
import polars as pl
lazy from sentence_transformers import SentenceTransformer

from evenhand.result import Result


def test_an_encoder_is_debiased_and_loads_in_sentence_transformers(follow, toy, plain_encoder):
    smaller = {
        "model=sentence_debias": " ".join([*toy, "data.stsb=false", "logger=none"]),
        "sentence-transformers/all-MiniLM-L6-v2": str(plain_encoder),
        "seed=0,1,2": "seed=0",
    }
    cosines = follow("tutorials/sentence_encoder.md", smaller)["cosines"]

    runs = [Result.read(file.parent) for file in Path("multirun/erasers").glob("*/result.json")]
    gaps = {run.choices["eraser"]: run.metrics["after/tpr_gap"] for run in runs}
    assert max(gaps["hard"], gaps["leace"]) < gaps["none"] / 2
    assert len(pl.read_csv("report/sentences.csv")) == 3

    (gender_before, _), (gender_after, job_after) = cosines["original"], cosines["debiased"]
    assert gender_after > max(gender_before, job_after)

    written = pl.read_parquet("vectors.parquet")
    assert written.columns == ["text", "job", "gender", "vector"] and len(written) == 1000
    stock = SentenceTransformer("outputs/mine/sentence_transformers")
    expected = stock.encode(written["text"].head(20).to_list())
    np.testing.assert_allclose(written["vector"].head(20).to_numpy(), expected, atol=1e-5)
