"""Single cells that are words: text, booleans and the spellings of missing."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from math import inf
from typing import Any
from unicodedata import normalize

import orjson
import polars as pl

from spanfit import limits
from spanfit.errors import UnparsableError, excerpt

# Missing wherever a number, a boolean or a date should be, also in capitals.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"}
    | {"?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "(null)"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_MISSING_SPELT = {"NaN", "NaT", *MISSING, *map(str.upper, MISSING), *map(str.title, MISSING)}
# Among text, "None" and "-" may well be categories, and "Nan" and "Null" names.
MISSING_TEXT = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N", "?")
FIX_OR_MARK_MISSING = "Correct it, or pass ?missing= with that value."
_WRAPPED = r'^="([^"]*)"$'  # as exports write 0123, so that Excel keeps its zero
_DEEPEST_CELL = 200  # orjson stops at 255, counting the answer around the cell
BOOLEAN_PAIRS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"))
TRUTH = {
    word: bool(i)
    for pair in (*BOOLEAN_PAIRS, ("0", "1"), ("0.0", "1.0"))
    for i, word in enumerate(pair)
}


@dataclass(eq=False)
class CellError(Exception):
    """A cell that cannot be read. Whoever knows the file adds the line and the column."""

    row: int
    value: object
    problem: str
    code: str = "invalid_cell"
    alike: pl.Series | None = None  # true for every cell that has this fault


def fold(text: str) -> str:
    """Equal for names or labels that differ only in case, spacing or Unicode form."""
    return " ".join(normalize("NFKC", text).casefold().split())


def spell(value: Any) -> str | None:
    """A JSON value as a CSV file would hold it, so that 3, 3.0 and "3" agree."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        if value != value:
            return None
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else repr(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | dict):
        return orjson.dumps(writable(value)).decode()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_number(value: Any) -> float | None:
    """The value of a JSON number or boolean, and None for any other cell."""
    if not isinstance(value, int | float):
        return None
    try:
        return float(value)
    except OverflowError:
        return inf if value > 0 else -inf


def writable(value: Any, depth: int = 0) -> Any:
    """A JSON value that orjson can write: whole numbers beyond 64 bits become strings."""
    if depth > _DEEPEST_CELL:
        raise UnparsableError("invalid_json", "A cell is nested too deeply. Flatten it.")
    if type(value) is list:
        return [writable(item, depth + 1) for item in value]
    if type(value) is dict:
        return {key: writable(item, depth + 1) for key, item in value.items()}
    return str(value) if type(value) is int and not -(2**63) <= value < 2**64 else value


def read_text(cell: str, markers: Collection[str], unwraps: bool = False) -> str | None:
    text = cell.strip()
    if unwraps and text.startswith('="'):
        text = re.sub(_WRAPPED, r"\1", text).strip()
    text = normalize("NFC", text)
    return text if text and text not in markers else None


def read_booleans(cells: list[Any], markers: Collection[str]) -> dict[Any, bool | None]:
    """The value of each distinct cell, or a CellError for the first that has none."""
    truths: dict[Any, bool | None] = dict.fromkeys(cells)
    for cell in truths:
        word = (spell(cell) or "").strip()
        if word not in markers and word not in _MISSING_SPELT:
            if word.lower() not in TRUTH:
                problem = f"is not true or false. {FIX_OR_MARK_MISSING}"
                raise CellError(cells.index(cell), cell, problem)
            truths[cell] = TRUTH[word.lower()]
    return truths


def without_missing(cells: pl.Series, markers: Collection[str]) -> pl.Series:
    """Unpadded cells of a non-text column, null where they spell a missing value."""
    cells = cells.str.strip_chars()
    if cells.str.starts_with('="').any():
        cells = cells.str.replace(_WRAPPED, "${1}").str.strip_chars()
    missing = cells.is_in([*markers, *_MISSING_SPELT])
    return cells.set(missing, None) if missing.any() else cells


def first_unread(cells: pl.Series, values: pl.Series) -> int | None:
    """The first row that has a cell but got no value."""
    if not values.null_count():
        return None
    rows = (cells.is_not_null() & values.is_null()).arg_true()
    return int(rows[0]) if len(rows) else None


def others_unread(cells: pl.Series, values: pl.Series) -> str:
    """Names the distinct cells after the first that got no value, so that one attempt mends all."""
    unread = cells.filter(values.is_null()).drop_nulls().unique(maintain_order=True)
    others = ", ".join(map(excerpt, unread[1 : limits.NAMED_FAULTS]))
    return others and f", and nor is {others}"
