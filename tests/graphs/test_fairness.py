from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from sklearn.metrics import roc_auc_score

import evenhand
from evenhand.cli import main
from evenhand.graphs.communities import Communities
from evenhand.graphs.metrics import DemographicParityGap, EqualizedOddsGap, score_pairs
from evenhand.graphs.postprocess import Neutralize
from evenhand.graphs.rates import Rates
from evenhand.graphs.thresholds import best_threshold


def test_the_gaps_equal_fairlearns():
    labels, groups = torch.rand(3000) < 0.5, torch.randint(3, (2, 3000))
    margins = 40 * (torch.randn(3000) + labels + 0.4 * groups[0] - 1)
    ours, y, predicted = (
        score_pairs(margins, labels, groups),
        labels.numpy(),
        (margins > 0).numpy(),
    )
    low, high = np.sort(groups.numpy(), 0)
    for name, keys in {
        "mixed": low == high,
        "subgroup": 3 * low + high,
        "group": np.append(low, high),
    }.items():
        outcomes = np.resize(y, len(keys)), np.resize(predicted, len(keys))
        assert ours[f"dp_{name}"] == pytest.approx(
            demographic_parity_difference(*outcomes, sensitive_features=keys)
        )
        assert ours[f"eo_{name}"] == pytest.approx(
            equalized_odds_difference(*outcomes, sensitive_features=keys)
        )
    assert ours["auc"] == pytest.approx(roc_auc_score(y, margins))


def test_the_gap_metrics_add_up_their_batches():
    labels, groups = torch.rand(900) < 0.5, torch.randint(3, (2, 900))
    margins = torch.randn(900) + labels + 0.4 * groups[0] - 1
    whole = score_pairs(margins, labels, groups)
    gaps = {"dp_group": DemographicParityGap("group"), "eo_mixed": EqualizedOddsGap()}
    for name, metric in gaps.items():
        for rows in torch.arange(900).split(200):
            metric.update(margins[rows].sigmoid(), labels[rows], groups[:, rows])
        assert metric.compute() == pytest.approx(whole[name]) and whole[name] > 0


def test_a_group_without_support_is_left_out_not_counted_as_zero():
    labels, groups = (
        torch.arange(83) % 2 == 0,
        torch.tensor([0] * 40 + [1] * 40 + [2] * 3).repeat(2, 1),
    )
    rates = Rates.of("subgroup", labels & (groups[0] < 2), labels, groups)
    assert rates.equalized_odds() == 0
    assert (rates.support()["groups"], rates.support()["groups_with_tpr"]) == (3, 2)
    assert score_pairs(labels.float(), labels, groups)["dp_mixed"] is None


def test_the_threshold_is_the_most_accurate_one():
    scores, labels = np.array([0.0, 1, 1, 2, 3, 4]), np.array([0, 0, 1, 0, 1, 1], bool)
    assert best_threshold(scores, labels) == 2.5


def test_neutralizing_removes_the_group_means():
    groups = torch.arange(90) % 3
    z = torch.randn(90, 8) + 3 * torch.eye(8)[groups]
    for strength, left in ((1.0, 0.0), (0.5, 0.5)):
        after = Neutralize(strength).eraser(z, groups)(z)
        torch.testing.assert_close(after[groups == 1].mean(0), left * z[groups == 1].mean(0))


def test_thresholds_close_the_gap_on_the_test_pairs(run):
    job = ["model=smoothing", "data.num_nodes=6000", "export=false"]
    plain, fair = (
        run(*job).metrics,
        run(*job, "postprocess=thresholds", "postprocess.max_eo=0.01").metrics,
    )
    assert plain["test/eo_mixed"] > 0.08 and fair["test/eo_mixed"] < 0.04
    assert fair["test/accuracy"] > plain["test/accuracy"] - 0.03


def test_predict_repeats_the_runs_test_metrics_after_a_move(run, small_graph, capsys):
    result = run(*small_graph, "postprocess=thresholds", folder="run")
    Path("run").rename("moved")
    data = Communities(num_nodes=200)
    data.setup()
    (u, v), labels = data.split.test.ends.tolist(), data.split.test.labels.int().tolist()
    pl.DataFrame({"source": u, "target": v, "label": labels}).write_csv("pairs.csv")
    metrics = evenhand.load("moved").predict_file("pairs.csv", "direct.csv").metrics
    assert metrics == pytest.approx({name: result.metrics[f"test/{name}"] for name in metrics})
    assert {"auc", "eo_mixed", "hits_at_100"} < set(metrics)
    main(["predict", "moved", "pairs.csv"])
    written = pl.read_csv("pairs.predictions.csv")
    assert written["source"].to_list() == u and "eo_mixed" in capsys.readouterr().out
    assert written["score"].to_list() == pytest.approx(
        evenhand.load("moved").predict(u, v)["score"].to_list()
    )


def test_on_cora_gfame_is_fairer_than_a_gcn_and_its_terms_buy_accuracy_back(run, real_data):
    def means(model):
        """Over the five documented seeds, since one split's gap is noisy."""
        job = [f"model={model}", "data=cora", "model.max_ranked_pairs=0"]
        runs = [run(*job, f"seed={seed}").metrics for seed in range(5)]
        return {key: np.mean([each[key] for each in runs]) for key in ("test/dp_mixed", "test/auc")}

    gcn, gfame, with_terms = map(means, ("gcn", "gfame", "gfame_pp"))
    assert gfame["test/dp_mixed"] < gcn["test/dp_mixed"] - 0.04
    assert with_terms["test/auc"] >= max(0.9, gfame["test/auc"])


def test_parity_lowers_coras_gap(run, real_data):
    def gap(regularizer):
        """One split's gap is noisy, so it is the mean over five seeds' held-out pairs."""
        runs = [run("data=cora", f"regularizer={regularizer}", f"seed={s}") for s in range(5)]
        return np.mean([each.metrics[f"{s}/dp_mixed"] for each in runs for s in ("val", "test")])

    assert gap("parity") < gap("none") - 0.05
