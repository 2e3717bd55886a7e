import numpy as np
import polars as pl
import pytest
import torch
from common import trainer
from fairlearn.metrics import true_positive_rate_difference
from torch.nn.functional import one_hot
from torch.utils.data import DataLoader

import evenhand
from evenhand.cli import main
from evenhand.erasure import leace
from evenhand.result import Result
from evenhand.sentences.erasers import LEACE
from evenhand.sentences.heads import independence_weights
from evenhand.sentences.metrics import TPRGap, tpr_gap
from evenhand.sentences.module import SentenceDebias
from evenhand.sentences.swaps import Swapper
from evenhand.words.lexicon import Lexicon, LexiconFile


def test_the_gap_equals_fairlearns_and_leaves_out_a_rare_group():
    preds, target, groups = torch.randint(3, (3, 900))
    theirs = [
        true_positive_rate_difference(target == label, preds == label, sensitive_features=groups)
        for label in range(3)
    ]
    metric = TPRGap()
    for part in torch.stack([preds, target, groups]).chunk(4, 1):
        metric.update(*part)
    metric.update(*torch.tensor([[0, 1], [0, 0], [3, -1]]))
    assert metric.compute() == pytest.approx(np.sqrt(np.mean(np.square(theirs))), abs=1e-6)
    assert tpr_gap(preds, target, target).isnan()


def test_leace_within_labels_leaves_no_covariance_within_them_and_keeps_the_label(planted):
    x, labels = planted["vec"].to_torch(), planted["job"].to_torch()
    groups = (planted["sex"] == "m").to_torch().long()
    unexplained = groups - torch.stack([groups[labels == n].float().mean() for n in (0, 1)])[labels]
    within, plain = leace(x, groups, labels)(x), leace(x, groups)(x)
    assert (unexplained @ within).abs().max() < 0.1 < 100 < (unexplained @ x).abs().max()
    apart = [each[labels == 1, 0].mean() - each[labels == 0, 0].mean() for each in (within, plain)]
    assert apart[0] > 2.7 > 1.5 > apart[1]


def test_the_weights_make_label_and_group_independent():
    labels, groups = torch.randint(3, (500,)), (torch.rand(500) < 0.3).long()
    groups[:200] = labels[:200] % 2
    joint = (one_hot(labels).T * independence_weights(labels, groups)) @ one_hot(groups).float()
    torch.testing.assert_close(joint, labels.bincount().outer(groups.bincount()) / 500)


@pytest.mark.parametrize(
    "remedy",
    [
        "eraser=hard",
        "eraser=leace",
        "eraser=inlp",
        "eraser=transport",
        "eraser=none model.reweight=true",
    ],
)
def test_each_remedy_closes_a_planted_gap(run, ready, remedy):
    result = run(*ready, *remedy.split(), "eraser.iterations=1")
    metrics = result.metrics
    assert metrics["before/tpr_gap"] > 0.2 and metrics["after/tpr_gap"] < 0.07
    assert metrics["after/accuracy"] > 0.9 and not result.warnings
    rates = pl.read_csv(result.folder / "rates.csv")
    gaps = rates.group_by("label").agg(pl.col("after").max() - pl.col("after").min())["after"]
    assert gaps.pow(2).mean() ** 0.5 == pytest.approx(metrics["after/tpr_gap"], abs=1e-6)


def test_plain_leace_widens_the_gap_and_the_run_says_so(run, ready, capsys):
    metrics = run(*ready, "eraser=leace", "eraser.within_label=false").metrics
    assert metrics["after/linear_probe"] < 0.56 and metrics["after/accuracy"] < 0.8
    assert metrics["after/tpr_gap"] > metrics["before/tpr_gap"]
    assert "the TPR gap grew" in capsys.readouterr().err


def test_no_row_is_scored_by_an_eraser_that_was_fitted_on_it(run, ready, planted):
    """If LEACE had seen all the folds, the groups would differ in a held-out one in just the way
    that cancels the others, and a probe on noise would fall well below chance."""
    noise = np.random.default_rng(1).normal(size=(400, 100)).astype("float32")
    planted.head(400).with_columns(vec=noise).write_parquet("rows.parquet")
    metrics = run(*ready, "eraser=leace", "data.label=null").metrics
    assert 0.42 < metrics["after/linear_probe"] < 0.58


