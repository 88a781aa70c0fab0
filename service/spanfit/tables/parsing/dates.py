"""Dates and times. A cell's shape gives a strftime format, and Polars parses with that."""

import re
from collections.abc import Collection, Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from spanfit.errors import InvalidError
from spanfit.tables.parsing.words import (
    FIX_OR_MARK_MISSING,
    CellError,
    first_unread,
    without_missing,
)
from spanfit.tables.table import UTC_TIME, Column

# The years 1000 and 10000, in microseconds. %Y would also take "24", as the year 24.
_EARLIEST, _LATEST = -30_610_224_000_000_000, 253_402_300_800_000_000
_SHAPES_PER_COLUMN = 12
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TWO_DIGITS = re.compile(r"\d\d")
_SHORT_YEAR_LAST = re.compile(r"^%d([-/.])%m\1%y")
_DECADE = timedelta(days=3653)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?P<gap>T|,? )\d\d?:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<half> ?[AP]M)?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?"
)
# A shape and its formats, in which a and b are the shape's separators and y is its year.
_SHAPES = [
    (re.compile(shape + _TIME, re.IGNORECASE | re.ASCII), formats)
    for shape, formats in {
        r"\d{4}(?P<a>[-/.])\d\d?(?P=a)\d\d?": ["%Y{a}%m{a}%d"],
        r"\d{4}-\d\d": ["%Y-%m"],
        r"\d\d?\.\d\d?\.\d{4}": ["%d.%m.%Y"],
        r"\d\d\.\d\d\.\d\d": ["%d.%m.%y"],
        rf"\d\d?(?P<a>[-/])\d\d?(?P=a){_YEAR}": ["%d{a}%m{a}{y}", "%m{a}%d{a}{y}"],
        rf"\d\d?(?P<a>[-/ ]|\. |){_MONTH}(?P<b>[-/ ]|, |){_YEAR}": ["%d{a}%B{b}{y}"],
        rf"{_MONTH}(?P<a>[-/ ]|\. )\d\d?(?P<b>[-/ ]|, ){_YEAR}": ["%B{a}%d{b}{y}"],
        rf"[a-z]{{3,9}}, \d\d? {_MONTH} \d{{4}}": ["%A, %d %B %Y"],
        rf"[a-z]{{3,9}}, {_MONTH} \d\d?, \d{{4}}": ["%A, %B %d, %Y"],
    }.items()
]
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # 0001-01-01 and 9999-12-31, in days since 1970
_TICKS_A_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def formats_of(cell: str) -> list[str]:
    """No format if `cell` is not shaped like a date; two if day and month may be either way."""
    for shape, formats in _SHAPES if _TWO_DIGITS.search(cell) else ():
        if match := shape.fullmatch(cell):
            parts = match.groupdict("")
            year = "%y" if len(parts.get("year", "")) == 2 else "%Y"
            return [day.format(y=year, **parts) + _time_format(parts) for day in formats]
    return []


def _time_format(parts: dict[str, str]) -> str:
    if not parts["gap"]:
        return ""
    clock = ("%I:%M" if parts["half"] else "%H:%M") + (":%S%.f" if parts["seconds"] else "")
    half = re.sub("[a-zA-Z]+", "%p", parts["half"])
    return parts["gap"] + clock + half + re.sub("[-+].+", "%#z", parts["zone"])


def day_first(date_format: str) -> bool | None:
    """None for a format that says nothing about how to read 01/02/2024."""
    return {"%d%m": True, "%m%d": False}.get("".join(re.findall("%[a-zA-Z]", date_format)[:2]))


def read_dates(cells: pl.Series, column: Column) -> pl.Series:
    """UTC times from strings, or a CellError for the first cell that is no date."""
    if not column.missing_markers:
        values = _parse(cells, column.date_format)
        if values.null_count() == cells.null_count():
            return values
    cells = without_missing(cells, column.missing_markers)
    values, _ = parse_dates(cells, column.date_format, day_first(column.date_format))
    if (row := first_unread(cells, values)) is not None:
        fix = "Correct it, write it as 2024-01-31, or pass ?date_format=."
        raise CellError(row, cells[row], f"is not a date like {column.date_format}. {fix}")
    return values


def parse_dates(cells: pl.Series, expected: str, order: bool | None) -> tuple[pl.Series, str]:
    """Times, null where a cell is no date, and the format to remember.

    Cells may differ in shape, but all share one order of day and month.
    """
    values = _parse(cells, expected) if expected else cells.clear(len(cells)).cast(UTC_TIME)
    remembered = expected if values.count() else ""
    if values.null_count() == cells.null_count():
        return values, remembered
    unread = cells.set(values.is_not_null(), None)
    for _ in range(_SHAPES_PER_COLUMN):
        if (row := first_unread(unread, values)) is None:
            break
        if formats := formats_of(unread[row]):
            year_first = _with_year_first(formats[0])
            if year_first != formats[0] and expected[:8] == year_first[:8]:
                formats = [year_first]
            chosen = formats[0] if len(formats) == 1 else _choose(unread, row, formats, order)
            found = _parse(unread, chosen)
            if order is None and _year_may_be_first(unread, chosen, found):
                raise _ambiguous(unread, row, chosen, _with_year_first(chosen))
            values = values.fill_null(found)
            if len(formats) > 1:
                order, remembered = day_first(chosen), chosen
            remembered = remembered or chosen
        unread = unread.set(values.is_not_null() | (unread == unread[row]), None)
    return values, remembered


