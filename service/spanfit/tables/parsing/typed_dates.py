"""Dates and times that came typed, as in Parquet, where they may be infinite or far out of range.

Polars panics on those, and Python has no such dates, so they are told by their stored integers.
"""

from collections.abc import Collection

import numpy as np
import polars as pl

from spanfit.tables.parsing.dates import UTC_TIME
from spanfit.tables.parsing.words import CellError

_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896  # 0001-01-01 and 9999-12-31, in days since 1970
_TICKS_A_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def read_moments(cells: pl.Series, markers: Collection[str]) -> pl.Series:
    """UTC times, or a CellError for the first that is out of range and not marked as missing."""
    cells, beyond = in_range(cells)
    if beyond is not None:
        rows = (~beyond.is_in(list(markers))).arg_true()
        if len(rows):
            raise CellError(
                rows[0],
                beyond[rows[0]],
                "is not a date in the years 1 to 9999. Correct it, or pass ?missing= with that "
                "value.",
            )
    return cells.cast(UTC_TIME)


def spell_moments(cells: pl.Series) -> pl.Series:
    cells, beyond = in_range(cells)
    spelt = cells.cast(pl.String)
    return spelt if beyond is None else spelt.fill_null(beyond)


def as_iso(cells: pl.Series) -> list[str | None]:
    cells, beyond = in_range(cells)
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        years = cells.dt.year()
        if not years.is_between(2, 9998).all():  # the offset could carry them over the edge
            cells = cells.dt.convert_time_zone("UTC")
    spelt = pl.Series(
        [moment and moment.isoformat() for moment in cells.to_list()], dtype=pl.String
    )
    return (spelt if beyond is None else spelt.fill_null(beyond)).to_list()


def in_range(cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The cells with null for those out of range, and how those are spelt, if there are any."""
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
