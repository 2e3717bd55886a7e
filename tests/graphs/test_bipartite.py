from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from fairlearn.metrics import demographic_parity_difference

import evenhand
from evenhand.graphs.edges import EdgeTables
from evenhand.graphs.kinds import ABSENT
from evenhand.graphs.metrics import score_pairs
from evenhand.graphs.non_edges import NonEdges, pair_ends, pair_keys

RANDOM = np.random.default_rng(0)
USERS, ITEMS = 300, 60
NODES = pl.DataFrame(
    {
        "id": [f"u{n}" for n in range(USERS)] + [f"i{n}" for n in range(ITEMS)],
        "kind": ["user"] * USERS + ["item"] * ITEMS,
        "gender": ["f", "m"] * (USERS // 2) + [None] * ITEMS,
    }
)
EDGES = pl.DataFrame(
    {
        "user": [f"u{n}" for n in RANDOM.integers(USERS, size=2500)],
        "item": [f"i{n}" for n in RANDOM.integers(ITEMS, size=2500)],
    }
)
ALL_KNOWN = pl.col("gender").fill_null("f")


def job(nodes=NODES):
    nodes.write_csv("nodes.csv")
    EDGES.write_csv("edges.csv")
    files = ["data.nodes=nodes.csv", "data.edges=edges.csv", "data.sensitive=gender"]
    return ["model=gcn", "model.width=8", "trainer.max_epochs=20", "data=edges", *files]


@pytest.mark.parametrize(
    ("nodes", "overrides", "sign"),
    [
        (NODES, ["data.node_type=kind"], None),
        (NODES, [], "the two kinds in kind"),
        (NODES.drop("kind"), [], "only one end of each edge has a sensitive value"),
        (NODES.drop("kind").with_columns(ALL_KNOWN), [], "no node is both a source and a target"),
    ],
)
def test_random_edges_between_users_and_items_score_at_chance(nodes, overrides, sign, run, capsys):
    result = run(*job(nodes), *overrides)
    assert result.metrics["test/auc"] == pytest.approx(0.5, abs=0.06)
    assert result.objective_value() is not None
    assert sign in capsys.readouterr().err if sign else "bipartite" not in capsys.readouterr().err


def test_one_type_for_all_nodes_is_the_control(run):
    nodes = NODES.with_columns(ALL_KNOWN, everyone=pl.lit("node"))
    control = ["data.node_type=everyone", "trainer.max_epochs=100"]
    assert run(*job(nodes), *control).metrics["test/auc"] > 0.7


def test_non_edges_join_only_the_types_that_edges_join():
    types, edges = torch.tensor([0, 0, 0, 1, 1, 2]), torch.tensor([[0, 0], [1, 3]])
    candidates = NonEdges(pair_keys(edges, 6), 6, types)
    drawn = pair_ends(candidates.sample(500).unique(), 6).T.tolist()
    assert (
        drawn == [[0, 2], [0, 4], [1, 2], [1, 3], [1, 4], [2, 3], [2, 4]] and candidates.count == 7
    )


def test_the_gaps_are_among_the_groups_of_the_side_that_has_them():
    labels, users = torch.rand(900) < 0.5, torch.randint(3, (900,))
    margins, items = torch.randn(900) + 0.5 * users, torch.full((900,), ABSENT)
    groups = torch.stack([users, items]).where(torch.rand(900) < 0.5, torch.stack([items, users]))
    ours = score_pairs(margins, labels, groups)
    theirs = demographic_parity_difference(labels, margins > 0, sensitive_features=users)
    assert [ours[f"dp_{name}"] for name in ("mixed", "group", "subgroup")] == pytest.approx(
        [theirs] * 3
    )


def test_each_of_two_groups_gets_a_threshold_and_more_are_refused_early(run, error_of):
    result = run(*job(), "postprocess=thresholds", "regularizer=parity")
    data = EdgeTables(edges="edges.csv", nodes="nodes.csv", sensitive="gender")
    data.setup()
    source, target = (data.graph.ids.gather(ends.numpy()) for ends in data.split.test.ends)
    pl.DataFrame({"a": source, "b": target, "label": data.split.test.labels.numpy()}).write_csv(
        "p.csv"
    )
    scores = evenhand.load(result.folder).predict_file("p.csv", "out.csv")
    assert scores.metrics["eo_mixed"] == pytest.approx(result.metrics["test/eo_mixed"])
    three = NODES.with_columns(
        pl.when(pl.col("id") < "u2", kind="user")
        .then(pl.lit("x"))
        .otherwise("gender")
        .alias("gender")
    )
    assert "takes two groups" in error_of(*job(three), "postprocess=thresholds", "logger=none")
    assert not list(Path("outputs").rglob("*.ckpt"))


@pytest.mark.parametrize(
    ("name", "sizes", "groups", "label"),
    [
        ("nba", (403, 10_621, 95), 2, "SALARY"),
        ("german", (1000, 21_742, 37), 2, "GoodCustomer"),
        ("facebook", (1045, 26_749, 574), 2, "266"),
        ("lastfm", (7624, 27_806, 0), 18, "target"),
    ],
)
def test_the_social_graphs_have_no_sides_and_no_label_as_a_feature(
    name, sizes, groups, label, run, real_data
):
    nodes, edges = map(
        run("model=smoothing", f"data={name}", "export=false").data.get, ("nodes", "edges")
    )
    assert (nodes["rows"], edges["rows"], nodes["features"]) == sizes
    assert len(nodes["groups"]) == groups and label not in nodes["columns"]["features"]
    assert "warnings" not in nodes and "remarks" not in edges
