"""Lengths of time, which are numbers of seconds."""

import polars as pl

DURATION = "h:mm:ss"  # a column's unit
_SECONDS = r"([0-9]+(?:\.[0-9]+)?)"
# Each gives days, a sign, hours, minutes and seconds.
_CLOCK = rf"^(?:(-?[0-9]+) days?,? \+?)?(-)?([0-9]+):([0-5][0-9]):{_SECONDS}$"
_UNITS = (
    r"(?i)^(?:P?([0-9]+) ?d(?:ays?)? ?)?(-)?(?:P?T)?(?:([0-9]+) ?h ?)?(?:([0-9]+) ?m(?:in)? ?)?"
    rf"(?:{_SECONDS} ?s)?$"
)
# What no time of day, distance or code looks like.
_TELLING = (
    r"^(?:-[0-9]+|[3-9][0-9]|2[5-9]|[0-9]{3,}):..:|^24:(?:[1-5]|0[1-9])|days?,? .*:|"
    r"^P(?:[0-9]+D)?T[0-9]|[0-9] ?h ?[0-9]+ ?m|[0-9] ?m(?:in)? ?[0-9]+ ?s"
)


def seconds_in(cells: pl.Series) -> pl.Series:
    """From 26:45:13, 1 days 02:45:13, P1DT2H45M13S or 26h 45m 13s. Null for other cells."""
    return _seconds(cells, _CLOCK).fill_null(_seconds(cells, _UNITS))


def has_duration(cells: pl.Series) -> bool:
    return cells.str.contains(_TELLING).any()


def as_clock(seconds: pl.Series) -> pl.Series:
    whole = seconds.abs().round().cast(pl.Int64)
    hours, minutes, rest = (
        part.cast(pl.String).str.zfill(2) for part in (whole // 3600, whole // 60 % 60, whole % 60)
    )
    clock = hours + ":" + minutes + ":" + rest
    return ("-" + clock).zip_with(seconds < 0, clock)


def _seconds(cells: pl.Series, shape: str) -> pl.Series:
    days, sign, *clock = cells.str.extract_groups(shape).struct.unnest()
    parts = [part.cast(pl.Float64, strict=False) for part in (days, *clock)]
    d, h, m, s = (part.fill_null(0) for part in parts)
    total = d * 86_400 + (h * 3600 + m * 60 + s) * (1 - 2 * sign.is_not_null().cast(pl.Int8))
    return total.set(pl.DataFrame(parts).max_horizontal().is_null(), None)
