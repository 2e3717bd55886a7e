"""Files as users have them, through the command. Each must give the clean file's figures."""

import gzip
import tarfile
from contextlib import chdir
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from evenhand.cli import main

COUNT = 60
RANDOM = np.random.default_rng(0)
NODES = pl.DataFrame(
    {
        "user": RANDOM.permutation(COUNT),
        "gender": RANDOM.choice(["f", "m"], COUNT),
        "x": RANDOM.integers(1, 30, COUNT) * 5,
        "city": RANDOM.choice(["Oslo", "Rome", "Lima"], COUNT),
    }
)
PAIRS = RANDOM.permutation(np.argwhere(np.triu(np.ones((COUNT, COUNT)), 1)))
EDGES, NON_EDGES = (pl.DataFrame(part, ["source", "target"]) for part in (PAIRS[:400], PAIRS[-90:]))
TIMES = [datetime(2024, 1, 5) + timedelta(minutes=97 * row) for row in range(400)]
IS_FEMALE = (pl.col("gender") == "f").cast(int)


def job(*overrides, nodes=NODES, edges=EDGES):
    for name, frame in (("nodes.csv", nodes), ("edges.csv", edges)):
        Path(name).write_text(frame if isinstance(frame, str) else frame.write_csv())
    files = ["data.nodes=nodes.csv", "data.edges=edges.csv", "data.sensitive=gender"]
    return ["model=smoothing", "data=edges", *files, "logger=none", *overrides]


@pytest.fixture(scope="module")
def clean(run, tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("clean")):
        return run(*job("export=false")).metrics


@pytest.mark.parametrize(
    "nodes",
    [
        NODES.with_row_index(""),
        NODES.with_row_index("Unnamed: 0", 1),
        NODES.with_row_index("n").rename({"user": "user_id"}),
        NODES.select("x", "gender", "user", "city"),
        NODES.with_columns(index=RANDOM.permutation(COUNT) + 100, split=pl.lit("train")),
        NODES.with_columns(sex=pl.col("gender").replace({"f": "Woman", "m": "Man"})),
        NODES.with_columns(is_male=1 - IS_FEMALE, is_female=IS_FEMALE),
        NODES.with_columns(x=pl.format("{}%", "x")),
        NODES.with_columns(x=pl.format("${},000", "x")),
        NODES.with_columns(pl.col("x") / 1000).write_csv(separator=";", decimal_comma=True),
        NODES.with_columns(x=pl.date(2020, 1, 1) + pl.duration(days="x")),
        NODES.write_csv() + "Total,,4500,\nSource: our survey,,,\n",
        NODES.write_csv().replace("\n", "\nTOTAL,,4500,\n", 1),
    ],
    ids=range(13),
)
def test_a_node_table_means_what_the_user_meant(nodes, run, clean):
    result = run(*job("export=false", nodes=nodes))
    assert result.metrics == pytest.approx(clean)
    assert result.data["nodes"]["columns"]["features"] == ["x", "city"]


def test_one_line_says_what_became_of_the_columns(run, capsys):
    gaps = pl.when(pl.col("user") % 4 == 0).then(pl.col("x").cast(str)).otherwise(pl.lit("NA"))
    nodes = NODES.with_columns(x=gaps, sex=IS_FEMALE, pay=pl.col("x") % 7).write_csv() + "Total,,9,"
    result = run(*job("data.exclude=[pay]", nodes=nodes))
    assert result.data["nodes"]["features"] == 1 + 3
    assert (
        "nodes: 1 dropped (not nodes: 'Total' in row 62); ids from user; features: x, city; "
        "left out as a copy of the sensitive attribute: sex; "
        "missing numbers filled with the median: 45 in x\n"
    ) in capsys.readouterr().err


def test_a_proxy_is_no_copy_but_a_finer_column_and_one_hot_siblings_are(run):
    proxy = pl.when(pl.col("user") % 5 == 0).then(1 - IS_FEMALE).otherwise(IS_FEMALE)
    result = run(*job(nodes=NODES.with_columns(tall=proxy)))
    assert result.data["nodes"]["columns"]["features"] == ["x", "city", "tall"]
    bands = NODES.with_columns(age=pl.col("user") // 4).with_columns(band=pl.col("age") < 6)
    assert (
        "age"
        not in run(*job("data.sensitive=band", nodes=bands)).data["nodes"]["columns"]["features"]
    )
    one_hot = NODES.to_dummies("city")
    result = run(*job("data.sensitive=city_Oslo", nodes=one_hot))
    assert result.data["nodes"]["columns"]["features"] == ["gender", "x"]
    whole = run(*job("data.sensitive=[city_Lima,city_Oslo,city_Rome]", nodes=one_hot))
    assert whole.metrics == run(*job("data.sensitive=city")).metrics


@pytest.mark.parametrize("first", [0, 1])
def test_a_table_with_no_ids_is_numbered_by_row(first, run, capsys):
    ordered = NODES.sort("user")
    expected = run(*job(nodes=ordered)).metrics
    assert run(*job(nodes=ordered.drop("user"), edges=EDGES + first)).metrics == expected
    assert f"the rows are numbered from {first}" in capsys.readouterr().err


def test_a_numeric_attribute_with_many_values_is_pointed_out(run, capsys):
    run(*job("data.sensitive=x"))
    assert f"each of the {NODES['x'].n_unique()} numbers in x is a group" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("column", "values"), [("label", [1, 0]), ("Is Edge", [True, False]), ("weight", [2.5, 0.0])]
)
def test_a_non_edge_is_not_an_edge(column, values, run, clean):
    parts = zip((EDGES, NON_EDGES), values, strict=True)
    edges = pl.concat(frame.with_columns(pl.lit(value).alias(column)) for frame, value in parts)
    result = run(*job(edges=edges))
    assert result.metrics == clean
    assert result.data["edges"]["dropped"] == {f"non-edges, by {column}": 90}


