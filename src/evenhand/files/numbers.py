"""Numbers as people write them: with a unit, a decimal comma, thousands separators or gaps."""

import polars as pl

from evenhand.errors import listing
from evenhand.files.tables import Table

GAPS = ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "\\n", "none", "nil", "unknown"]
GAPS += ["missing", "?", ".", "-", "--", "\u2013", "\u2014"]
AMOUNT = (
    r"^(?<sign>[-+]?)(?<before>\p{Sc}|[A-Z]{3} |[A-Z]{1,2}\$)?\s*(?<inner_sign>-?)"
    r"(?<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?<exponent>[eE][-+]?\d+)?"
    r"\s*(?<after>[\p{L}\p{Sc}%‰°][\p{L}\p{Sc}/. ]*[23]?)?$"
)
# For each decimal mark, the digits that it allows. India's groups have two digits.
NOTATIONS = {
    ".": r"^(\d*|[1-9]\d{0,2}([,' ]\d{2,3})*[,' ]\d{3})(\.\d*)?$",
    ",": r"^(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?$",
}
FEW_VALUES, MANY_UNITS = 10, 5


def without_gaps(text: pl.Series, gaps: list[str] = GAPS) -> pl.Series:
    """Null in place of each word that stands for a missing value."""
    return text.set(text.str.to_lowercase().is_in(gaps).fill_null(False), None)


def read_numbers(table: Table, column: str, advice: str) -> pl.Series | None:
    """The column with null in its gaps, if most of it is numbers. Then all of it has to be.

    `advice` ends each error's message.
    """
    text = table.text(column)
    numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
    # Where cells end in semicolons, a point can separate thousands.
    if numbers.count() < text.count() or table.separator == ";":
        text = without_gaps(text)
        written = _written_numbers(table, text, advice)
        if written is None:
            return None
        numbers = written
    is_bad = text.is_not_null() & ~numbers.is_finite().fill_null(False)
    table.refuse(is_bad, f"{column} is {{}}, not a finite number; {advice}", text)
    return numbers if numbers.count() else None


def _written_numbers(table: Table, text: pl.Series, advice: str) -> pl.Series | None:
    cells = text.drop_nulls().unique(maintain_order=True)
    amounts = _amounts(cells)

    def for_each_row(values: pl.Series) -> pl.Series:
        return text.replace_strict(cells, values, default=None, return_dtype=values.dtype)

    by_point, by_comma = (for_each_row(_values(amounts, mark)) for mark in NOTATIONS)
    numbers = by_comma if by_comma.count() > by_point.count() else by_point
    if 2 * numbers.count() <= text.count():
        return None
    units = for_each_row(amounts["unit"]).set((numbers == 0) | numbers.is_null(), None)
    kinds = units.drop_nulls().unique(maintain_order=True)
    if len(kinds) > 1:
        if len(cells) <= FEW_VALUES or len(kinds) > MANY_UNITS:
            return None  # Codes such as 1st and 2nd, or text such as addresses.
        names = listing(kind or "none" for kind in kinds)
        cause = f"{text.name} is {{}}, and the column mixes units ({names}); {advice}"
        table.refuse(units != kinds[0], cause, text)
    if table.separator == ";" and by_point.count() == by_comma.count():
        # The two readings may differ by one factor, which scaling removes.
        ratios = (by_point / by_comma).fill_nan(None).log10().round()
        cause = f"{text.name} is {{}}, which has either decimals or thousands; {advice}"
        table.refuse((ratios != 0) & (ratios.drop_nulls().n_unique() > 1), cause, text)
    return numbers


def _amounts(cells: pl.Series) -> pl.DataFrame:
    """Each cell's sign, digits, exponent and unit."""
    plain = cells.str.normalize("NFKC").str.replace_many({"\u2212": "-", "\u2019": "'"})
    plain = plain.str.replace(r"^\((.+)\)$", "-$1")  # Accountants' negative numbers.
    parts = plain.str.extract_groups(AMOUNT).struct.unnest()
    unit = pl.concat_str("before", "after", ignore_nulls=True).str.strip_chars(" .")
    return parts.with_columns(unit=unit.str.to_lowercase().str.replace(r"(\w\w)s$", "$1"))


def _values(amounts: pl.DataFrame, decimal_mark: str) -> pl.Series:
    digits = pl.col("digits")
    plain = digits.str.replace_all(rf"[^\d{decimal_mark}]", "").str.replace(",", ".")
    number = pl.concat_str("sign", "inner_sign", plain, "exponent", ignore_nulls=True)
    fits = digits.str.contains(NOTATIONS[decimal_mark])
    return amounts.select(pl.when(fits).then(number.cast(pl.Float64, strict=False))).to_series()
