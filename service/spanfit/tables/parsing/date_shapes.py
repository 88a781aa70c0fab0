"""The ways in which dates are written. A cell's shape gives its strftime format."""

import re

import polars as pl

from spanfit.tables.parsing.date_words import MONTHS, month_in, plainly
from spanfit.tables.parsing.zones import ZONE

_TWO_DIGITS = re.compile(r"\d\d")
_NUMBER = re.compile(r"-?\d*[.,]?\d*")
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
_WEEKDAY = rf"(?:(?:{_WEEKDAYS})[a-z]*(?P<w>,? ))?"
_START = re.compile(rf"\d|{_WEEKDAYS}|{'|'.join(name[:3] for name in MONTHS)}", re.IGNORECASE)
_MONTH = f"(?P<month>sept|{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)})"
_DAY = r"\d\d?(?P<th>st|nd|rd|th)?"
_YEAR, _LONG_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?:19|20)\d\d"
_DOTTED_MONTH = rf"^(?:0[1-9]|1[0-2])\.{_LONG_YEAR}$"
_TIME = (
    r"(?:(?P<gap>T|:|,? +| at )\d\d?(?P<c>[:.])\d\d(?P<seconds>(?P=c)\d\d(?:\.\d+)?)?"
    r"(?P<half>[ \u202f]?[AP]M)?(?:(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))|"
    rf"(?P<named>{ZONE}))?)?"
)
# A shape and its formats. In those, a and b are its separators, and t is its time.
_SHAPES = [
    (re.compile(_WEEKDAY + shape + ("" if _TIME in shape else _TIME), re.I | re.ASCII), formats)
    for shape, formats in {
        r"\d{4}(?P<a>[-/.]|\. )\d\d?(?P=a)\d\d?(?P<b>\.?)": ["%Y{a}%m{a}%d{b}{t}"],
        r"\d{4}(?P<a>[年년] ?)\d\d?(?P<b>[月월] ?)\d\d?(?P<e>[日일])": ["%Y{a}%m{b}%d{e}{t}"],
        r"\d\d?(?P<a>\. ?)\d\d?(?P=a)\d{4}(?P<b>\.?)": ["%d{a}%m{a}%Y{b}{t}"],
        r"\d\d\.\d\d\.\d\d": ["%d.%m.%y{t}"],
        rf"\d\d?(?P<a>[-/])\d\d?(?P=a){_YEAR}": ["%d{a}%m{a}{y}{t}", "%m{a}%d{a}{y}{t}"],
        rf"{_DAY}(?P<a>[-/ ]|\. |){_MONTH}(?P<b>[-/ ]|[,.] |){_YEAR}": ["%d{th}{a}{m}{b}{y}{t}"],
        rf"{_MONTH}(?P<a>[-/ ]|\. ){_DAY}(?P<b>[-/ ]|, ){_YEAR}": ["{m}{a}%d{th}{b}{y}{t}"],
        rf"\d{{4}}(?P<a>[-/ ]){_MONTH}(?P=a)\d\d?": ["%Y{a}{m}{a}%d{t}"],
        rf"{_MONTH} +\d\d?(?= \d\d?:){_TIME} \d{{4}}": ["{m} %d{t} %Y"],
        r"\d{8}T\d{6}(?P<a>Z?)": ["%Y%m%dT%H%M%S{a}"],
        r"\d{4}-W\d\d-\d": ["%G-W%V-%u"],
        r"\d{4}-\d\d": ["%Y-%m"],
        rf"{_LONG_YEAR}(?P<a>[/M])\d\d": ["%Y{a}%m"],
        rf"\d\d?(?P<a>[-/]){_LONG_YEAR}": ["%m{a}%Y"],
        rf"{_LONG_YEAR}(?P<a>[-/ ]){_MONTH}": ["%Y{a}{m}"],
        rf"{_MONTH}(?P<a>[-/]| '|[,.]? ){_YEAR}": ["{m}{a}{y}"],
    }.items()
]
# Days and times that are written as one number, in the order in which they are tried.
DIGIT_FORMATS = ("%Y", "%Y%m", "%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S")
# Counts from an origin: the microseconds in each step, and the steps up to 1970.
COUNTS = {
    "excel": (86_400e6, 25_569),
    "%s": (1e6, 0),
    "%s%3f": (1e3, 0),
    "%s%6f": (1, 0),
    "%s%9f": (1e-3, 0),
}


