"""Batches of rows whose types a database has stated, so that nothing is guessed from spelling."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from spanfit.errors import InvalidError, excerpt
from spanfit.tables.options import NO_OPTIONS
from spanfit.tables.parsing.inference import TypedColumn, TypeInference
from spanfit.tables.parsing.mixed import is_mixed, spelling_of, typed
from spanfit.tables.parsing.numbers import DecimalHints, first_identifier
from spanfit.tables.parsing.typed_columns import parse
from spanfit.tables.parsing.words import CellError
from spanfit.tables.table import Column, ColumnType, Table, nulls

_HINTS = DecimalHints(".")


class TypeChangedError(InvalidError):
    """A batch's column is not of the type that the column had before."""


def read_batches(frames: Iterable[pl.DataFrame], known: Sequence[Column]) -> Iterator[Table]:
    """Each table has the `known` columns first, and columns that also fit the tables before it."""
    columns = {column.name: column for column in known}
    for frame in frames:
        values = {}
        for name in dict.fromkeys([*columns, *frame.columns]):
            column = columns.get(name) or Column(name, ColumnType.TEXT, empty=True)
            columns[name], values[name] = _extend(column, frame.get_column(name).alias(""))
        yield Table(pl.DataFrame(values), tuple(columns.values()))


def _extend(column: Column, cells: pl.Series) -> TypedColumn:
    if not spelling_of(cells).count():
        return column, nulls(len(cells), column.dtype)
    found, values = _read(column.name, cells)
    if found.empty:  # all were NaN
        values = values.clear(len(values))
    elif column.empty:
        column = found
    elif column.type is ColumnType.TEXT and found.type is ColumnType.NUMBER:
        values = parse(cells, column, _HINTS)  # such as short ids among long ones
    elif column.type is not found.type:
        detail = f"Column {excerpt(column.name)} was {column.type}, and now has {found.type}"
        raise TypeChangedError("reshaped", f"{detail} such as {excerpt(values.drop_nulls()[0])}.")
    elif column.whole and not found.whole:
        column = replace(column, whole=False, quoted=False)
    return column, values.cast(column.dtype)


def _read(name: str, cells: pl.Series) -> TypedColumn:
    if is_mixed(cells):  # decimals, which are text only if a float would lose an identifier
        digits, numbers = spelling_of(cells), typed(cells, "number")
        assert numbers is not None
        cells = numbers if first_identifier(digits, numbers) is None else digits
    if cells.dtype == pl.String:
        column = Column(name, ColumnType.TEXT)
        return column, parse(cells, column, _HINTS)
    try:
        return TypeInference(NO_OPTIONS, _HINTS).infer(name, cells, quoted=False)
    except CellError as error:
        detail = f"Column {excerpt(name)} has {error.value}. Leave it out, as with NULLIF."
        raise InvalidError("invalid_cell", detail) from None
