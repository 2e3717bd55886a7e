from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.cli import main
from evenhand.errors import InputError

SIZE = 240
MODELS = {
    "dot": ["model.width=8", "trainer.max_epochs=30"],
    "featureless": ["model=gcn", "data.features=[]", "trainer.max_epochs=30"],
    "pair_features": ["experiment=fair_ranking", "trainer.max_epochs=30"],
    "neighbours": ["model=adamic_adar"],
    "neutralized": ["model=smoothing", "postprocess=neutralize"],
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """People in six clubs, who link within their club."""
    folder, random = tmp_path_factory.mktemp("people"), np.random.default_rng(0)
    clubs, names = np.arange(SIZE) % 6, np.array([f"p{number:03}" for number in range(SIZE)])
    columns = {"name": names, "club": [f"Club {'ABCDEF'[club]}" for club in clubs]}
    columns |= {"age": random.integers(18, 70, SIZE), "gender": random.choice(["f", "m"], SIZE)}
    pl.DataFrame(columns).write_csv(folder / "nodes.csv")
    source = random.integers(SIZE, size=1500)
    target = (source + 6 * random.integers(1, SIZE // 6, 1500)) % SIZE
    pl.DataFrame({"a": names[source], "b": names[target]}).write_csv(folder / "edges.csv")
    return folder


@pytest.fixture(scope="module")
def job(tables):
    files = [f"data.{name}={tables}/{name}.csv" for name in ("nodes", "edges")]
    return ["data=edges", *files, "data.sensitive=gender"]


@pytest.fixture(scope="module")
def dot_run(run, job):
    return run(*job, *MODELS["dot"]).folder


@pytest.mark.parametrize("model", MODELS)
def test_recommendations_before_and_after_the_graph_grows(run, job, tables, model):
    result = run(*job, *MODELS[model])
    main(["recommend", str(result.folder), "--k", "5", "--output", "top.csv"])
    top, predictor = pl.read_csv("top.csv"), evenhand.load(result.folder)
    assert top.columns == ["source", "rank", "target", "score"]
    assert top["rank"].to_list() == [1, 2, 3, 4, 5] * SIZE
    known = {frozenset(pair) for pair in pl.read_csv(tables / "edges.csv").rows()}
    pairs = top.select("source", "target").rows()
    assert len(set(pairs)) == len(pairs) and all(len({*pair}) == 2 for pair in pairs)
    assert not known & set(map(frozenset, pairs))
    scores = pytest.approx(top["score"].to_list(), abs=1e-3)
    assert predictor.predict(top["source"], top["target"])["score"].to_list() == scores
    assert (
        predictor.with_additions().predict(*zip(*pairs, strict=True))["score"].to_list() == scores
    )
    assert predictor.recommend(5, ["p007", "p001"])["target"].to_list() == [
        *top["target"][35:40],
        *top["target"][5:10],
    ]

    test = pl.read_parquet(result.folder / "split.parquet").filter(split="test")
    test.write_csv("test.csv")
    metrics = predictor.predict_file("test.csv", "scored.csv").metrics
    assert metrics["auc"] == pytest.approx(result.metrics["test/auc"], abs=1e-3)

    Path("new.csv").write_text("\ufeffAge;name;gender;club\r\nNA;zoe;F;club c\r\n")
    friends = [f"p{number:03}" for number in range(2, 40, 6)]
    Path("links.txt").write_text("".join(f"zoe {friend}\n" for friend in friends))
    grown = ["--nodes", "new.csv", "--edges", "links.txt"]
    main(["recommend", str(result.folder), "--sources", "zoe", *grown])
    listed = pl.read_csv("recommendations.csv")["target"]
    assert not set(listed) & set(friends) and sum(int(name[1:]) % 6 == 2 for name in listed) >= 9
    Path("pairs.csv").write_text("source,target\nzoe,p044\nzoe,p045\n")
    main(["predict", str(result.folder), "pairs.csv", *grown])
    own_club, other = pl.read_csv("pairs.predictions.csv")["score"]
    assert own_club > other


def test_a_new_node_gets_the_features_that_training_would_have_given_it(dot_run, tables):
    twins = pl.read_csv(tables / "nodes.csv").head(3).with_columns(name=pl.col("name") + "b")
    graph = evenhand.load(dot_run).with_additions(nodes=twins)._graph
    assert np.array_equal(graph.features[-3:].toarray(), graph.features[:3].toarray())
    assert graph.groups[-3:].tolist() == graph.groups[:3].tolist()


def test_totals_and_new_categories_among_new_nodes_are_named(dot_run):
    Path("new.csv").write_text("name,age,gender,club\nzoe,30,f,Club Z\nTotal,30,,\n")
    grown = evenhand.load(dot_run).with_additions("new.csv")
    assert grown.ids[SIZE:].to_list() == ["zoe"]
    assert "'Total'" in grown.remarks["new.csv"] and "Club Z" in grown.remarks["new.csv"]


@pytest.fixture(scope="module")
def dated_run(run, tables, tmp_path_factory):
    """Its nodes have a date, and its edges a column `label` that marks no non-edge."""
    folder = tmp_path_factory.mktemp("dated")
    joined = pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(SIZE))
    nodes = pl.read_csv(tables / "nodes.csv").select("name", "gender", "age", joined=joined)
    nodes.write_csv(folder / "nodes.csv")
    edges = pl.read_csv(tables / "edges.csv").with_columns(label=pl.int_range(pl.len()) % 2)
    edges.write_csv(folder / "edges.csv")
    files = [f"data.{name}={folder}/{name}.csv" for name in ("nodes", "edges")]
    settings = ["data.sensitive=gender", "data.exclude=[label]"]
    return run("model=smoothing", "data=edges", *files, *settings).folder


def test_a_new_nodes_date_means_the_same_in_any_format(dated_run):
    Path("new.csv").write_text("name;age;joined\nzoe;30;3 Jan 2020\n")
    frame = pl.DataFrame({"name": ["zoe"], "age": [30], "joined": [date(2020, 1, 3)]})
    for nodes in ("new.csv", frame):
        dates = evenhand.load(dated_run).with_additions(nodes)._graph.features[:, 1]
        assert dates[-1] == dates[2]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("30;43833", "joined is '43833', but held dates in training"),
        ("2020-01-03;2020-01-03", "age is '2020-01-03', but held numbers in training"),
        ("30,125;2020-01-03", "age is '30,125', which has either decimals or thousands"),
    ],
)
def test_a_new_node_is_not_read_on_another_scale(dated_run, cells, cause):
    Path("new.csv").write_text(f"name;age;joined\nzoe;{cells}\n")
    with pytest.raises(InputError, match=cause):
        evenhand.load(dated_run).with_additions("new.csv")


