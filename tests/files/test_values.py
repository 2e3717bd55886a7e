from pathlib import Path

import polars as pl
import pytest

from evenhand.errors import InputError
from evenhand.files.numbers import read_numbers
from evenhand.files.tables import Table
from evenhand.files.times import read_times


def column(cells, separator=","):
    rows = pl.Series(range(2, len(cells) + 2))
    return Table(Path("t.csv"), pl.DataFrame({"x": cells}), rows, separator=separator)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["5%", "10 %", "0"], [5, 10, 0]),
        (["$1,200.50", "-$3", "($7)"], [1200.5, -3, -7]),
        (["1.200,50 €", "3 €", "\u22124,5 €"], [1200.5, 3, -4.5]),
        (["1 year", "2 years", "USD"], None),
        (["0,013", "0,5", "12"], [0.013, 0.5, 12]),
        (["1,234", "950", "1,234,567"], [1234, 950, 1234567]),
        (["20\u202f000", "1'000"], [20000, 1000]),
        (["NA", "n/a", "?", "", "4.5e1"], [None, None, None, None, 45]),
    ],
)
def test_a_number_with_a_unit_or_a_gap_is_a_number(cells, numbers):
    if numbers is None:
        with pytest.raises(InputError, match="row 4: x is 'USD', not a finite number"):
            read_numbers(column(cells), "x", "")
    else:
        assert read_numbers(column(cells), "x", "").to_list() == numbers


@pytest.mark.parametrize(
    "cells", [["A11", "A12"], ["1st", "2nd"], ["18-25", "26-35"], ["NA", "EU"], ["NA", ""]]
)
def test_codes_are_not_numbers(cells):
    assert read_numbers(column(cells), "x", "") is None


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{n} kg" for n in range(1, 12)] + ["300 g"], r"row 13: .*mixes units \(kg, g\)"),
        (["950", "1.234"], "row 3: x is '1.234', which has either decimals or thousands"),
        (["1", "2", "inf"], "row 4: x is 'inf'"),
    ],
)
def test_a_number_in_doubt_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_numbers(column(cells, ";"), "x", "")


@pytest.mark.parametrize(
    "ascending",
    [
        ["9", "10", "100"],
        ["1700000000000000001", "1700000000000000002"],
        ["2024-01-05", "2024-01-05 9:59", "2024-01-05 10:00:00.5", "2024-1-10"],
        ["2024-01-05 12:30 AM", "2024-01-05 9:00 am", "2024-01-05 12:10 PM", "2024-01-05 1:00 PM"],
        ["2024-01-06T01:00+09:00", "2024-01-05T17:00Z", "2024-01-05 12:30:00 -0500"],
        ["2/1/2024", "13/1/2024", "1/2/2024"],
        ["1/2/24 23:00", "1/13/24 1:00", "2/1/24 0:00"],
        ["02.01.2024", "01.02.2024"],
        ["Dec 31, 2023", "2nd January 2024", "Wed Oct 09 20:19:24 2024", "10-Oct-24"],
        ["9:00", "10:00"],
    ],
)
def test_times_sort_as_times(ascending):
    assert (read_times(column(ascending), "x").diff().drop_nulls() > 0).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 3: x is '01/02/2024': is the day or the month first"),
        (["13/01/2024", "14/01/2024", "01/13/2024"], "row 4: x is '01/13/2024', not a time"),
        (["2024-01-05 10:00+01:00", "2024-01-05 10:00"], "row 3: .*no offset"),
        (["2024-01-05 10:00 EST"], "row 2: .*not a time"),
        (["2024-01-05", "2024-02-30"], "row 3: .*not a time"),
    ],
)
def test_a_time_in_doubt_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read_times(column(cells), "x")


def test_a_format_settles_the_doubt():
    table = column(["02/01/2024", "01/02/2024"])
    assert read_times(table, "x", "%d/%m/%Y").is_sorted()
    assert not read_times(table, "x", "%m/%d/%Y").is_sorted()
