import csv
import gzip
import json
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from evenhand.errors import InputError
from evenhand.files.table_writing import write_table
from evenhand.files.tables import read_table

CLEAN = "id,group\nNA,x\n007,y\n"


def table_of(content, name="table.csv", header=True):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(name, header)


def assert_clean(table):
    assert table.text(table.require("id")).to_list() == ["NA", "007"]
    assert table.text(table.require("group")).to_list() == ["x", "y"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        "," + CLEAN.replace("\n", "\n,"),
        CLEAN.replace("\n", "\n\n") + ",\n",
        CLEAN.replace("id,group", " ID , Group"),
        CLEAN.replace("007", "id,group\n007"),
        CLEAN.replace("007", "# a note\n007"),
        CLEAN.strip(),
        "#" + CLEAN,
        "My nodes\n\n" + CLEAN,
        "My nodes,\n" + CLEAN,
        "# Nodes, all of them\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"id","group"\n"NA","x"\n"007","y"\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(content):
    assert_clean(table_of(content))
    assert_clean(table_of(gzip.compress(content.encode()), "table.csv.gz"))


@pytest.mark.parametrize(
    "document",
    [
        [{"id": "NA", "group": "x"}, {"id": "007", "group": "y"}],
        {"rows": [{"id": "NA", "group": "x"}, {"id": "007", "group": "y"}]},
        {"id": {"0": "NA", "1": "007"}, "group": {"0": "x", "1": "y"}},
    ],
)
def test_the_usual_shapes_of_json(document):
    assert_clean(table_of(json.dumps(document, indent=2), "table.json"))


def test_json_keeps_its_numbers_and_nan_is_a_gap():
    lines = '{"a": 1, "b": NaN, "c": 2}\n{"a": 2, "b": "x", "c": 99999999999999999999}\n'
    for name in ("t.jsonl", "t.json"):
        assert table_of(lines, name).frame.rows() == [(1, None, "2"), (2, "x", "9" * 20)]


def test_a_workbook_reads_like_its_first_sheet_and_names_the_others():
    with xlsxwriter.Workbook("table.xlsx") as workbook:
        sheet = workbook.add_worksheet("People")
        sheet.write("B2", "My nodes")
        for row, cells in enumerate([["id", "group", "n"], ["NA", "x", 838], ["007", "y", 1.5]]):
            sheet.write_row(3 + row, 1, cells)
        workbook.add_worksheet("Notes")
    table = read_table("table.xlsx")
    assert_clean(table)
    assert table.frame["n"].to_list() == ["838", "1.5"] and table.row_numbers.to_list() == [5, 6]
    assert "not Notes" in table.remarks[-1]


@pytest.mark.parametrize(
    "content",
    [
        "1 3\n1 14\n",
        "   1   3\n   1  14\n",
        "1\t3\n1 14 \n",
        "# Undirected graph, generated\n# 40 nodes, 160 edges\n1\t3\n1\t14\n",
        '% the "karate club\n%% two\n1 3\n# note\n1 14\n#end of it\n',
    ],
)
def test_edge_lists_with_spaces_and_comments(content):
    table = table_of(content, "edges.txt", header=False)
    assert table.frame.select(pl.all().str.strip_chars()).rows() == [("1", "3"), ("1", "14")]


def test_each_line_that_is_no_row_is_counted():
    table = table_of('A title\n# note\na,b\n1,"two\nlines"\na,b\n3,4\n')
    assert table.row_numbers.to_list() == [4, 7]
    assert table.remarks == [
        "2 title or comment lines skipped (the first is line 1)",
        "1 row with a line break in a cell (the first at line 4)",
        "1 repeat of the header skipped",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "no rows"),
        ("t.csv", "id,group\n", "no rows"),
        ("t.csv", "id,group\n\na,x\nb,y,z\n", "row 4: more fields"),
        ("t.csv", "id,group\n" + "a,x\n" * 500 + "b,y,,,z\n", "row 502: more fields"),
        ("t.csv", "id,id\na,b\n", "repeats id"),
        ("t.csv", 'a,b\n1,2\n"3,4\n5,6\n', "row 3: a quotation mark .* does not close"),
        ("t.csv", 'a,b\n1,2\n"3,4\n5,6\n7",8\n', "row 3: a quotation mark .* swallows"),
        ("t.csv", "id,group\nZoë,x\n".encode("cp1252"), "row 2: not UTF-8"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut-off archive"),
        ("t.jsonl", '{"a": 1}\n\n{"a": \n', "row 3: broken JSON"),
        ("t.jsonl", '{"a": "x"}\n{"a": ["y \\ud83d"]}\n', "row 2: half of a character"),
        ("t.json", "[1, 2]", "row 1: expected a JSON object"),
        ("t.parquet", "text", "cannot be read"),
        ("t.xlsx", "text", "cannot be read"),
    ],
)
def test_a_broken_file_is_named_with_its_row(name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        table_of(content, name)


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("t.csv", 'a,b\n5" disk,"x, y"\n6" disk,y\n', [('5" disk', "x, y"), ('6" disk', "y")]),
        ("t.csv", "a;b\nx, y, z;1,5\nx, y, z;2,5\n", [("x, y, z", "1,5"), ("x, y, z", "2,5")]),
        ("t.csv", "a,b\n#metoo,1\n# 1 hit,2\n", [("#metoo", "1"), ("# 1 hit", "2")]),
        ("t.csv", "a,b\n#metoo,\n# note,\n%20,1\n", [("#metoo", ""), ("%20", "1")]),
        (
            "t.csv",
            "a,b,c\nx,1,\ny,2,\n#7,3,z\n",
            [("x", "1", ""), ("y", "2", ""), ("#7", "3", "z")],
        ),
        ("t.csv", "a\nred door\nthe blue car\n", [("red door",), ("the blue car",)]),
        ("t.tsv", 'a\tb\n"Hi" she said\t"x\nz\ty"z\n', [('"Hi" she said', '"x'), ("z", 'y"z')]),
        ("t.tsv", 'a\tb\n"Up\tx\nb\tc\nJo"\ty\n', [('"Up', "x"), ("b", "c"), ('Jo"', "y")]),
        ("t.tsv", 'a\tb\n"say ""hi"""\tx\n', [('say "hi"', "x")]),
        ("t.txt", "# a graph, undirected\na b\n1 2\n", [("1", "2")]),
    ],
)
def test_quotation_marks_and_other_separators_can_be_text(name, content, rows):
    assert table_of(content, name).frame.rows() == rows


