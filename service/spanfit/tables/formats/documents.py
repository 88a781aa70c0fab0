"""JSON and JSON Lines."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import fastsimdjson
import numpy as np

from spanfit import budget, limits
from spanfit.errors import InvalidError, TooLargeError, UnparsableError, excerpt
from spanfit.tables.formats.grid import (
    USE_BINARY,
    Grid,
    Rows,
    check_cells,
    match_names,
    misspelling,
    no_rows,
    unique_names,
)
from spanfit.tables.formats.json_shapes import SHAPES, JsonObject, find_rows, unnested
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.numbers import DecimalHints
from spanfit.tables.parsing.words import fold
from spanfit.temporary import Data, pieces

_QUOTING = "Names and text need double quotes, so in a shell put the body in single ones."
# Half of a surrogate pair: as an escape, in UTF-8, or anywhere in UTF-16.
_SURROGATES = {
    b"\\": re.compile(rb"\\u[dD][89a-fA-F]"),
    b"\xed": re.compile(rb"\xed[\xa0-\xbf]"),
    b"\0": re.compile(rb"\0"),
}
_NAMED_IN_WARNING = 5
_SMALL_BYTES = 50_000
_TIMES_TEXT, _BYTES_PER_VALUE = 4, 100  # of memory, for a document that is parsed whole


def read_json(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    return document_grid(load_json(data), options, expected)


def read_json_lines(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    _make_room(data)
    data = data[:]
    lines = enumerate(data.splitlines(), 1)
    rows = {number: _load(line, number) for number, line in lines if line.strip()}
    grid = document_grid(list(rows.values()), options, expected)
    grid.place = lambda row: f"Line {list(rows)[row]}"
    return grid


def load_json(data: Data) -> Any:
    """Whole numbers keep every digit, and the NaN that Python's json module writes is read."""
    if len(data) > _SMALL_BYTES:
        _make_room(data)
    return _load(data[:])


def _make_room(data: Data) -> None:
    """For parsing it whole."""
    values = 0
    for piece in pieces(data):
        values += len(piece) - len(piece.translate(None, b",[{\n\r"))
        budget.need(_TIMES_TEXT * len(data) + _BYTES_PER_VALUE * values, "Parsing this JSON whole")
        if values > limits.JSON_VALUES:
            problem = f"The JSON has more than {limits.JSON_VALUES:,} values."
            raise TooLargeError("too_many_values", f"{problem} Send CSV or Parquet instead.")


def _load(data: bytes, line: int = 1) -> Any:
    try:
        document = fastsimdjson.loads(data)
        if any(byte in data and half.search(data) for byte, half in _SURROGATES.items()):
            fastsimdjson.dumps(document, ensure_ascii=False).encode()  # fails on a lone one
    except fastsimdjson.JSONDecodeError as error:
        where = f"Line {line + error.lineno - 1}, character {error.colno}"
        hint = USE_BINARY if error.doc[error.pos - 1 : error.pos + 1] == "}{" else _QUOTING
        raise UnparsableError("invalid_json", f"{where} is not JSON: {error.msg}. {hint}") from None
    except (RecursionError, UnicodeError):
        raise UnparsableError(
            "invalid_json", "The JSON is nested too deeply, or is not Unicode. Send flat UTF-8."
        ) from None
    except ValueError:  # Python's own limit on the digits of an int
        raise UnparsableError(
            "invalid_json", "A number in the JSON has thousands of digits. Put it in quotes."
        ) from None
    finally:
        if len(data) > limits.MEGABYTE:
            fastsimdjson.release()  # or each thread would keep buffers for its largest body
    return document


