"""Which century a two-digit year is in. Polars takes it to be from 1970 to 2069."""

import re
from datetime import UTC, datetime
from itertools import pairwise

import polars as pl

_BIRTHS = re.compile(r"birth|born|dob\b|b\W?day|geb(?:urt|oren)|naissance|nac[ie]|nasc", re.I)
_ENDS = re.compile(r"expir|matur|due|until|valid|retire|(?:\b|_)end", re.IGNORECASE)
_SOON = 10  # years within which a column of future dates begins
_SPARE = 20  # years by which later rows may pass the latest so far


def years_ahead_of(name: str, times: pl.Series, is_short: bool) -> int:
    """How far past the present a column reaches. `is_short` if its own years have two digits."""
    if _BIRTHS.search(name):
        return 1
    now, years = datetime.now(UTC).year, times.dt.year().drop_nulls().unique().sort().to_list()
    first, last = (years[0], years[-1]) if years else (now, now)
    if is_short and last > now and not _ENDS.search(name):
        # The hundred years begin after the widest gap, as 54, 66, 81 and 92 do at 54.
        gaps = [(b - a, a, b) for a, b in pairwise(years) if b > now]
        gap, before, after = max(gaps, default=(0, last, first))
        if gap > first + 100 - last:
            first, last = after - 100, before
        elif first > now + _SOON:
            first, last = first - 100, last - 100
    return max(0, min(max(last, now) + _SPARE, (last + first + 100) // 2) - now)


def in_century(times: pl.Series, years_ahead: int | None) -> pl.Series:
    """Times whose years had two digits, with those too far ahead a century earlier."""
    if years_ahead is None:
        return times
    is_late = times.dt.year() > datetime.now(UTC).year + years_ahead
    return times.dt.offset_by("-100y").zip_with(is_late, times) if is_late.any() else times
