"""Tables of awkward text, saved by other libraries' writers, are read back to the same cells."""

import csv
import gzip
import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from evenhand.files.tables import read_table

seeded = settings(
    derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)

NAMES = ["id", "full name", "größe", "n", "age, in years", "label"]
TITLES = ["My nodes", "Exported 31 January 2024", "# nodes, all of them"]
LOOKALIKES = ["NA", "null", "NULL", "#N/A", "007", "1e5", "1,5", "-3", "=1+1", "true", "2024-01-31"]
LOOKALIKES += ["#metoo", "%20", '5" disk', '"Hi" she said', "[1, 2]", "C:\\new"]
ONE_LINE = st.sampled_from(LOOKALIKES) | st.text("ab7 ,;|\t'\"\\#é漢🙂\u2028\x85", max_size=8)
CELLS = ONE_LINE | st.just("") | st.just("two\nlines") | st.just("two\n\nparagraphs")


def is_row(cells):
    """Not blank, and no comment."""
    return any(cell.strip() for cell in cells) and not re.match(r"\s*#+(\s|$)", cells[0])


@dataclass
class Sheet:
    header: list[str]
    rows: list[list[str]]
    title: str | None
    blank_rows: list[int]

    def lines(self, is_padded=False):
        """A spreadsheet pads each line with empty cells."""
        lines = [self.header, *self.rows]
        for place in self.blank_rows:
            lines.insert(place, [])
        lines = [[self.title], *lines] if self.title else lines
        width = len(self.header) if is_padded else 0
        return [line + [""] * (width - len(line)) for line in lines]

    def records(self):
        return [dict(zip(self.header, row, strict=True)) for row in self.rows]

    def assert_is_in(self, path):
        """Space around a cell does not count."""
        table = read_table(path)
        assert table.frame.columns == self.header
        found = [[(cell or "").strip() for cell in row] for row in table.frame.rows()]
        assert found == [[cell.strip() for cell in row] for row in self.rows]


@st.composite
def sheets(draw):
    header = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    row = st.lists(CELLS, min_size=len(header), max_size=len(header)).filter(is_row)
    rows = draw(st.lists(row, min_size=1, max_size=6))
    blank_rows = draw(st.lists(st.integers(0, len(rows) + 1), max_size=2))
    return Sheet(header, rows, draw(st.none() | st.sampled_from(TITLES)), blank_rows)


def save(text, name, has_bom, is_gzipped):
    content = text.encode("utf-8-sig" if has_bom else "utf-8")
    path = Path(f"{name}.gz" if is_gzipped else name)
    path.write_bytes(gzip.compress(content) if is_gzipped else content)
    return path


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@seeded
@given(
    sheet=sheets(),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    is_padded=st.booleans(),
    has_bom=st.booleans(),
    is_gzipped=st.booleans(),
)
def test_the_csv_modules_dialects(
    separator, sheet, quoting, ending, is_padded, has_bom, is_gzipped
):
    # Such a row can spell several whole rows, which is how two stray quotation marks look.
    assume(not any({"\n", separator} <= set("".join(row)) for row in sheet.rows))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows(sheet.lines(is_padded))
    name = "table.tsv" if separator == "\t" else "table.csv"
    sheet.assert_is_in(save(text.getvalue(), name, has_bom, is_gzipped))


@seeded
@given(
    sheet=sheets(),
    shape=st.sampled_from(["lines", "list", "under a key", "columns"]),
    is_ascii=st.booleans(),
    indent=st.sampled_from([None, 2]),
    ending=st.sampled_from(["\n", "\r\n"]),
    has_bom=st.booleans(),
    is_gzipped=st.booleans(),
)
def test_the_shapes_of_json(sheet, shape, is_ascii, indent, ending, has_bom, is_gzipped):
    records = sheet.records()
    if shape == "lines":
        text = "".join(json.dumps(record, ensure_ascii=is_ascii) + "\n" for record in records)
    else:
        columns = {name: dict(enumerate(each[name] for each in records)) for name in sheet.header}
        document = {"list": records, "under a key": {"data": records}, "columns": columns}[shape]
        text = json.dumps(document, ensure_ascii=is_ascii, indent=indent)
    name = "table.jsonl" if shape == "lines" else "table.json"
    sheet.assert_is_in(save(text.replace("\n", ending), name, has_bom, is_gzipped))


@seeded
@given(sheet=sheets(), top=st.integers(0, 2), left=st.integers(0, 2))
def test_a_workbook_with_the_table_anywhere(sheet, top, left):
    options = {"strings_to_formulas": False, "in_memory": True}
    with xlsxwriter.Workbook("table.xlsx", options) as workbook:
        worksheet = workbook.add_worksheet()
        for row, cells in enumerate(sheet.lines(), top):
            worksheet.write_row(row, left, cells)
    sheet.assert_is_in("table.xlsx")
