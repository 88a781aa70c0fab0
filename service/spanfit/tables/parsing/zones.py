"""Time zones by name. Polars would ignore a name, and take the time for UTC."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from zoneinfo import available_timezones

import polars as pl

from spanfit.errors import InvalidError, excerpt
from spanfit.tables.parsing.words import CellError

# Hours from UTC. Not from tzdata, which has dropped SGT and BRT, and whose PST is also Manila's.
_HOURS: dict[str, float] = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2},
    **{"EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AWST": 8},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EST": -5, "EDT": -4, "CST": -6},
    **{"CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10},
    **{"ACST": 9.5, "ACDT": 10.5, "WAT": 1, "CAT": 2, "EAT": 3, "PKT": 5, "WIB": 7, "PHT": 8},
}
_ALIASES = {"ET": "US/Eastern", "CT": "US/Central", "MT": "US/Mountain", "PT": "US/Pacific"}
_PLACE = r"(?i:A[a-z]{3,9}|Europe|Indian|Pacific|Etc|US|Canada)/[A-Za-z][\w/+-]*"
_KNOWN = rf"\b(?:{_PLACE}|(?:{'|'.join([*_HOURS, *_ALIASES])})\b)"
_NAME = rf"{_KNOWN}|(?-i:\b[A-Z]{{2,4}}T\b|(?:[A-Z][a-z]+ )+Time)"
_OFFSET = r"(?:GMT|UTC)?(?:Z|[-+][0-9:]+)"
_REMARK = r" ?[\[(].*[\])]| [A-Z]{2,5}\b"  # what an offset is called
# What may follow a time, other than a bare offset.
ZONE = rf" ?(?:{_OFFSET}(?:{_REMARK})|[\[(]?(?:(?:GMT|UTC)[-+][0-9:]+|{_NAME})[\])]?)"


def parse_zoned(cells: pl.Series, date_format: str) -> pl.Series:
    """UTC times for a format with %Z. An hour that comes twice is the first."""
    cells = cells.str.replace(rf"(:[0-9.]+ ?(?:[AP]M )?{_OFFSET})(?:{_REMARK})", "${1}")
    cells = cells.str.replace(r"([^/])(?:GMT|UTC)([-+])([0-9])\b", "${1}${2}0${3}")
    cells = cells.str.replace(r"([^/])(?:GMT|UTC)([-+])", "${1}${2}")
    names, brackets = cells.str.extract(_KNOWN, 0), r"[\[\]()]"
    cells = cells.str.replace(_KNOWN, "+0000").str.replace_all(brackets, "")
    written = re.sub(brackets, "", date_format).replace("%Z", "%#z")
    times = cells.str.to_datetime(written, time_unit="us", time_zone="UTC", strict=False)
    for name in names.drop_nulls().unique():
        rows = (names == name).arg_true()
        times.scatter(rows, _in_utc(times[rows], _ALIASES.get(name, name)))
    return times


def _in_utc(local: pl.Series, name: str) -> pl.Series:
    if name in _HOURS:
        return local - timedelta(hours=_HOURS[name])
    if (place := _places().get(name.lower())) is None:
        return local.clear(len(local))
    zoned = local.dt.replace_time_zone(place, ambiguous="earliest", non_existent="null")
    return zoned.dt.convert_time_zone("UTC")


@cache
def _places() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def with_stated_zones(cells: pl.Series, zones: Sequence[str]) -> pl.Series:
    """Each of `zones` is like IST=Asia/Kolkata."""
    for stated in zones:
        name, _, place = stated.partition("=")
        is_place = place.lower() in _places() and re.fullmatch(_KNOWN, place)
        if not name or not (is_place or place in _HOURS):
            problem = f"?zones= has {excerpt(stated)}, which is not like IST=Asia/Kolkata."
            raise InvalidError("unknown_zone", problem)
        cells = cells.str.replace(rf"\b{pl.escape_regex(name)}\b", place)
    return cells


def check_zone(row: int, cells: pl.Series) -> None:
    """For a row that gave no time."""
    cell = cells[row]
    if not re.search(_KNOWN, cell) and (names := re.findall(_NAME, cell)):
        raise replace(_unclear(row, cell, names[-1]), alike=~cells.str.contains(_KNOWN))


def check_central_time(cells: pl.Series) -> None:
    """In a new column, CST is America's only beside its neighbours. It is China's too."""
    rows = cells.str.contains(r":[0-9.]+ ?(?:[AP]M )?[\[(]?CST\b").arg_true()
    if len(rows) and not cells.str.contains(r"\b(?:[ECMP]DT|[EMP]ST)\b").any():
        raise _unclear(rows[0], cells[rows[0]], "CST")


def _unclear(row: int, cell: str, name: str) -> CellError:
    fix = f"Pass ?zones={name}= and its place in the tz database, as in IST=Asia/Kolkata."
    return CellError(row, cell, f"has a zone that may be any of several. {fix}", "ambiguous_date")
