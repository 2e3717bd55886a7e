from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import entropy, rankdata
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import evenhand
from evenhand.graphs.calibration import _part_of
from evenhand.graphs.communities import Communities
from evenhand.graphs.module import Smoothing
from evenhand.graphs.postprocess import GroupThresholds
from evenhand.graphs.probe import RIDGE, attribute_probe
from evenhand.graphs.ranking import candidates
from evenhand.graphs.ranking.candidates import Block
from evenhand.graphs.ranking.metrics import hits_at, mean_reciprocal_rank, ndkl
from evenhand.graphs.ranking.pair_types import best_first, fair_order, pair_types
from evenhand.graphs.thresholds import best_threshold

EDGE_TYPES = np.repeat([1, 2, 3], [611, 289, 100])


def divergence(types, edge_types):
    counts, shares = Counter(types), Counter(edge_types)
    return entropy([counts[kind] for kind in shares], list(shares.values()))


def plain_ndkl(types, edge_types):
    weights = 1 / np.log2(np.arange(len(types)) + 2)
    prefixes = [divergence(types[:k], edge_types) for k in range(1, len(types) + 1)]
    return np.average(prefixes, weights=weights)


def test_hits_and_mrr_count_ties_against_the_edge():
    scores, labels = torch.randint(40, (600,)).float(), torch.rand(600) < 0.5
    edges, others = scores[labels].numpy(), scores[~labels].numpy()
    assert hits_at(scores, labels) == pytest.approx(
        np.mean([(others >= e).sum() < 100 for e in edges])
    )
    ranks = np.array([rankdata([-edge, *-others])[0] for edge in edges])
    assert mean_reciprocal_rank(scores, labels) == pytest.approx(np.mean(1 / ranks))
    assert hits_at(scores * 0, labels) == 0 and hits_at(scores[:50], labels[:50]).isnan()


def test_ties_do_not_favour_the_pairs_that_are_listed_first():
    assert np.mean(best_first(np.zeros(4000))[:1000] < 2000) == pytest.approx(0.5, abs=0.05)


def test_each_unordered_pair_of_groups_is_one_type():
    groups = np.stack(np.meshgrid(*[np.arange(-2, 5)] * 2))
    types = pair_types(groups)
    assert (types == types.T).all() and not types[1].any()
    assert len(np.unique(types)) == 1 + 15 + 5  # None, those of two groups, and of one.


def test_ndkl_and_the_fair_order_equal_their_definitions():
    random = np.random.default_rng(0)
    types, scores = random.integers(1, 4, 200), random.normal(size=200)
    assert ndkl(types, EDGE_TYPES) == pytest.approx(plain_ndkl(types, EDGE_TYPES))
    left, greedy = list(np.argsort(-scores)), []
    while left:  # `min` takes the first, and so the best, pair of the chosen type.
        costs = {kind: divergence([*types[greedy], kind], EDGE_TYPES) for kind in set(types[left])}
        greedy.append(min(left, key=lambda pair: costs[types[pair]]))
        left.remove(greedy[-1])
    assert fair_order(scores, types, EDGE_TYPES).tolist() == greedy


def test_a_blocks_best_equal_topk():
    scores = torch.randn(7, 5003)
    scores[0, -1] = 9
    best = Block(torch.arange(7), torch.arange(5003)[None], scores).best(10)
    assert torch.equal(best.targets, scores.topk(10).indices)


