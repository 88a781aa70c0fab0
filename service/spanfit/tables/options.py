"""What a caller can say about a table that its bytes leave open."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

SEPARATOR_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
}
SEPARATORS = (",", ";", "\t", "|", " ", ":", "~", "^")
Layouts = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    columns: tuple[str, ...] = ()
    skip: int | None = None
    skip_footer: int | None = None
    bad_lines: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None
    date_format: str | None = None
    zones: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    charset: str | None = None
    # The rest is set by the reader of predictions.
    keep_empty_rows: bool = False  # since each row of a file gets an answer
    most_rows: int | None = None  # past which a reader that is slow to read them refuses at once
    layouts: Layouts = ()  # the columns that a file without a header may have

    @classmethod
    def from_query(cls, query: Mapping[str, Any], charset: str | None = None) -> "ReadOptions":
        """From what `ReadOptionsSchema` or a subclass loaded, and the request's charset."""
        given = {name: query[name] for name in _OPTIONS.intersection(query)}
        for name in given.keys() & {"columns", "missing", "zones", "dates", "numbers", "text"}:
            given[name] = tuple(item.strip() for item in given[name].split(","))
        if separator := given.get("separator"):
            given["separator"] = SEPARATOR_NAMES.get(separator, separator)
        given.setdefault("charset", charset)
        return cls(**given) if any(value is not None for value in given.values()) else NO_OPTIONS


_OPTIONS = frozenset(option.name for option in fields(ReadOptions))
NO_OPTIONS = ReadOptions()
