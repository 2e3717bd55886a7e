import json

import numpy as np
import polars as pl
import pytest

import evenhand


@pytest.fixture
def top_50k(real_data):
    return ["data=vectors", f"data.path={real_data}/glove/glove.6B.50d.top50k.txt"]


def test_the_papers_setting_matches_the_peers(run, top_50k, real_data, vectors_of):
    reference = json.loads((real_data / "glove/reference.json").read_bytes())
    result = run("experiment=glove_debias", *top_50k)
    for stage in ("before", "after"):
        theirs = reference[stage]
        tight = {"direct_bias": theirs["direct_bias"]["non_specific_professions"]}
        for number, test in theirs["weat"].items():
            names = {
                "statistic": "statistic",
                "effect_size": "effect_size_ddof0",
                "p_value": "p_exact_ge",
            }
            tight |= {f"weat{number}_{name}": test[key] for name, key in names.items()}
        loose = {
            name.partition(".")[0]: each["spearman"] for name, each in theirs["similarity"].items()
        }
        loose["analogy_accuracy"] = theirs["google_analogies_top30000"]["accuracy"]
        for expected, tolerance in ((tight, 1e-4), (loose, 1e-3)):
            ours = {name: result.metrics[f"{stage}/{name}"] for name in expected}
            assert ours == pytest.approx(expected, abs=tolerance)
    direction = evenhand.load(result.folder).debiaser.basis[0]
    np.testing.assert_allclose(
        direction, reference["direction"]["g_oriented_she_positive"], atol=1e-5
    )
    written = dict(zip(*vectors_of(result.folder / "vectors.txt"), strict=True))
    for word, vector in reference["after"]["vectors"].items():
        np.testing.assert_allclose(written[word], vector, atol=1e-5)
    for word, projection in reference["after"]["projection_on_g"].items():
        assert written[word] @ direction.numpy() == pytest.approx(projection, abs=1e-5)


def test_all_of_glove_loses_its_direct_bias_and_keeps_its_similarities(run, real_data):
    if not (real_data / "glove/glove.6B.50d.txt").exists():
        pytest.skip("the data folder has only the slice of GloVe")
    result = run("model=hard_debias", "data=glove", "export=false")
    metrics = result.metrics
    assert result.data["vectors"]["rows"] >= 400_000
    assert metrics["before/direct_bias"] > 0.1 and metrics["after/direct_bias"] < 0.005
    assert metrics["after/wordsim353"] == pytest.approx(metrics["before/wordsim353"], abs=0.01)
    assert metrics["after/cluster_accuracy"] > 0.8 and metrics["classifier/precision"] > 0.25


def test_deep_debias_hides_the_bias_from_clusters_and_linear_probes(run, top_50k):
    result = run("experiment=deep_debias", *top_50k)
    metrics = result.metrics
    assert metrics["after/cluster_accuracy"] <= 0.65 and metrics["after/linear_probe"] <= 0.55
    for name in ("wordsim353", "simlex999", "analogy_accuracy"):
        assert metrics[f"after/{name}"] == pytest.approx(metrics[f"before/{name}"], abs=0.015)
    answers = pl.read_csv(result.folder / "analogies.csv").filter(question="he : she = king : ?")
    assert answers["after"][0].startswith("queen,")


@pytest.mark.parametrize("model", ["hard_debias", "deep", "transport"])
def test_three_religions(run, top_50k, model):
    metrics = run(f"model={model}", "lexicon=religion", *top_50k, "export=false").metrics
    assert metrics["after/direct_bias"] < 1e-5 < 0.1 < metrics["before/direct_bias"]


def test_the_default_data_is_berts_whole_words_and_its_run_is_quiet(run, hub, capsys):
    hub("google/bert_uncased_L-2_H-128_A-2")
    result = run("model=hard_debias")
    printed = "".join(capsys.readouterr())
    assert "lexicon:" not in printed and "weat7" not in printed and not result.notes
    assert "babysitter" in result.data["lexicon"]["missing"]["neutral"]
    assert result.metrics["after/weat7_effect_size"] is None
    assert "equally associated" in result.details["undefined_by_design"]["after/weat7_effect_size"]
    text = (result.folder / "vectors.txt").read_text()
    assert "\nnurse " in text and "##" not in text and "[unused" not in text and "[CLS]" not in text
    assert result.metrics["after/direct_bias"] < 1e-5 < 0.03 < result.metrics["before/direct_bias"]


def test_gendered_words_are_spared_and_stereotypes_are_not(run, real_data):
    if not (real_data / "glove/glove.6B.50d.txt").exists():
        pytest.skip("the data folder has only the slice of GloVe")
    folder = run("model=hard_debias", "data=glove").folder
    spared = set(pl.read_csv(folder / "protected.csv")["word"])
    theirs = {
        word for file in real_data.glob("gn_glove/*_file.txt") for word in file.read_text().split()
    }
    assert len(theirs & spared) >= 0.75 * len(theirs)
    assert {"yachtswoman", "great-aunt", "stepsisters"} <= spared
    assert spared.isdisjoint({"midwife", "schoolteacher", "mentor", "toddler", "person", "german"})


def test_transport_hides_the_bias_from_an_rbf_probe(run, top_50k, vectors_of):
    result = run("model=transport", *top_50k)
    metrics = result.metrics
    assert metrics["after/rbf_probe"] <= 0.62 and metrics["after/neighbours_kept"] >= 0.7
    for name, tolerance in (("wordsim353", 0.01), ("simlex999", 0.03)):
        assert metrics[f"after/{name}"] == pytest.approx(metrics[f"before/{name}"], abs=tolerance)
    again = evenhand.load(result.folder).predict(*vectors_of(top_50k[1].partition("=")[2]))
    np.testing.assert_allclose(again, vectors_of(result.folder / "vectors.txt")[1], atol=1e-5)