@settings(
    derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(
        st.tuples(*[st.text("ab7 ,;'\"\n\té漢#|").map("x{}x".format)] * 2), min_size=1, max_size=5
    ),
    st.sampled_from(["csv", "tsv", "json", "jsonl", "parquet", "csv.gz", "jsonl.gz"]),
)
def test_what_is_written_is_read_back(rows, suffix):
    # Such a cell can spell whole rows, which is how two stray quotation marks look.
    separator = "\t" if suffix == "tsv" else ","
    assume(not any("\n" in "".join(row) and separator in "".join(row) for row in rows))
    frame = pl.DataFrame(rows, ["first", "second"], orient="row")
    write_table(frame, Path(f"table.{suffix}"))
    assert read_table(f"table.{suffix}").frame.rows() == rows


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_a_spreadsheet_runs_no_formula(kind):
    write_table(pl.DataFrame([pl.Series("=name", ["=1+1", "@x", "-3", "a"], kind)]), Path("o.csv"))
    cells = [row[0] for row in csv.reader(Path("o.csv").read_text().splitlines())]
    assert cells == ["'=name", "'=1+1", "'@x", "-3", "a"]


def test_any_column_can_be_written_as_csv():
    day = datetime(2024, 1, 31)
    row = {
        "list": ["a", "b"],
        "object": {"k": 1},
        "bytes": b"\xff",
        "span": day - day,
        "flag": True,
    }
    write_table(pl.DataFrame([row]), Path("out.csv"))
    assert read_table("out.csv").frame.row(0)[:2] == ('["a", "b"]', '{"k": 1}')
