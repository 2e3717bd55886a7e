"""Dates and times as people write them, as numbers that sort in the order of time."""

import re
from contextlib import suppress
from datetime import datetime

import polars as pl

from evenhand.errors import InputError
from evenhand.files.numbers import without_gaps
from evenhand.files.tables import Table

CLOCK = (
    r"(?i)(?:^|[\sT,_]+)(?:at )?(?<hour>[01]?\d|2[0-4]):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d(?:\.\d+)?))?\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<utc>Z|UTC|GMT)?"
    r"(?:(?<sign>[-+])(?<offset_hours>\d\d?)(?::?(?<offset_minutes>\d\d))?)?"
)
WEEKDAY_OR_ORDINAL = re.compile(r"(?i)\b(mon|tue|wed|thu|fri|sat|sun)\w*|(?<=\d)(st|nd|rd|th)\b")
# These match a date whose punctuation has become spaces, and whose month has three letters.
CLEAR_FORMATS = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y"]
CLEAR_FORMATS += ["%d %b %y"]
DAY_FIRST, MONTH_FIRST = ["%d %m %Y", "%d %m %y"], ["%m %d %Y", "%m %d %y"]
SAMPLE_ROWS = 100


def holds_times(table: Table, column: str) -> bool:
    sample = without_gaps(table.text(column)).drop_nulls().head(SAMPLE_ROWS)
    dates = sample.str.replace(CLOCK, " ")
    found = [_seconds(date, DAY_FIRST + MONTH_FIRST) is not None for date in dates]
    return table.frame[column].dtype.is_temporal() or 2 * sum(found) > len(found)


def read_times(table: Table, column: str, time_format: str | None = None) -> pl.Series:
    """The column's times, with null in its gaps. A column of plain numbers stays as it is."""
    if table.frame[column].dtype.is_temporal():
        return table.frame[column].to_physical()
    text = without_gaps(table.text(column))
    times = _formatted(text, time_format) if time_format else _plain_numbers(text)
    if times is None:
        times = _dates(table, text.str.replace(CLOCK, " "), text) + _clocks(table, text)
    expected = time_format or "a number or 2024-01-31 13:45; data.time_format names another form"
    is_bad = text.is_not_null() & times.is_null()
    table.refuse(is_bad, f"{column} is {{}}, not a time like {expected}", text)
    return times


def _formatted(text: pl.Series, time_format: str) -> pl.Series:
    try:
        return text.str.to_datetime(time_format, strict=False).to_physical()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"data.time_format={time_format}: {error}") from None


def _plain_numbers(text: pl.Series) -> pl.Series | None:
    whole = text.cast(pl.Int64, strict=False)  # A float would round nanoseconds.
    if whole.count() == text.count():
        return whole
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return numbers if 2 * numbers.count() > text.count() else None


def _dates(table: Table, dates: pl.Series, text: pl.Series) -> pl.Series:
    """Seconds up to each date. The whole column decides whether the day or the month is first."""
    distinct = dates.drop_nulls().unique()

    def reading(formats: list[str]) -> pl.Series:
        seconds = pl.Series([_seconds(date, formats) for date in distinct], dtype=pl.Float64)
        return dates.replace_strict(distinct, seconds, default=None)

    by_day, by_month = reading(DAY_FIRST), reading(MONTH_FIRST)
    if by_day.count() == by_month.count():
        is_dotted = dates.str.contains(r"^\d+\. ?\d+\.")  # No convention has the month first.
        cause = f"{text.name} is {{}}: is the day or the month first? Say which, "
        cause += "as in \"data.time_format='%d/%m/%Y'\""
        table.refuse((by_day != by_month) & ~is_dotted, cause, text)
    seconds = by_month if by_month.count() > by_day.count() else by_day
    # Clock times with no date at all are of one day.
    return seconds.fill_null(0) if distinct.to_list() == [" "] else seconds


def _seconds(date: str, formats: list[str]) -> float | None:
    words = re.findall(r"\d+|[^\W\d]+", WEEKDAY_OR_ORDINAL.sub("", date))
    plain = " ".join(word if word.isdigit() else word[:3] for word in words)
    for date_format in CLEAR_FORMATS + formats:
        with suppress(ValueError):
            return (datetime.strptime(plain, date_format) - datetime(1970, 1, 1)).total_seconds()
    return None


def _clocks(table: Table, text: pl.Series) -> pl.Series:
    """Seconds since midnight, in UTC where the times have an offset."""
    parts = text.str.extract_groups(CLOCK).struct.unnest()
    has_zone = parts["utc"].is_not_null() | parts["sign"].is_not_null()
    if parts["sign"].count():
        cause = f"{text.name} is {{}}, with no offset from UTC, while other rows have one"
        table.refuse(text.is_not_null() & ~has_zone, cause, text)

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    is_afternoon = pl.col("half").str.to_lowercase() == "p"
    hour = (number("hour") % 12 + 12 * is_afternoon).fill_null(number("hour"))
    offset = 60 * number("offset_hours") + number("offset_minutes")
    offset = pl.when(pl.col("sign") == "-").then(-offset).otherwise(offset)
    minutes = 60 * hour + number("minute") - offset
    return parts.select(60 * minutes + number("second")).to_series()