def test_a_column_of_zeros_and_ones_is_asked_about(run, clean, error_of):
    edges = pl.concat([EDGES.with_columns(met=1), NON_EDGES.with_columns(met=0)])
    assert "row 402 (and 89 more rows): met is '0'" in error_of(*job(edges=edges))
    assert run(*job("data.label=met", edges=edges)).metrics == clean
    assert run(*job("data.exclude=[met]", edges=edges)).data["edges"]["rows"] == 490


@pytest.mark.parametrize(
    "edges",
    [
        EDGES.with_row_index("").rename({"source": "a", "target": "b"}),
        EDGES.select(week=pl.col("source") % 52, user="source", friend="target"),
        EDGES.select(user="source", friend="target", source=pl.lit("survey")),
        "," + EDGES.with_row_index().write_csv().replace("index,source,target", "0,1"),
        EDGES.with_columns(rating=3).write_csv(include_header=False, separator=" "),
    ],
    ids=range(5),
)
def test_the_ends_are_the_columns_of_nodes(edges, run, clean):
    assert run(*job(edges=edges)).metrics == clean


@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "parquet", "jsonl"])
def test_any_format_gives_the_same_figures(suffix, run, clean):
    for name, frame in (("nodes", NODES), ("edges", EDGES)):
        Path(f"{name}.csv.gz").write_bytes(gzip.compress(frame.write_csv().encode()))
        frame.write_excel(f"{name}.xlsx")
        frame.write_parquet(f"{name}.parquet")
        frame.write_ndjson(f"{name}.jsonl")
    assert run(*job(f"data.nodes=nodes.{suffix}", f"data.edges=edges.{suffix}")).metrics == clean


@pytest.mark.parametrize("form", ["%Y-%m-%d %-H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y, %H:%M"])
def test_the_oldest_edges_train_however_times_are_written(form, run):
    edges = EDGES.with_columns(step=np.arange(400), when=pl.Series(TIMES).dt.strftime(form))
    by_step, by_time = (run(*job(f"data.time_column={c}", edges=edges)) for c in ("step", "when"))
    assert by_time.metrics == by_step.metrics


@pytest.mark.parametrize(
    ("overrides", "files", "message"),
    [
        ([], {"nodes": NODES.with_row_index("n").rename({"user": "who"})}, "both n and who"),
        ([], {"nodes": NODES[1:].drop("x")}, "is not in the node table (ids from user;"),
        ([], {"nodes": NODES.drop("user"), "edges": EDGES.filter(source=5)}, "data.number_from"),
        ([], {"edges": EDGES.select(n=pl.col("source") % 9, a="source", b="target")}, "n, a, b"),
        (["data.exclude=[cty]"], {}, "did you mean city?"),
        (
            ["data.time_column=day"],
            {"edges": EDGES.with_columns(day=pl.lit("01/02/2024"))},
            "is the day or the month first?",
        ),
    ],
)
def test_the_run_asks_where_it_cannot_know(overrides, files, message, error_of):
    assert message in error_of(*job(*overrides, **files))


def test_predict_reads_the_columns_that_the_run_read(run):
    edges = EDGES.select(batch=pl.col("target") % 50, user="source", friend="target")
    run(*job("data.source=user", "data.target=friend", edges=edges), folder="run")
    Path("own.csv").write_text("batch,user,friend\n1,5,9\n2,7,30\n")
    Path("plain.csv").write_text("5,9\n7,30\n")
    for name in ("own", "plain"):
        main(["predict", "run", f"{name}.csv"])
    own, plain = (pl.read_csv(f"{name}.predictions.csv") for name in ("own", "plain"))
    assert own["score"].equals(plain["score"])


def test_neutralizing_as_many_groups_as_dimensions_is_pointed_out(run, small_graph, capsys):
    run(*small_graph, "postprocess=neutralize")
    assert "span all" not in capsys.readouterr().err
    run(*small_graph, "postprocess=neutralize", "data.num_groups=8")
    assert "the means of 8 groups span all 8 dimensions" in capsys.readouterr().err


def test_published_social_graphs_run_as_they_are(run, real_data):
    with tarfile.open(real_data / "facebook/facebook.tar.gz") as archive:
        archive.extractall(filter="data")
    nba = real_data / "nba/nba.csv", real_data / "nba/nba_relationship.txt", "country"
    german = real_data / "german/german.csv", real_data / "german/german_edges.txt", "Gender"
    facebook = "facebook/107.feat", "facebook/107.edges", 265
    found = []
    for nodes, edges, sensitive in (nba, german, facebook):
        files = [f"data.nodes={nodes}", f"data.edges={edges}", f"data.sensitive={sensitive}"]
        data = run("model=smoothing", "data=edges", *files, "export=false").data
        found.append((data["nodes"]["columns"]["id"], data["nodes"]["rows"], data["edges"]["rows"]))
    assert found == [("user_id", 403, 10_621), (None, 1000, 21_742), ("0", 1045, 26_749)]
    assert "266" in data["nodes"]["columns"]["left_out"]["a copy of the sensitive attribute"]
