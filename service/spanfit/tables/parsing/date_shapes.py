"""The ways in which dates are written. A cell's shape gives its strftime format."""

import re

import polars as pl

# Hours from UTC. IST and AST are left out, since each is several zones in common use.
_ZONES = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2},
    **{"EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AWST": 8},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EST": -5, "EDT": -4, "CST": -6},
    **{"CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10},
}
_OFFSETS = {f" {name}": f" {hours:+03}00" for name, hours in _ZONES.items()}
_TWO_DIGITS = re.compile(r"\d\d")
_NUMBER = re.compile(r"-?\d*[.,]?\d*")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*(?P<w>,? ))?"
_MONTH = "(?P<month>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_DAY = r"\d\d?(?P<th>st|nd|rd|th)?"
_YEAR, _LONG_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?:19|20)\d\d"
_TIME = (
    r"(?:(?P<gap>T|:|,? +| at )\d\d?(?P<c>[:.])\d\d(?P<seconds>(?P=c)\d\d(?:\.\d+)?)?"
    r"(?P<half>[ \u202f]?[AP]M)?(?:(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))|"
    rf"(?P<named> (?:(?:GMT|UTC)[-+][\d:]+(?: \(.*\))?|{'|'.join(_ZONES)})))?)?"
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
        r"\d{4}-\d\d": ["%Y-%m"],
        rf"{_LONG_YEAR}(?P<a>[/M])\d\d": ["%Y{a}%m"],
        rf"\d\d?(?P<a>[-/]){_LONG_YEAR}": ["%m{a}%Y"],
        rf"{_LONG_YEAR}(?P<a>[-/ ]){_MONTH}": ["%Y{a}{m}"],
        rf"{_MONTH}(?P<a>[-/]| '|[,.]? (?=\d{{4}})){_YEAR}": ["{m}{a}{y}"],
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
    is_possible = _TWO_DIGITS.search(cell) and not _NUMBER.fullmatch(cell)
    for shape, formats in _SHAPES if is_possible else ():
        if match := shape.fullmatch(cell):
            parts = match.groupdict("")
            year = "%y" if len(parts.get("year", "")) == 2 else "%Y"
            month = "%bt" if parts.get("month", "").lower() == "sept" else "%B"
            weekday, time = parts["w"] and f"%A{parts['w']}", _time_format(parts)
            return [weekday + day.format(y=year, m=month, t=time, **parts) for day in formats]
    return []


def _time_format(parts: dict[str, str]) -> str:
    if not parts["gap"]:
        return ""
    clock = ["%I" if parts["half"] else "%H", "%M", *["%S%.f"] * bool(parts["seconds"])]
    half = re.sub("[a-zA-Z]+", "%p", parts["half"])
    zone = " %Z" if parts["named"] else re.sub("[-+].+", "%#z", parts["zone"])
    return parts["gap"] + parts["c"].join(clock) + half + zone


def with_offsets(cells: pl.Series) -> pl.Series:
    """With EST or GMT-5 as an offset. Polars would ignore the name, and take the time for UTC."""
    cells = cells.str.replace(r"(?:GMT|UTC)([-+])([0-9])\b", "${1}0${2}")
    cells = cells.str.replace(r"(?:GMT|UTC)([-+][0-9:]+)(?: \(.*\))?", "${1}")
    return cells.str.replace_many(_OFFSETS)


def day_first(date_format: str) -> bool | None:
    """None for a format that says nothing about how to read 01/02/2024."""
    return {"%d%m": True, "%m%d": False}.get("".join(re.findall("%[a-zB-Z]", date_format)[:2]))


def is_one_number(date_format: str) -> bool:
    """Whether a quantity could pass for a date in this format."""
    return date_format in COUNTS or bool(re.fullmatch("(?:%[YymdjHMS])+", date_format))


def are_no_months(cells: pl.Series) -> bool:
    """For seasons such as 2009-10 and 2010-11, and for days such as Jan-01 to Jan-31."""
    pairs = cells.unique().str.extract_groups(r"^(\d{4}|\pL+)[-/](\d\d)$").struct.unnest()
    first, second = pairs.to_series(0), pairs.to_series(1).cast(pl.Int16, strict=False)
    if second.count() * 2 <= len(pairs):
        return False
    if (years := first.cast(pl.Int16, strict=False)).count():
        return ((years + 1) % 100 == second).all()
    return second.is_between(1, 31).all() and second.n_unique() > first.n_unique()
