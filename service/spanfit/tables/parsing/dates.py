"""Dates and times, which Polars parses with the formats that their shapes give."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from spanfit.errors import InvalidError
from spanfit.tables.parsing.centuries import in_century
from spanfit.tables.parsing.date_shapes import COUNTS, day_first, formats_of, is_date
from spanfit.tables.parsing.date_words import plainly
from spanfit.tables.parsing.words import (
    FIX_OR_MARK_MISSING,
    CellError,
    first_unread,
    without_missing,
)
from spanfit.tables.parsing.zones import check_zone, parse_zoned, with_stated_zones
from spanfit.tables.table import UTC_TIME, Column

# The years 1000 and 10000, in microseconds. %Y would also take "24", as the year 24.
_EARLIEST, _LATEST = -30_610_224_000_000_000, 253_402_300_800_000_000
_SHAPES_PER_COLUMN = 12
_SHORT_YEAR_LAST = re.compile(r"^%d([-/.])%m\1%y")
_MONTH_ALONE = re.compile(r"%[mbB][^%]+%[yY]|%[yY][^%]+%[mbB]")
_SERIALS = 30_000, 60_000  # from 1982 to 2064. A smaller number may count days from 1970
_DECADE = timedelta(days=3653)
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # 0001-01-01 and 9999-12-31, in days since 1970
_TICKS_A_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def read_dates(cells: pl.Series, column: Column) -> pl.Series:
    """UTC times from strings, or a CellError for the first cell that is no date."""
    if not column.missing_markers and not column.zones:
        values = parse_as(cells, column.date_format, column.years_ahead)
        if values.null_count() == cells.null_count():
            return values
    cells = without_missing(cells, column.missing_markers)
    values, _ = parse_dates(cells, column, day_first(column.date_format))
    if values.null_count() > cells.null_count():
        values = values.fill_null(_from_counts(cells))
    if (row := first_unread(cells, values)) is not None:
        fix = "Write it as 2024-01-31, or pass ?date_format=: %s for Unix time, excel for a serial."
        problem = f"is not a date like {column.date_format}. {fix}"
        raise CellError(row, cells[row], problem, alike=values.is_null())
    return values


def _from_counts(cells: pl.Series) -> pl.Series:
    """A spreadsheet's serials and pandas' milliseconds, where the number can be no other date."""
    numbers = cells.cast(pl.Float64, strict=False).fill_null(0)
    size, is_serial = numbers.abs(), numbers.is_between(*_SERIALS)
    is_milli = size.is_between(1e12, 1e13) | ((size % _TICKS_A_DAY["ms"] == 0) & (size > 1e10))
    serials = parse_as(cells.set(~is_serial, None), "excel")
    return serials.fill_null(parse_as(cells.set(~is_milli, None), "%s%3f"))


def are_likely(times: pl.Series, date_format: str) -> bool:
    """Whether numbers that could be read in this format are dates rather than quantities."""
    if not times.count():
        return False
    year = times.dt.year().cast(pl.Float64).median()
    assert isinstance(year, float)
    is_small = (
        year < 1950 if date_format == "excel" else date_format in COUNTS and 1969 <= year < 1973
    )
    return 1800 <= year <= 2100 and not is_small


def parse_dates(cells: pl.Series, column: Column, order: bool | None) -> tuple[pl.Series, str]:
    """Times, null where a cell is no date, and the format to remember.

    Cells may differ in shape, but all share one order of day and month.
    """
    expected, ahead = column.date_format, column.years_ahead
    cells = with_stated_zones(cells, column.zones)
    values = (
        parse_as(cells, expected, ahead) if expected else cells.clear(len(cells)).cast(UTC_TIME)
    )
    remembered = expected if values.count() else ""
    if values.null_count() == cells.null_count():
        return values, remembered
    unread = cells.set(values.is_not_null(), None)
    for _ in range(_SHAPES_PER_COLUMN):
        if (row := first_unread(unread, values)) is None:
            break
        if not formats_of(unread[row]) and is_date(unread[row]):
            distinct = unread.drop_nulls().unique()
            unread = unread.replace(distinct, list(map(plainly, distinct)))
        if formats := formats_of(unread[row]):
            year_first = _with_year_first(formats[0])
            if year_first != formats[0] and expected[:8] == year_first[:8]:
                formats = [year_first]
            chosen = formats[0] if len(formats) == 1 else _choose(unread, row, formats, order)
            found = parse_as(unread, chosen, ahead)
            if order is None and _year_may_be_first(unread, chosen, found):
                raise _ambiguous(unread, row, chosen, _with_year_first(chosen))
            if "%Z" in chosen and found[row] is None:
                check_zone(row, unread)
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
        if not (days_first or days_second) and parse_as(cells, formats[0]).count():
            raise _ambiguous(cells, row, *formats)
    return formats[0] if order else formats[1]


def _year_may_be_first(cells: pl.Series, chosen: str, found: pl.Series) -> bool:
    """Whether 24/01/02 is as plausible with its year first as it was `found` with its day first."""
    other = _with_year_first(chosen)
    if other == chosen or not 0 < found.count() <= (rival := parse_as(cells, other)).count():
        return False
    if other.startswith("%y-"):  # as in ISO 8601
        return True
    if not _span(found).days:  # one day, whose year is the nearer to the present
        return abs(_span_to_now(rival)) < abs(_span_to_now(found)) - _DECADE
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


def _span_to_now(times: pl.Series) -> timedelta:
    return datetime.now(UTC) - times.drop_nulls()[0]  # type: ignore[no-any-return]


def _disorder(times: pl.Series) -> int:
    """How often the times step against their usual direction."""
    steps = times.drop_nulls().to_physical().diff()
    return int(min((steps < 0).sum(), (steps > 0).sum()))


def _ambiguous(cells: pl.Series, row: int, chosen: str, other: str) -> CellError:
    fix = f"Pass ?date_format={chosen[:8]} or ?date_format={other[:8]} to say which."
    problem = f"can be read as two dates. {fix}"
    return CellError(row, cells[row], problem, "ambiguous_date", cells.is_not_null())


def _with_year_first(date_format: str) -> str:
    return _SHORT_YEAR_LAST.sub(r"%y\1%m\1%d", date_format)


def parse_as(cells: pl.Series, date_format: str, years_ahead: int | None = None) -> pl.Series:
    try:
        if date_format in COUNTS:
            step, origin = COUNTS[date_format]
            micros = (cells.cast(pl.Float64, strict=False) - origin) * step
            grain = 1000 if origin else 1  # a serial's fraction holds no more than milliseconds
            values = ((micros / grain).round() * grain).cast(pl.Int64, strict=False).cast(UTC_TIME)
        elif "%Z" in date_format:
            values = parse_zoned(cells, date_format)
        else:
            # Polars reads a month without a day only in title case, or with two digits.
            day = bool(_MONTH_ALONE.fullmatch(date_format))
            written, cells = date_format + " %d" * day, cells + " 1" if day else cells
            values = cells.str.to_datetime(written, time_unit="us", time_zone="UTC", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InvalidError(
            "invalid_date_format", f"?date_format={date_format} is not a format like %d/%m/%Y."
        ) from error
    micros = values.to_physical()
    if values.count() and not _EARLIEST <= micros.min() <= micros.max() < _LATEST:  # type: ignore[operator]
        return micros.set(~micros.is_between(_EARLIEST, _LATEST, "left"), None).cast(UTC_TIME)
    return in_century(values, years_ahead) if "%y" in date_format else values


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
