"""Tables on their way out."""

import io
from functools import lru_cache
from typing import Any

import polars as pl

from spanfit.tables.table import Column, ColumnType, Table, as_floats

# A spreadsheet runs a cell that starts like this, unless the cell is just a number.
_FORMULA = r"^(?:[\t\r\n]|\s*[-+=@\x{FF0B}\x{FF0D}\x{FF1D}\x{FF20}])"
_NUMBER = r"^[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?$"


def to_json(table: Table) -> bytes:
    """A list of objects, with the values spelt as they were uploaded."""
    return _as_uploaded(table).write_json().encode()


def to_records(table: Table) -> list[dict[str, Any]]:
    return _as_uploaded(table).to_dicts()


def to_csv(source: Table | pl.DataFrame, header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(source, Table):
        source = _as_uploaded(source)
    buffer = io.BytesIO()
    if header:
        buffer.write(_header(tuple(source.columns)))
    safe = {
        f"c{i}": _escape_formulas(s.alias("")) if s.dtype == pl.String else s
        for i, s in enumerate(source)
    }
    # In a single column, an empty cell would be a blank line, which readers skip.
    null = '""' if len(safe) == 1 else ""
    pl.DataFrame(safe).write_csv(buffer, include_header=False, null_value=null)
    return buffer.getvalue()


def to_parquet(table: Table) -> bytes:
    buffer = io.BytesIO()
    table.frame.write_parquet(buffer)
    return buffer.getvalue()


@lru_cache(maxsize=64)
def _header(names: tuple[str, ...]) -> bytes:
    safe = _escape_formulas(pl.Series(names, dtype=pl.String)).to_list()
    return pl.DataFrame([safe], orient="row").write_csv(include_header=False).encode()


def _as_uploaded(table: Table) -> pl.DataFrame:
    return pl.DataFrame({c.name: _spelt(table.values(c.name), c) for c in table.columns})


def _spelt(series: pl.Series, column: Column) -> pl.Series:
    is_plain_number = column.type is ColumnType.NUMBER and not column.quoted
    if is_plain_number or column.type is ColumnType.TEXT or series.is_empty():
        return series
    distinct = series.unique()
    if column.type is ColumnType.DATETIME:  # floats would round the microseconds of far dates
        spelt = [at and column.render_time(at) for at in distinct.dt.replace_time_zone(None)]
    else:
        spelt = column.render(as_floats(distinct))
    return series.replace_strict(distinct, pl.Series(spelt))


def _escape_formulas(texts: pl.Series) -> pl.Series:
    if not (risky := texts.str.contains(_FORMULA)).any():
        return texts
    return ("'" + texts).zip_with(risky & ~texts.str.contains(_NUMBER), texts)