def test_new_edges_ignore_the_columns_that_the_run_ignored(dated_run):
    predictor, split = evenhand.load(dated_run), dated_run / "split.parquet"
    counts = pl.read_parquet(split).filter(label=1)["split"]
    Path("new.csv").write_text("a,b,label\np000,p001,0\np000,p002,1\n")
    assert predictor.with_additions(edges="new.csv")._graph.edges.shape[1] == (
        (counts == "train").sum() + 2
    )
    whole = predictor.with_additions(edges=split)
    assert whole._graph.edges.shape[1] == len(counts)
    assert f"{(counts != 'train').sum()} dropped (non-edges" in whole.remarks["split.parquet"]


def test_an_id_is_found_whatever_its_spaces(dot_run):
    nodes = pl.DataFrame({"name": ["Zoe Lee"], "age": [30], "club": ["Club A"]})
    grown = evenhand.load(dot_run).with_additions(nodes)
    assert grown.recommend(1, ["Zoe\xa0Lee"])["source"].to_list() == ["Zoe Lee"]


def test_the_exported_split_trains_the_same_model(run, job, dot_run):
    own_split = [f"data.edges={dot_run}/split.parquet", "data.split_column=split"]
    again = run(*job, *MODELS["dot"], *own_split).folder
    first, second = (
        pl.read_parquet(folder / "split.parquet").filter(label=1).sort(pl.all())
        for folder in (dot_run, again)
    )
    assert first.equals(second) and first["split"].n_unique() == 3