def formats_of(cell: str) -> list[str]:
    """No format if `cell` is not shaped like a date; two if day and month may be either way."""
    for shape, formats in _SHAPES if _START.match(cell) and _may_be_date(cell) else ():
        if match := shape.fullmatch(cell):
            parts = match.groupdict("")
            year = "%y" if len(parts.get("year", "")) == 2 else "%Y"
            month = "%bt" if parts.get("month", "").lower() == "sept" else "%B"
            weekday, time = parts["w"] and f"%A{parts['w']}", _time_format(parts)
            return [weekday + day.format(y=year, m=month, t=time, **parts) for day in formats]
    return []


def is_date(cell: str) -> bool:
    """Whether it is shaped like one, in any language."""
    return bool(shape_of(cell))


def shape_of(cell: str) -> str:
    """Equal for dates that are written alike, and empty for what is no date."""
    return "".join(formats_of(cell) or formats_of(plainly(cell))) if _may_be_date(cell) else ""


def _may_be_date(cell: str) -> bool:
    return bool(_TWO_DIGITS.search(cell)) and not _NUMBER.fullmatch(cell)


def _time_format(parts: dict[str, str]) -> str:
    if not parts["gap"]:
        return ""
    clock = ["%I" if parts["half"] else "%H", "%M", *["%S%.f"] * bool(parts["seconds"])]
    half = re.sub("[a-zA-Z]+", "%p", parts["half"])
    zone = " %Z" if parts["named"] else re.sub("[-+].+", "%#z", parts["zone"])
    return parts["gap"] + parts["c"].join(clock) + half + zone


def day_first(date_format: str) -> bool | None:
    """None for a format that says nothing about how to read 01/02/2024."""
    return {"%d%m": True, "%m%d": False}.get("".join(re.findall("%[a-zB-Z]", date_format)[:2]))


def is_one_number(date_format: str) -> bool:
    """Whether a quantity could pass for a date in this format."""
    return date_format in COUNTS or bool(re.fullmatch("(?:%[YymdjHMS])+", date_format))


def are_no_months(cells: pl.Series) -> bool:
    """For seasons such as 2009-10, days such as Jan 01 to Jan 31, and names such as Pro 2020."""
    pairs = cells.unique().str.extract_groups(r"^(\d{4}|\pL+)\.?[-/ ](\d\d|\d{4})$").struct.unnest()
    first, second = pairs.to_series(0), pairs.to_series(1).cast(pl.Int16, strict=False)
    if second.count() * 2 <= len(pairs):
        return False
    if (years := first.cast(pl.Int16, strict=False)).count():
        return ((years + 1) % 100 == second).all()
    words = {word.lower() for word in first.drop_nulls() if month_in(word)}
    is_english = all(any(name.startswith(word) for name in MONTHS) for word in words)
    if len(words) == 1 and not is_english:
        return True
    are_days = second.n_unique() > first.n_unique() or (is_english and " " in cells[0])
    return are_days and second.is_between(1, 31).all()


def dotted_months(cells: pl.Series) -> str:
    """The format of 01.2024 and 12.2024, which only a leading zero tells from numbers."""
    is_possible = re.fullmatch(_DOTTED_MONTH, cells[0]) and cells.str.contains(_DOTTED_MONTH).all()
    return "%m.%Y" if is_possible and cells.str.starts_with("0").any() else ""
