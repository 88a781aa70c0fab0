"""Finds the rows in a JSON document, and the columns in nested objects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from spanfit.errors import InvalidError, excerpt
from spanfit.memory import budget
from spanfit.tables.formats.grid import check_cells, is_unnested, match_names
from spanfit.tables.formats.header_layout import HEAD_ROWS, is_value, words_over_values
from spanfit.tables.parsing.words import spell

JsonObject = Mapping[str, Any]

SHAPES = (
    'Send {"rows": [{"name": value}]}, a list of such objects, or '
    '{"columns": ["name"], "rows": [[value]]}.'
)
_NESTED = frozenset({list, dict})
_OTHER: Sequence[Any] = range(0)  # the rows of a document of no usual shape
_ROWS_KEYS = frozenset({"data", "results", "records", "items", "value", "values"})
# An object stays JSON text below that depth, or if its name, which every field repeats, is longer.
_DEEPEST, _LONGEST_NAME = 8, 256
_TURNED_ROW_BYTES, _TURNED_CELL_BYTES = 450, 100
_ROW_NUMBER_DIGITS = 9  # a longer index holds times


def rows_of(document: Any) -> tuple[Any, Any]:
    """The rows in a document of a usual shape, and the columns' names if it gives them.

    A document of another shape has no rows here: see `find_rows`.
    """
    if type(document) is list:
        return document, None
    if type(document) is not dict:
        raise InvalidError("invalid_rows", f"{excerpt(document)} is not a table. {SHAPES}")
    rows = document.get("rows")
    if isinstance(rows, (list, np.ndarray)):
        return rows, document.get("columns")
    if "columns" in document and type(document.get("data")) is list:  # pandas' orient="split"
        return document["data"], document["columns"]
    return [document] if _NESTED.isdisjoint(map(type, document.values())) else _OTHER, None


def find_rows(document: Any, expected: Sequence[str], warnings: list[str]) -> tuple[Any, Any]:
    """As `rows_of`, for pandas' other orientations and an API's wrapped table too."""
    if not expected and (series := _series_in(document)):
        warnings.append("Read a pandas Series, with a row for each of its values.")
        return _indexed_rows(series, expected), None
    rows, names = rows_of(document)
    if rows is _OTHER:
        rows, names = _other_rows(document, expected, warnings)
    elif names and not expected and not _are_row_numbers(_index_of(document)):
        warnings.append("Left out the index. To keep it, call reset_index() before to_json().")
    if type(names) is list:  # a database's API may describe each column
        return rows, [name.get("name", name) if type(name) is dict else name for name in names]
    if names is None and type(rows) is list and _begins_with_names(rows[:HEAD_ROWS], expected):
        return rows[1:], rows[0]
    return rows, names


def _series_in(document: Any) -> JsonObject | None:
    """As {column: {index: value}}. Only an index of numbers or times tells it from one row."""
    if type(document) is not dict or len(document) < 2 or not all(map(str.isdecimal, document)):
        return None
    return {"value": document} if _NESTED.isdisjoint(map(type, document.values())) else None


def _index_of(document: JsonObject) -> list[str]:
    return list(map(str, index)) if type(index := document.get("index")) is list else []


def _are_row_numbers(keys: Iterable[str]) -> bool:
    return all(key.isdecimal() and len(key) <= _ROW_NUMBER_DIGITS for key in keys)


def _begins_with_names(rows: list[Any], expected: Sequence[str]) -> bool:
    """Whether lists of cells have a header, as those from a spreadsheet's API do."""
    if len(rows) < 2 or set(map(type, rows)) != {list} or set(map(type, rows[0])) != {str}:
        return False
    if expected:
        return len(match_names(rows[0], expected)) == len(expected)
    below = [[spell(cell) or "" for cell in row] for row in rows[1:]]
    return words_over_values(rows[0], below) > 0 and not any(map(is_value, rows[0]))