def _choose(cells: pl.Series, row: int, formats: Sequence[str], order: bool | None) -> str:
    if order is None:
        pairs = cells.str.extract_groups(r"^([0-9]{1,2})[-/]([0-9]{1,2})[-/]").struct.unnest()
        days_first, days_second = ((part.cast(pl.Int8) > 12).sum() for part in pairs)
        order = days_first >= days_second
        if not (days_first or days_second) and _parse(cells, formats[0]).count():
            raise _ambiguous(cells, row, *formats)
    return formats[0] if order else formats[1]


def _year_may_be_first(cells: pl.Series, chosen: str, found: pl.Series) -> bool:
    """Whether 24/01/02 is as plausible with its year first as it was `found` with its day first."""
    other = _with_year_first(chosen)
    if other == chosen or not 0 < found.count() <= (rival := _parse(cells, other)).count():
        return False
    if other.startswith("%y-"):  # as in ISO 8601
        return True
    is_series = 2 * _disorder(found) < _disorder(rival)  # such as a dozen years of months
    return _is_scattered(found) and _span(rival) < _span(found) and not is_series


def _is_scattered(times: pl.Series) -> bool:
    """As days are when taken for years: over decades, or on one day of several years."""
    days = times.drop_nulls().dt.date().unique()
    is_one_day = len(days) > 1 and days.dt.strftime("%m%d").n_unique() == 1
    # Yearly figures are dated so, but on the first or last of a month.
    is_mid_month = ((days != days.dt.month_start()) & (days != days.dt.month_end())).all()
    return _span(times) > _DECADE or (is_one_day and is_mid_month)


def _span(times: pl.Series) -> timedelta:
    return times.max() - times.min()  # type: ignore[operator, return-value]


def _disorder(times: pl.Series) -> int:
    """How often the times step against their usual direction."""
    steps = times.drop_nulls().to_physical().diff()
    return int(min((steps < 0).sum(), (steps > 0).sum()))


def _ambiguous(cells: pl.Series, row: int, chosen: str, other: str) -> CellError:
    fix = f"Pass ?date_format={chosen[:8]} or ?date_format={other[:8]} to say which."
    return CellError(row, cells[row], f"can be read as two dates. {fix}", "ambiguous_date")


def _with_year_first(date_format: str) -> str:
    return _SHORT_YEAR_LAST.sub(r"%y\1%m\1%d", date_format)


def _parse(cells: pl.Series, date_format: str) -> pl.Series:
    try:
        values = cells.str.to_datetime(date_format, time_unit="us", time_zone="UTC", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InvalidError(
            "invalid_date_format", f"?date_format={date_format} is not a format like %d/%m/%Y."
        ) from error
    micros = values.to_physical()
    if values.count() and not _EARLIEST <= micros.min() <= micros.max() < _LATEST:  # type: ignore[operator]
        return micros.set(~micros.is_between(_EARLIEST, _LATEST, "left"), None).cast(UTC_TIME)
    return values


def read_times(cells: pl.Series, markers: Collection[str]) -> pl.Series:
    """UTC times from typed ones, or a CellError for the first that is out of range."""
    cells, beyond = _in_range(cells)
    if beyond is not None and len(rows := (~beyond.is_in(list(markers))).arg_true()):
        problem = f"is not a date in the years 1 to 9999. {FIX_OR_MARK_MISSING}"
        raise CellError(rows[0], beyond[rows[0]], problem)
    return cells.cast(UTC_TIME)


def spell_times(cells: pl.Series) -> pl.Series:
    cells, beyond = _in_range(cells)
    spelt = cells.cast(pl.String)
    return spelt if beyond is None else spelt.fill_null(beyond)


def as_iso(cells: pl.Series) -> list[str | None]:
    cells, beyond = _in_range(cells)
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        years = cells.dt.year()
        if not years.is_between(2, 9998).all():  # the offset could carry them over the edge
            cells = cells.dt.convert_time_zone("UTC")
    spelt = pl.Series(
        [moment and moment.isoformat() for moment in cells.to_list()], dtype=pl.String
    )
    return (spelt if beyond is None else spelt.fill_null(beyond)).to_list()


def _in_range(cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The cells with null for those out of range, and how those are spelt, if there are any.

    Parquet may hold infinite dates. Polars panics on those, so they are told by their integers.
    """
    ticks = cells.to_physical()
    unit = cells.dtype.time_unit if isinstance(cells.dtype, pl.Datetime) else "D"
    a_day = _TICKS_A_DAY.get(unit, 1)
    infinity = 2**31 - 1 if unit == "D" else 2**63 - 1  # as DuckDB and Postgres store it
    first = max(_FIRST_DAY * a_day, 1 - infinity)
    last = min((_LAST_DAY + 1) * a_day, infinity) - 1
    is_beyond = ~ticks.is_between(first, last).fill_null(True)
    if not is_beyond.any():
        return cells, None

    def spell(tick: int) -> str:
        if abs(tick) >= infinity:
            return "infinity" if tick > 0 else "-infinity"
        return str(np.datetime64(tick // a_day, "D"))

    distinct = ticks.filter(is_beyond).unique()
    spelt = ticks.replace_strict(distinct, list(map(spell, distinct)), default=None)
    return cells.clone().scatter(is_beyond.arg_true(), None), spelt