def test_data_with_no_tables_takes_new_nodes_as_vectors(run, small_graph):
    predictor = evenhand.load(run(*small_graph).folder)
    nodes = pl.DataFrame({"id": ["new"], "group": [7], "features": [[0.5] * 64]})
    grown = predictor.with_additions(nodes, pl.DataFrame({"source": ["new"], "target": ["3"]}))
    assert len(grown.recommend(500, ["new"])) == 199 and "new group" in grown.remarks["the nodes"]
    assert len(predictor.ids) == 200
    with pytest.raises(InputError, match="has 2 numbers in a row, and had 64"):
        predictor.with_additions(nodes.with_columns(features=[1.0, 2.0]))


@pytest.mark.parametrize("model", ["model=smoothing", "experiment=fair_ranking"])
@pytest.mark.parametrize("has_types", [True, False])
def test_users_are_recommended_only_items(run, model, has_types):
    random = np.random.default_rng(0)
    users, items = [f"u{n}" for n in range(80)], [f"i{n}" for n in range(60)]
    nodes = {"id": users + items, "sex": ["f", "m"] * 40 + [None] * 60}
    pl.DataFrame(nodes | ({"kind": ["user"] * 80 + ["item"] * 60} if has_types else {})).write_csv(
        "n.csv"
    )
    edges = {"user": random.choice(users, 900), "item": random.choice(items, 900)}
    pl.DataFrame(edges).write_csv("e.csv")
    job = ["data=edges", "data.nodes=n.csv", "data.edges=e.csv", "data.sensitive=sex"]
    result = run(model, *job, "data.features=[]", "trainer.max_epochs=10")
    new = pl.DataFrame({"id": ["u99"], "sex": ["f"]})
    predictor = evenhand.load(result.folder)
    top = predictor.with_additions(new, pl.DataFrame({"user": ["u99"], "item": ["i1"]})).recommend()
    assert len(top) == 1410 and (top["source"].str.head(1) != top["target"].str.head(1)).all()
    with pytest.raises(InputError, match="the type of u99"):
        predictor.with_additions(new)


def test_bad_requests_are_refused_and_nothing_is_lost(dot_run, error_of):
    Path("nodes.csv").write_text("name,age,gender\nzoe,30,f\n")
    Path("text.csv").write_text("name,age,gender,club\nzoe,old,f,Club A\n")
    Path("edges.csv").write_text("a,b\np001,p002\nzoe,p001\n")
    for options, cause in {
        "--k 0": "1 or more",
        "--sources nobody": "'nobody' is not in the graph",
        "--nodes nodes.csv": "no column named club",
        "--nodes text.csv": "row 2: age is 'old'",
        "--edges edges.csv": "add it with --nodes",
        "--edges edges.csv --output edges.csv": "is an input",
        "--output nodes.csv": "nodes.csv",
        "--output top.xlsx": "cannot write",
    }.items():
        assert cause in error_of("recommend", dot_run, *options.split())
    assert sorted(path.name for path in Path().glob("*.*")) == [
        "edges.csv",
        "nodes.csv",
        "text.csv",
    ]
    assert "zoe" in Path("nodes.csv").read_text()
    stored = Path(__file__).parents[1] / "stored/0.1.0"
    assert "evenhand repeat" in error_of("recommend", stored / "graphs")
    assert "needs one of graphs" in error_of("recommend", stored / "words")


def test_work_past_the_limits_is_refused(dot_run, job, error_of, monkeypatch):
    assert "limit is 1,073,741,824" in error_of(*job, "model.width=100000", "logger=none")
    assert "240 values, and the limit is 100" in error_of(
        *job, "data.node_type=name", "logger=none"
    )
    monkeypatch.setattr("evenhand.graphs.predict.MAX_RECOMMENDATIONS", 5000)
    assert "7,200 rows, and the limit is 5,000" in error_of("recommend", dot_run, "--k", 30)
    monkeypatch.setattr("evenhand.graphs.scorer.MAX_SCORED_PAIRS", 2 * SIZE)
    assert "at most 2 sources at a time" in error_of("recommend", dot_run)
    assert len(evenhand.load(dot_run).recommend(10, ["p001", "p002"])) == 20