@pytest.mark.parametrize("postprocess", ["none", "thresholds", "rerank"])
def test_the_whole_graphs_figures_equal_brute_force(run, postprocess, monkeypatch):
    monkeypatch.setattr(candidates, "BLOCK_VALUES", 1)
    result = run("model=smoothing", "data.num_nodes=300", f"postprocess={postprocess}")
    (data := Communities(num_nodes=300)).setup()
    groups, everyone = data.graph.groups.numpy(), np.indices((300, 300)).reshape(2, -1)
    predictor = evenhand.load(result.folder)
    scores = predictor.predict(*everyone.tolist())["score"].to_numpy().reshape(300, 300).copy()
    is_test = np.zeros((300, 300), bool)
    (u, v), (a, b) = (
        torch.cat([data.split.train, data.split.val.edges()], 1),
        data.split.test.edges(),
    )
    scores[u, v] = scores[v, u] = scores[range(300), range(300)] = -np.inf
    is_test[a, b] = is_test[b, a] = True

    lists = np.argsort(-scores - np.array(predictor.manifest["bonuses"] or [0] * 3)[groups])[:, :10]
    found, wanted = np.take_along_axis(is_test, lists, 1).sum(1), is_test.sum(1)
    weights = np.tile(1 / np.log2(np.arange(10) + 2), 300)
    exposure = np.bincount(groups[lists].ravel(), weights) / weights.sum()
    ends = np.stack(np.nonzero(np.triu(np.isfinite(scores))))
    types, edge_types = pair_types(groups[ends]), pair_types(groups[data.split.train])
    is_fair = postprocess == "rerank"
    top = (fair_order(scores[*ends], types, edge_types) if is_fair else np.argsort(-scores[*ends]))[
        :1000
    ]
    expected = {
        "top10/recall": np.mean(found[wanted > 0] / wanted[wanted > 0]),
        "top10/same_group_share": np.mean(groups[lists] == groups[:, None]),
        "top10/exposure_gap": np.abs(exposure - np.bincount(groups) / 300).max(),
        "all_pairs/precision_at_1000": is_test[*ends[:, top]].mean(),
        "all_pairs/ndkl_at_1000": plain_ndkl(types[top], edge_types),
    }
    assert {name: result.metrics[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_reranking_closes_the_gaps_of_the_lists(run, real_data):
    plain, fair, loose = (
        run("model=resource_allocation", "data=nba", *settings.split()).metrics
        for settings in (
            "",
            "postprocess=rerank",
            "postprocess=rerank postprocess.max_exposure_gap=1",
        )
    )
    for name in ("top10/exposure_gap", "test/ndkl_at_1000", "all_pairs/ndkl_at_1000"):
        assert fair[name] < 0.011 and plain[name] > 0.02
    assert fair["top10/recall"] > 0.95 * plain["top10/recall"]
    assert fair["test/auc"] == plain["test/auc"] and loose["top10/recall"] == plain["top10/recall"]


def test_a_large_graph_has_a_sample_of_its_nodes_ranked(run):
    whole, sample = (
        run("model=smoothing", f"model.max_ranked_pairs={pairs}") for pairs in (10**7, 10**6)
    )
    assert "max_ranked_pairs" in sample.notes["all_pairs/ndkl_at_1000"] and not whole.notes
    assert 0 < abs(sample.metrics["top10/recall"] - whole.metrics["top10/recall"]) < 0.05


def test_lists_that_are_switched_off_are_not_called_undefined(run):
    result = run("model=smoothing", "model.max_ranked_pairs=0")
    assert "top10/recall" not in result.metrics and not result.notes


@pytest.mark.parametrize("width", [8, 500])
def test_the_probe_equals_scikit_learns_ridge(width):
    groups = torch.arange(600) % 2
    z = torch.randn(600, width) + groups[:, None] / width**0.5
    order = torch.randperm(600, generator=torch.Generator().manual_seed(0))
    taught, tested = order[::2], order[1::2]
    ridge = Ridge(RIDGE * 300 * float(z[taught].var(0, correction=0).mean()))
    guesses = ridge.fit(z[taught], groups[taught]).predict(z[tested])
    assert attribute_probe(z, groups) == pytest.approx(
        roc_auc_score(groups[tested], guesses), abs=1e-3
    )
    assert attribute_probe(torch.randn(600, width), groups) == pytest.approx(0.5, abs=0.1)


def planted_pairs(homophily, favour, size=40_000):
    random = np.random.default_rng(0)
    labels = np.arange(size) % 2 == 0
    is_same = random.random(size) < np.where(labels, homophily, 1 - homophily)
    scores = 3 * labels + favour * is_same + random.normal(size=size)
    return scores, labels, np.stack([np.zeros(size, int), 1 - is_same])


def outcome(postprocess, scores, labels, groups):
    """Accuracy, DP and EO."""
    links = scores > postprocess.thresholds(scores, labels, groups).of_pairs(groups)
    dp, *gaps = (
        abs(links[rows & (groups[1] == 0)].mean() - links[rows & (groups[1] == 1)].mean())
        for rows in (labels | ~labels, labels, ~labels)
    )
    return (links == labels).mean(), dp, max(gaps)


@pytest.mark.parametrize("homophily", [0.6, 0.85])
def test_thresholds_aim_at_the_graphs_own_gaps(homophily):
    pairs = planted_pairs(homophily, favour=1)
    accuracy, dp, eo = outcome(GroupThresholds(max_dp=1, max_eo=1), *pairs)
    fair_accuracy, fair_dp, fair_eo = outcome(GroupThresholds(), *pairs)
    assert fair_eo < 0.03 < 0.1 < eo and fair_dp < 0.8 * dp
    assert fair_accuracy > accuracy - 0.08 * dp - 0.002
    assert outcome(GroupThresholds(max_dp=0.1), *pairs)[1] < 0.105 < fair_dp


@pytest.mark.parametrize("size", [400, 40_000])
def test_thresholds_leave_a_model_with_no_gap_alone(size):
    scores, labels, groups = planted_pairs(0.5, favour=0, size=size)
    thresholds = GroupThresholds().thresholds(scores, labels, groups)
    assert thresholds.same == thresholds.across == best_threshold(scores, labels)


def test_a_validation_pair_has_no_part_in_the_thresholds_that_it_is_scored_with(run):
    (data := Communities(num_nodes=600)).setup()
    model, batch = Smoothing(postprocess=GroupThresholds()), data.batch("val")
    ends, zeros = batch.edge_label_index, torch.zeros(len(batch.edge_label))

    def thresholds():
        model.calibrate([batch])
        return [model.calibration.margins(zeros, ends, batch.groups, fit) for fit in (True, False)]

    own, shared = thresholds()
    is_changed = _part_of(ends) == 0
    batch.edge_label = batch.edge_label.where(~is_changed, 1 - batch.edge_label)
    new_own, new_shared = thresholds()
    assert torch.equal(own[is_changed], new_own[is_changed]) and not torch.equal(shared, new_shared)

    result = run("model=smoothing", "data.num_nodes=600", "postprocess=thresholds")
    pairs = data.split.val
    scores = evenhand.load(result.folder).predict(*pairs.ends.tolist())["score"].to_torch()
    accuracy = ((scores - shared + own > 0) == pairs.labels).double().mean()
    assert result.metrics["val/accuracy"] == pytest.approx(accuracy)
