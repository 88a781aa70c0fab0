"""Warnings about a new column that may have been meant as another type."""

import re

import polars as pl

from spanfit.errors import excerpt
from spanfit.tables.parsing.currencies import CURRENCY, JOINED_CURRENCY, units_in
from spanfit.tables.parsing.numbers import CREDIT, DEBIT
from spanfit.tables.parsing.words import fold

FEW_LEVELS = 20
_NUMBER_LIKE = r"^[\W\d]+(?:[eE][-+]?\d+)?$"
_LETTERED = f"{JOINED_CURRENCY}|{CURRENCY}|(?:{CREDIT})|(?:{DEBIT})"
_WITH_UNIT = r"^[-+]?\p{Sc}?[0-9][0-9.,]* ?[\pL°/]{1,6}[23²³]?$"
_WITH_WORD = r"^(?:\pL+[.:]? [-+]?[0-9][0-9.,]*|[-+]?[0-9][0-9.,]* \pL+\.?)$"
_CODE = r"^\p{Lu}+ [0-9]+$|^\pL+ 0[0-9]+$"  # AB 123, or Invoice 0012
_YEAR, _CLOCK = r"\b(?:19|20)[0-9]{2}", r"[0-9]:[0-9]{2}"
_DATE_LIKE = (
    rf"^.{{0,30}}(?:{_YEAR}.{{0,20}}{_CLOCK}|{_CLOCK}.{{0,20}}{_YEAR}).{{0,30}}$|"
    rf"^[0-9]{{1,2}}\W+\pL{{3}}[\pL. ]{{0,15}}\W{_YEAR}$|^{_YEAR}\W+[0-9]{{1,2}}\W+[0-9]{{1,2}}\W*$"
)
DATE_NAME = re.compile(r"(?<![a-z])date|Date|DATE|_at$|stamp|(?i:datum|fecha)|^(?:time|day|when)$")
# Excel's serials, days such as 20240131, and Unix times in seconds, from about 1955 or 1990 on.
_DATE_RANGES = ((20_000, 60_000), (19_000_101, 21_000_101), (6e8, 2.5e9))
_MILLISECONDS = (1e12, 2.2e12)


def doubt_about_numbers(name: str, values: pl.Series) -> str | None:
    least, most = values.min(), values.max()
    ranges = (_MILLISECONDS, *(_DATE_RANGES if DATE_NAME.search(name) else ()))
    if least is not None and any(low <= least and most <= high for low, high in ranges):  # type: ignore[operator]
        return f"holds numbers that may be dates. If so, pass ?dates={name}."
    return None


def doubt_about_spellings(cells: pl.Series) -> str | None:
    """A warning if these distinct cells have one number with more and with fewer final zeros."""
    fractions = cells.filter(cells.str.contains(r"^[0-9]+\.[0-9]+$"))
    twins = fractions.filter(fractions.str.strip_chars_end("0").is_duplicated()).sort()
    if twins.is_empty():
        return None
    return f"has {twins[0]!r} and {twins[1]!r}, which became one number. For codes, pass ?text=."


def doubt_about_text(levels: pl.Series) -> str | None:
    """A warning if these distinct texts may be numbers with units, dates or misspellings."""
    if len(levels) and levels.str.contains(_DATE_LIKE).all():
        fix = "Try ?date_format=, with %Z for any zone."
        return f"is text, because {levels[0]!r} is no known way to write a date. {fix}"
    if len(levels) and levels.str.contains(r'^(?:\[.*\]|\{".*\})$').all():
        return f"holds lists or objects such as {excerpt(levels[0])}, which were kept as text."
    if _have_units(levels):
        has_one = levels.str.replace_all(r"[-+0-9.,\s]", "").n_unique() == 1
        fix = " To read them without it, name the column in ?numbers=." * has_one
        return f"is text, because its numbers have units, as in {levels[0]!r}.{fix}"
    if len(levels) > FEW_LEVELS:
        return None
    first_spelling: dict[str, str] = {}
    for level in levels:
        if (first := first_spelling.setdefault(fold(level).rstrip("."), level)) != level:
            return f"has values that look alike: {excerpt(first)} and {excerpt(level)}."
    return None


def are_amounts(cells: pl.Series) -> pl.Series:
    if (are_plain := cells.str.contains(_NUMBER_LIKE)).all():
        return are_plain
    if not cells.str.contains(_LETTERED).any():
        return are_plain
    cells = cells.str.replace(f"{JOINED_CURRENCY}([0-9]+[.,][0-9][0-9])", "${1}")
    return cells.str.replace_all(f"{CURRENCY}|(?:{CREDIT})|(?:{DEBIT})", "").str.contains(
        _NUMBER_LIKE
    )


def _have_units(levels: pl.Series) -> bool:
    """Whether all are amounts in several currencies, or many numbers with a unit or one word."""
    if not levels.str.contains("[0-9]").any():
        return False
    if len(units_in(levels)) > 1 and are_amounts(levels).all():
        return True
    if len(levels) <= FEW_LEVELS:
        return False
    has_one_word = levels.str.contains(_WITH_WORD).all() and (
        levels.str.extract(r"\pL+", 0).n_unique() == 1 and not levels.str.contains(_CODE).all()
    )
    return has_one_word or levels.str.contains(_WITH_UNIT).all()
