import csv
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evenhand.errors import InputError
from evenhand.files.atomic import replacing
from evenhand.files.tables import read_table, write_table

CLEAN = "id,group\nNA,x\n007,y\n"


def table_of(content, name="table.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(name)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n") + ",\n",
        CLEAN.replace("id,group", " ID , Group"),
        CLEAN.strip(),
        "My nodes\n\n" + CLEAN,
        "My nodes,\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"id","group"\n"NA","x"\n"007","y"\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(content):
    table = table_of(content)
    assert table.text(table.require("id")).to_list() == ["NA", "007"]
    assert table.text(table.require("group")).to_list() == ["x", "y"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "no rows"),
        ("t.csv", "id,group\n", "no rows"),
        ("t.csv", "id,group\n\na,x\nb,y,z\n", "row 4: more fields"),
        ("t.csv", "id,id\na,b\n", "repeats id"),
        ("t.csv", "id,group\nZoë,x\n".encode("cp1252"), "row 2: not UTF-8"),
        ("t.jsonl", '{"a": 1}\n\n{"a": \n', "row 3: broken JSON"),
        ("t.json", "[1, 2]", "row 1: expected a JSON object"),
        ("t.parquet", "text", "cannot be read"),
    ],
)
def test_a_broken_file_is_named_with_its_row(name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        table_of(content, name)


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("t.csv", 'a,b\n5" disk,x\n6" disk,y\n', [('5" disk', "x"), ('6" disk', "y")]),
        ("t.csv", "a;b\nx, y, z;1,5\nx, y, z;2,5\n", [("x, y, z", "1,5"), ("x, y, z", "2,5")]),
        ("t.tsv", 'a\tb\n"Hi" she said\t"x\nz\ty"z\n', [('"Hi" she said', '"x'), ("z", 'y"z')]),
        ("t.txt", "# a graph, undirected\na b\n1 2\n", [("1", "2")]),
    ],
)
def test_quotation_marks_and_other_separators_can_be_text(name, content, rows):
    assert table_of(content, name).frame.rows() == rows


@settings(
    derandomize=True, max_examples=150, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(
        st.tuples(*[st.text("ab7 ,;'\"\n\té漢#|").map("x{}x".format)] * 2), min_size=1, max_size=5
    ),
    st.sampled_from(["csv", "tsv", "json", "jsonl", "parquet"]),
)
def test_what_is_written_is_read_back(rows, suffix):
    frame = pl.DataFrame(rows, ["first", "second"], orient="row")
    write_table(frame, Path(f"table.{suffix}"))
    assert read_table(f"table.{suffix}").frame.rows() == rows


def test_a_spreadsheet_runs_no_formula():
    write_table(pl.DataFrame({"=name": ["=1+1", "@x", "-3", "plain"]}), Path("out.csv"))
    cells = [row[0] for row in csv.reader(Path("out.csv").read_text().splitlines())]
    assert cells == ["'=name", "'=1+1", "'@x", "-3", "plain"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    Path("file").write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(Path("file")) as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]