def _other_rows(document: Any, expected: Sequence[str], warnings: list[str]) -> tuple[Any, Any]:
    values = list(document.values())
    kinds = set(map(type, values))
    keys = list(unnested([document], expected)[0]) if expected else []
    is_one_row = len(match_names(keys, expected)) * 2 > len(expected)
    tables = {} if is_one_row else dict(_tables_in(document))
    if "schema.fields" in tables and "data" in document:  # pandas' orient="table"
        is_numbered = tables["schema.fields"][0] == {"name": "index", "type": "integer"}
        return [_without(row, "index" if is_numbered else None) for row in document["data"]], None
    if kinds == {list} and not tables:
        if len(lengths := set(map(len, values))) > 1:
            problem = f"The columns have {min(lengths)} to {max(lengths)} values."
            raise InvalidError("ragged_columns", f"{problem} Send as many for each.")
        if all(type(row) is list for row in values[0]) and len(values) == 1:
            return values[0], None
        return list(zip(*values, strict=True)), list(document)
    if len(paths := [path for path in tables if path in _ROWS_KEYS] or list(tables)) > 1:
        raise InvalidError("invalid_rows", f"{excerpt(paths)} each hold rows. {SHAPES}")
    if paths:
        warnings.append(f"Read the rows in {excerpt(paths[0])}.")
        table = tables[paths[0]]
        return (table, None) if type(table) is list else _other_rows(table, (), warnings)
    is_grid = kinds == {dict} and all(value.keys() == values[0].keys() for value in values)
    if is_grid and not any(is_unnested(key, expected) for key in document if expected):
        return _indexed_rows(document, expected), None
    if kinds == {dict} and all(map(str.isdecimal, document)):
        return values, None
    return [document], None


def _without(row: Any, key: str | None) -> Any:
    return {k: v for k, v in row.items() if k != key} if type(row) is dict else row


def _tables_in(document: JsonObject, path: str = "") -> Iterator[tuple[str, Any]]:
    """Lists of rows, and objects that have a list for each column."""
    for key, value in document.items():
        if type(value) is list and value:
            if type(value[0]) is dict or (type(value[0]) is list and key in _ROWS_KEYS):
                yield path + key, value
        elif type(value) is dict and path.count(".") < _DEEPEST and not key.isdecimal():
            inner = dict(_tables_in(value, f"{path}{key}."))
            is_columns = set(map(type, value.values())) == {list}
            yield from inner.items() or [(path + key, value)] * is_columns


def _indexed_rows(document: JsonObject, expected: Sequence[str]) -> list[JsonObject]:
    """From pandas' default, {column: {index: value}}, or from {index: {column: value}}."""
    outer, inner = list(document), list(next(iter(document.values())))
    height, width = sorted((len(outer), len(inner)), reverse=True)
    check_cells(height, width)
    budget.need(
        height * (_TURNED_ROW_BYTES + width * _TURNED_CELL_BYTES), "Turning this JSON into rows"
    )
    turned = {key: {name: cells[key] for name, cells in document.items()} for key in inner}

    def likeness_to_columns(table: JsonObject) -> tuple[int, bool, int]:
        mixed = sum(len(set(map(type, c.values())) - {type(None)}) > 1 for c in table.values())
        are_names = not all(key[:1].isdecimal() for key in table)
        return len(match_names(list(table), expected)), are_names, -mixed

    rows = document if likeness_to_columns(turned) > likeness_to_columns(document) else turned
    if _are_row_numbers(rows):
        return list(rows.values())
    return [{"index": key} | row for key, row in rows.items()]


def unnested(
    records: Sequence[JsonObject], expected: Sequence[str], text: Sequence[str] = ()
) -> Sequence[JsonObject]:
    """With {"user": {"age": 20}} as {"user.age": 20}. A null object is null in all its fields."""
    kinds = set(map(type, chain.from_iterable(record.values() for record in records)))
    if dict not in kinds and not (type(None) in kinds and "." in "".join(expected)):
        return records

    @cache
    def is_opened(name: str) -> bool:
        is_text = name in text or name in expected or len(name) > _LONGEST_NAME
        return not is_text and is_unnested(name, expected)

    def cells(record: JsonObject, path: str, depth: int) -> Iterator[tuple[str, Any]]:
        for key, value in record.items():
            name = path + key
            if type(value) is dict and depth < _DEEPEST and is_opened(name):
                opened.add(name)
                yield from cells(value, f"{name}.", depth + 1)
            elif value is None and expected and is_opened(name):
                yield from ((field, None) for field in expected if is_unnested(name, [field]))
            else:
                yield name, value

    opened: set[str] = set()
    flat = [dict(cells(record, "", 0)) for record in records]
    return [{k: v for k, v in row.items() if v is not None or k not in opened} for row in flat]