def document_grid(document: Any, options: ReadOptions, expected: Sequence[str]) -> Grid:
    warnings: list[str] = []
    rows, names = find_rows(document, expected, warnings)
    if not len(rows):
        raise no_rows()
    if isinstance(rows, np.ndarray):
        rows = rows.tolist()
    kind = type(rows[0])
    if kind not in (dict, list, tuple) or len(set(map(type, rows))) > 1:
        odd = next((i for i, row in enumerate(rows) if type(row) is not kind), 0)
        raise InvalidError("invalid_rows", f"Row {odd + 1} is {excerpt(rows[odd])}. {SHAPES}")
    too_short = None
    if kind is dict:
        names, rows = _as_rows(unnested(rows, expected, options.text), expected, warnings)
    elif names := options.columns or names:
        _check_lists(rows, names)
    else:
        names = expected or [""] * len(rows[0])
        if len(widths := set(map(len, rows))) == 1 and 0 < min(widths) < len(names):
            too_short, names = _ragged(rows, names), names[: min(widths)]
        _check_lists(rows, names)
    names = unique_names([str(name) for name in names], warnings)
    firsts = (next((row[i] for row in rows if row[i] is not None), None) for i in range(len(names)))
    quoted = {position for position, first in enumerate(firsts) if isinstance(first, str)}
    hints = DecimalHints(options.decimal)
    return Grid(
        names, lambda: [rows], hints=hints, warnings=warnings, quoted=quoted, too_short=too_short
    )


def _check_lists(rows: Rows, names: Any) -> None:
    if not isinstance(names, list | tuple):
        raise InvalidError("invalid_rows", f'"columns" is {excerpt(names)}. {SHAPES}')
    check_cells(len(rows), len(names))
    if set(map(len, rows)) != {len(names)}:
        raise _ragged(rows, names)


def _ragged(rows: Rows, names: Sequence[Any]) -> InvalidError:
    row = next(i for i, values in enumerate(rows) if len(values) != len(names))
    return InvalidError(
        "ragged_row",
        f"Row {row + 1} has {len(rows[row])} values, but there are {len(names)} columns: "
        f"{excerpt(list(names))}. Send one value for each, with null where it is unknown.",
    )


def _as_rows(
    records: Sequence[JsonObject], expected: Sequence[str], warnings: list[str]
) -> tuple[list[str], Rows]:
    """All keys, and each record's values under them. A record is read as it would be alone."""
    keys = _keys(records)
    if min(map(len, records)) < len(keys):
        records = _respelt(records, keys, expected, warnings)
        keys = _keys(records)
        warnings += _lacking(records, keys, expected)
    return keys, [tuple(map(record.get, keys)) for record in records]


def _keys(records: Sequence[JsonObject]) -> list[str]:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    check_cells(len(records), len(keys))
    return keys


def _by_fold(names: Sequence[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[fold(name)].append(name)
    return groups


def _respelt(
    records: Sequence[JsonObject], keys: Sequence[str], expected: Sequence[str], warnings: list[str]
) -> Sequence[JsonObject]:
    """Where records spell an expected name in several ways, each gets the expected spelling."""
    wanted = _by_fold(expected)
    several = {folded: group for folded, group in _by_fold(keys).items() if len(group) > 1}
    if new := [group for folded, group in several.items() if folded not in wanted]:
        warnings.append(f"Keys that look alike were taken for separate columns: {excerpt(new)}.")
    meanings = {key: wanted.get(folded, []) for folded, group in several.items() for key in group}
    variants = {key: names for key, names in meanings.items() if names and key not in names}
    return [_renamed(record, variants) for record in records] if variants else records


def _renamed(record: JsonObject, variants: Mapping[str, list[str]]) -> JsonObject:
    renamed = dict(record)
    for key in filter(variants.__contains__, record):
        if free := [name for name in variants[key] if name not in renamed]:
            renamed[free[0]] = renamed.pop(key)
    return renamed


def _lacking(records: Sequence[JsonObject], keys: list[str], expected: Sequence[str]) -> list[str]:
    """A warning if only some records have an expected key. If none has, that is an error later."""
    matched = {keys[position] for position in match_names(keys, expected).values()}
    rows = [row for row, record in enumerate(records) if not record.keys() >= matched]
    if not rows:
        return []
    first = records[rows[0]]
    absent = [key for key in keys if key in matched and key not in first][:_NAMED_IN_WARNING]
    hint = misspelling([key for key in first if key not in matched], absent)
    return [
        f"Absent keys were treated as missing in {len(rows):,} of {len(records):,} rows: row "
        f"{rows[0] + 1:,} lacks {', '.join(map(excerpt, absent))}.{hint} Send null where a value "
        "is unknown."
    ]
