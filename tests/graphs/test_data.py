import re
from itertools import combinations
from pathlib import Path

import polars as pl
import pytest

from evenhand.errors import InputError
from evenhand.graphs.communities import Communities
from evenhand.graphs.edges import DBLP, EdgeTables
from evenhand.graphs.non_edges import pair_keys

IDS = ["NA", "007", "7", "838", "123456789012345678", "123456789012345679", *"abcdefghij"]
NODES = "id,sex,age,town\n" + "".join(
    f"{node},{['Male', 'female', 'male ', 'FEMALE'][i % 4]},{20 + i},{'xy'[i // 8]}\n"
    for i, node in enumerate(IDS)
)
LINKS = list(combinations(IDS, 2))[::3]
EDGES = "source,target\n" + "".join(f"{u},{v}\n" for u, v in LINKS)


def load(edges=EDGES, nodes=NODES, **settings):
    Path("edges.csv").write_text(edges)
    Path("nodes.csv").write_text(nodes)
    data = EdgeTables(**{"edges": "edges.csv", "nodes": "nodes.csv", "sensitive": "sex"} | settings)
    data.setup()
    return data


def named(data, ends):
    return {frozenset(data.graph.ids.gather(pair.numpy())) for pair in ends.T}


def test_the_parts_of_a_split_share_no_pair_in_either_direction():
    data = Communities(num_nodes=200)
    data.setup()
    split = data.split
    keys = [
        pair_keys(ends, 200).tolist() for ends in (split.train, split.val.ends, split.test.ends)
    ]
    assert [len(part) for part in keys] == [700, 200, 400] and len(set().union(*keys)) == 1300
    assert not set(pair_keys(split.calibration.ends, 200).tolist()) & {*keys[0], *keys[2]}
    non_edges = pair_keys(split.test.ends[:, ~split.test.labels], 200)
    assert not set(non_edges.tolist()) & set(pair_keys(data.graph.edges, 200).tolist())


def test_ids_keep_their_spelling_and_groups_ignore_case_and_spaces():
    data = load()
    assert data.graph.ids.to_list() == IDS and named(data, data.graph.edges) == set(
        map(frozenset, LINKS)
    )
    assert data.report["nodes"]["groups"] == {"female": 8, "Male": 8}
    assert data.graph.features.shape == (16, 3)  # The age and two towns: neither id nor sex.


@pytest.mark.parametrize(
    "edges",
    [
        EDGES.partition("\n")[2],
        EDGES.replace("838", "8.38e+02"),
        EDGES.replace("source,target", "Who,Whom"),
    ],
)
def test_other_ways_to_write_the_edges(edges):
    assert load(edges).graph.edges.equal(load().graph.edges)


def test_accents_match_however_they_are_encoded():
    nodes = NODES.replace("\na,", "\né,").replace("Male", "mâle").replace("male ", "ma\u0302le.")
    data = load(re.sub(r"\ba\b", "e\u0301", EDGES), nodes)
    assert data.graph.edges.equal(load().graph.edges) and len(data.graph.group_names) == 2


def test_what_is_merged_dropped_or_ignored_is_reported():
    edges = EDGES.replace("target", "target,weight") + "NA,007\n007,NA\na,a\n"
    report = load(
        edges, NODES.replace("a,male ", "a,").replace("b,FEMALE", "b,n/a"), missing=["N/A"]
    ).report
    assert report["edges"]["dropped"] == {
        "self-loops": 1,
        "repeats": 1,
        "the reverse of another edge": 1,
    }
    assert report["edges"]["rows"] == len(LINKS) and "weight" in report["edges"]["remarks"][0]
    assert (
        report["nodes"]["groups"] == {"female": 7, "Male": 7}
        and "2 have no" in report["nodes"]["remarks"][-1]
    )


def test_the_users_own_split_by_column_or_by_time():
    parts = ["train"] * 28 + ["val"] * 4 + ["test"] * 8
    rows = [
        f"{u},{v},{part},{2000 + i}-01-31\n"
        for i, ((u, v), part) in enumerate(zip(LINKS, parts, strict=True))
    ]
    edges = "source,target,part,day\n" + "".join(reversed(rows)) + "007,NA,test,2099-01-01\n"
    for data in (load(edges, split_column="part"), load(edges, time_column="day")):
        assert named(data, data.split.train) == set(map(frozenset, LINKS[:28]))
        assert named(data, data.split.test.ends[:, :8]) == set(map(frozenset, LINKS[32:]))


def test_a_fixed_split_seed_outlasts_the_jobs_seed():
    assert load(seed=1, split_seed=5).split.train.equal(load(seed=2, split_seed=5).split.train)
    assert not load(seed=1).split.train.equal(load(seed=2).split.train)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"nodes": NODES.lower().replace("female", "male").replace("na,", "NA,")},
            "nodes.csv: .* 1 group",
        ),
        ({"sensitive": "gender"}, "nodes.csv: no column named gender"),
        ({"edges": EDGES + "a,zed\n"}, "edges.csv, row 42: the node 'zed'"),
        ({"nodes": NODES.replace(",21,", ",inf,")}, "nodes.csv, row 3: age is 'inf'"),
        ({"nodes": NODES.replace(",21,", ",old,")}, "nodes.csv, row 3: age is 'old'"),
        ({"nodes": NODES + "a,male,1,x\n"}, "row 18: the node 'a' stands twice"),
        ({"edges": "source,target\na,b\nb,c\n"}, "edges.csv: too few edges"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        load(**change)


def test_too_many_groups_are_refused():
    with pytest.raises(InputError, match="1,001 group"):
        load("0,1\n", "id,sex\n" + "".join(f"{i},g{i}\n" for i in range(1001)))


@pytest.mark.parametrize("features", ["null", "[]"])
def test_the_command_runs_on_parquet_and_exports_under_the_users_ids(run, features):
    load()
    for name in ("edges", "nodes"):
        pl.read_csv(f"{name}.csv", infer_schema=False).write_parquet(f"{name}.parquet")
    files = ["data.edges=edges.parquet", "data.nodes=nodes.parquet", f"data.features={features}"]
    result = run("data=edges", *files, "data.sensitive=sex", "trainer.max_epochs=10")
    assert pl.read_parquet(result.folder / "embeddings.parquet")["id"].to_list() == IDS
    assert result.metrics["test/eo_mixed"] is None and "fewer than" in result.notes["test/eo_mixed"]


def test_any_pyg_data_set(run):
    assert run("data=pyg", "model=smoothing").data["edges"]["rows"] == 78


def test_dblp_goes_through_the_same_reader(real_data):
    data = DBLP()
    data.setup()
    assert (data.report["nodes"]["rows"], data.report["edges"]["rows"]) == (3980, 6585)
