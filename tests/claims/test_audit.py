import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact

from evenhand.claims.audit import giveaway_table


def random_claims(count, seed):
    random = np.random.default_rng(seed)
    claims = [" ".join(f"w{n}" for n in random.zipf(1.5, 8) % 500) for _ in range(count)]
    return pl.DataFrame({"claim": claims, "label": random.choice(["SUPPORTS", "REFUTES"], count)})


def test_random_labels_have_no_giveaway_however_often_a_claim_repeats():
    rows = random_claims(2000, seed=0)
    assert giveaway_table(pl.concat([rows, *[rows.head(5)] * 50])).is_empty()


def test_a_planted_giveaway_has_fishers_p_value():
    rows = [(f"never {n}", "REFUTES" if n < 28 else "SUPPORTS") for n in range(30)]
    rows += [(f"often {n}", "REFUTES" if n < 10 else "SUPPORTS") for n in range(70)]
    table = giveaway_table(pl.DataFrame(rows, ["claim", "label"], orient="row"))
    (never,) = table.filter(ngram="never").to_dicts()
    tests = 2 * (2 + 70 + 100)  # For each label: two words, the numbers, and the bigrams.
    exact = fisher_exact([[28, 2], [10, 60]], alternative="greater").pvalue
    assert (never["label"], never["rows"]) == ("REFUTES", 28)
    assert never["p_value"] == pytest.approx(exact * tests)


def test_the_ngram_model_finds_the_planted_shortcut_with_no_encoder(run, capsys):
    result = run("model=ngrams", "encoder.name=nowhere")
    assert result.metrics["val/accuracy"] > 0.85 > 0.55 > result.metrics["val/accuracy_majority"]
    assert result.metrics["test/accuracy"] == 0.5 and not result.pretrained
    ngrams = pl.read_csv(result.folder / "giveaways.csv")["ngram"]
    assert {"often", "only"} <= set(ngrams) and ngrams.str.contains("often|only").all()
    assert "'only' (REFUTES)" in capsys.readouterr().err
    assert result.data["test"]["overlap_with_train"]["pair"] == 0
