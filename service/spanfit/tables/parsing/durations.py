"""Lengths of time. They are seconds, unless nothing shows what 26:45 counts."""

import re

import polars as pl

# A column's unit, which says how it reads a cell of two parts: as nothing, hours or minutes.
DURATION, HOURS, MINUTES = "h:mm:ss", "h:mm", "m:ss"
EITHER = "h:mm or m:ss"  # 26:45 is 26.75, which is right for both
_FIRST_PART = {DURATION: None, HOURS: 3600, MINUTES: 60, EITHER: 1}
NOTATIONS = frozenset(_FIRST_PART)

_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_PAIR = r"^(?<sign>-)?(?<m>[0-9]+):(?<s>[0-5][0-9](?:\.[0-9]+)?)$"
_CLOCK = (
    r"^(?:(?<days>-?[0-9]+) days?,? \+?)?(?<sign>-)?(?:(?<d>[0-9]+)\.)?"
    rf"(?<h>[0-9]+):(?<m>[0-5][0-9]):(?<s>{_NUMBER})$"
)
_H, _M = "h(?:ou)?r?s?,? ?", "m(?:in(?:ute)?s?)?,? ?"
_UNITS = (
    rf"(?i)^(?<sign>-)?P?(?:(?<d>[0-9]+) ?d(?:ays?)?,? ?)?T?(?:(?<h>{_NUMBER}) ?{_H})?"
    rf"(?:(?<m>[0-9]+) ?{_M})?(?:(?<s>{_NUMBER}) ?s(?:ec(?:ond)?s?)?)?$"
)
_SECONDS_IN = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
# What no time of day, distance or code looks like.
_TELLING = (
    r"^(?:-[0-9]+|[3-9][0-9]|2[5-9]|[0-9]{3,}|[0-9]+\.[0-9]{2}):|^24:(?:[1-5]|0[1-9])|days?,? .*:|"
    rf"^[0-9]+:..\.|^P(?:[0-9]+D)?T[0-9]|[0-9] ?(?:d(?:ays?)?,? ?|{_H}|{_M})[0-9]+ ?[hms]"
)
_LENGTH_NAME = re.compile(r"dura[tcç]|dauer|dur[eé]e|elapsed|run_?time", re.IGNORECASE)
_HOURS_NAME = re.compile(r"hours|hrs|h:mm|overtime|stunden|heures", re.IGNORECASE)
_MINUTES_NAME = re.compile(r"minutes|m:ss|\bpace", re.IGNORECASE)


def notation_of(name: str, cells: pl.Series, are_typed: bool) -> str | None:
    """The unit of a new column. None if its cells may be times of day, distances or ratios."""
    by_name = HOURS if _HOURS_NAME.search(name) else _MINUTES_NAME.search(name) and MINUTES
    is_named = (by_name or _LENGTH_NAME.search(name)) and cells.str.contains(":").any()
    if not (are_typed or is_named or cells.str.contains(_TELLING).any()):
        return None
    pairs = cells.filter(cells.str.contains(_PAIR))
    if by_name or pairs.is_empty():
        return by_name or DURATION
    # Only seconds have fractions, and a stopwatch shows its hours once there are any.
    hours = cells.str.extract(r"^([0-9]+):..:").cast(pl.Float64).drop_nulls()
    is_stopwatch = len(hours) and hours.min() and (_seconds(pairs, _PAIR) < 3600).all()
    if is_stopwatch or pairs.str.contains(".", literal=True).any():
        return MINUTES
    are_shares = (pairs.str.split(":").cast(pl.List(pl.Float64)).list.sum() == 100).all()
    are_scores = cells.str.contains(r"^[0-9]+:(?:[6-9]?[0-9]|[0-9]{3})$").any()
    return None if len(hours) or are_shares or are_scores else EITHER


def lengths_in(cells: pl.Series, notation: str) -> pl.Series:
    """From 26:45, 26:45:13, 1 days 02:45:13, P1DT2H45M13S or 26h 45m. Null for other cells."""
    first_part = _FIRST_PART[notation]
    lengths = _seconds(cells, _PAIR) * first_part / 60 if first_part else None
    if lengths is not None and notation == EITHER:
        return lengths
    others = _seconds(cells, _CLOCK).fill_null(_seconds(cells, _UNITS))
    return others if lengths is None else others.fill_null(lengths)


def as_clock(seconds: pl.Series) -> pl.Series:
    whole = seconds.abs().round().cast(pl.Int64)
    hours, minutes, rest = (
        part.cast(pl.String).str.zfill(2) for part in (whole // 3600, whole // 60 % 60, whole % 60)
    )
    clock = hours + ":" + minutes + ":" + rest
    return ("-" + clock).zip_with(seconds < 0, clock)


def _seconds(cells: pl.Series, shape: str) -> pl.Series:
    parts = cells.str.extract_groups(shape).struct.unnest()
    terms = [pl.col(unit).cast(float) * _SECONDS_IN[unit] for unit in _SECONDS_IN if unit in parts]
    total = pl.sum_horizontal(terms) * pl.when(pl.col("sign").is_null()).then(1).otherwise(-1)
    if "days" in parts:  # Python's, whose sign is not the clock's
        total += pl.col("days").cast(float).fill_null(0) * _SECONDS_IN["d"]
    return parts.select(pl.when(pl.coalesce(terms).is_not_null()).then(total)).to_series()