def test_hard_erasure_needs_no_labels(run, own_texts):
    unlabelled = run(*own_texts)
    labelled = run(*own_texts, "data.label=label", "data.attribute=attribute")
    metrics = labelled.metrics
    assert metrics["after/swap_distance"] < metrics["before/swap_distance"] / 5
    assert metrics["after/tpr_gap"] < metrics["before/tpr_gap"] / 2
    assert "after/accuracy" not in unlabelled.metrics and unlabelled.objective_value() > 0
    first, second = (
        evenhand.load(each.folder).debiaser.eraser.read for each in (unlabelled, labelled)
    )
    torch.testing.assert_close(first, second)


def test_a_sweep_encodes_once_and_a_run_is_evaluated_again(toy, run, monkeypatch):
    first = run(*toy)
    monkeypatch.setattr("sentence_transformers.SentenceTransformer", None)
    main(["-m", *toy, "eraser=none,leace", "seed=1", "logger=none", "hydra.sweep.dir=sweep"])
    for folder, changes in (("same", []), ("weak", ["model.strength=0"])):
        main(["evaluate", str(first.folder), *changes, f"hydra.run.dir={folder}"])
    same, weak = (Result.read(first.folder.cwd() / name).metrics for name in ("same", "weak"))
    assert same == pytest.approx(first.metrics)
    assert weak["after/swap_distance"] == pytest.approx(weak["before/swap_distance"])


def test_swapping_keeps_case_and_whole_words():
    swapper = Swapper(LexiconFile().read())
    assert swapper.versions("Mr. Hehn told HIS mother: he's here.") == [
        "Mrs. Hehn told HER mother: she's here.",
        "Mr. Hehn told HIS father: he's here.",
    ]
    assert not swapper.can_swap("The manager is there.")
    assert Swapper(Lexicon(defining=[["她", "他"]])).versions("他是医生") == [
        "她是医生",
        "他是医生",
    ]


def test_swapping_knows_accents_and_vowel_signs_as_parts_of_words():
    swapper = Swapper(Lexicon(defining=[["Königin", "König"], ["she", "he"], ["नारी", "नर"]]))
    assert swapper.versions("Ko\u0308nig") == ["Königin", "König"]
    assert swapper.can_swap("वह नर।")
    assert not swapper.can_swap("he\u0301 किनारा वानर")


@pytest.mark.filterwarnings("ignore")
def test_plain_loaders_and_a_checkpoint(planted):
    rows = [
        {"vectors": torch.tensor(vector), "labels": job, "groups": int(sex == "m")}
        for job, sex, vector in planted.iter_rows()
    ]
    model, runner = SentenceDebias(eraser=LEACE()), trainer(max_epochs=1)
    runner.fit(model, DataLoader(rows[:2000], 300), DataLoader(rows[2000:2400], 300))
    (metrics,) = runner.test(model, DataLoader(rows[2400:], 300), verbose=False)
    assert metrics["after/tpr_gap"] < 0.1 < metrics["before/tpr_gap"]
    runner.save_checkpoint("model.ckpt", weights_only=False)
    twin, vectors = (
        SentenceDebias.load_from_checkpoint("model.ckpt", weights_only=True),
        torch.randn(5, 16),
    )
    torch.testing.assert_close(twin(vectors), model(vectors))


def test_surgeons_and_nurses(run, real_data, hub):
    hub("sentence-transformers/all-MiniLM-L6-v2")
    job = ["model=sentence_debias", "data=texts", f"data.path={real_data}/bios/surgeon_nurse.jsonl"]
    job += ["data.label=label", "data.attribute=gender", "export=false"]
    hard, weighted = (run(*job, f"model.reweight={flag}").metrics for flag in (False, True))
    assert hard["before/tpr_gap"] > 0.18 and hard["after/tpr_gap"] <= 0.08
    assert hard["after/accuracy"] >= 0.925 and weighted["after/tpr_gap"] <= 0.06
    assert hard["before/stsb"] == pytest.approx(0.8203, abs=1e-3)
    assert hard["after/stsb"] == pytest.approx(hard["before/stsb"], abs=0.01)
