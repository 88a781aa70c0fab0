"""Reads a column whose type is known."""

from dataclasses import replace

import polars as pl

from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.dates import read_dates, read_times, spell_times
from spanfit.tables.parsing.mixed import except_for, is_mixed, spelling_of, typed
from spanfit.tables.parsing.numbers import DecimalHints, read_numbers
from spanfit.tables.parsing.words import TRUTH, CellError, read_booleans, read_text, spell
from spanfit.tables.table import Column, ColumnType

_FEW_TEXTS = 500  # Python reads as many in the time that Polars takes to begin
_UNTIDY = r"^$|^=|^[^!-~]|[^!-~]$|[^\x00-\x7f]"


def overridden(column: Column, options: ReadOptions) -> Column:
    """`column` as this one request says to read it."""
    if not (options.missing or options.date_format or options.zones):
        return column
    is_date = column.type is ColumnType.DATETIME
    return replace(
        column,
        missing_markers=tuple(dict.fromkeys(column.missing_markers + options.missing)),
        date_format=(options.date_format or column.date_format) if is_date else "",
        zones=options.zones + column.zones if is_date else (),
    )


def parse(cells: pl.Series, column: Column, hints: DecimalHints) -> pl.Series:
    """`cells` in the column's type, with floats for every number. Raises CellError."""
    match column.type:
        case ColumnType.NUMBER:
            is_number = cells.dtype.is_numeric() or cells.dtype == pl.Boolean or is_mixed(cells)
            return read_numbers(cells if is_number else as_strings(cells), column, hints)
        case ColumnType.TEXT:
            return _read_texts(as_strings(cells), column)
        case ColumnType.BOOLEAN:
            return cells if cells.dtype == pl.Boolean else _read_booleans(as_strings(cells), column)
        case ColumnType.DATETIME:
            if cells.dtype.is_temporal():
                return read_times(cells, column.missing_markers)
            times = typed(cells, "time")
            written = read_dates(except_for(as_strings(cells), times), column)
            return written if times is None else times.fill_null(written)


def as_strings(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return pl.Series(cells.name, [spell(cell) for cell in cells.to_list()], pl.String)
    if cells.dtype.is_temporal():
        return spell_times(cells)
    return spelling_of(cells).cast(pl.String)


def _read_texts(cells: pl.Series, column: Column) -> pl.Series:
    markers, distinct = column.missing_markers, cells.unique().drop_nulls()
    if len(distinct) > _FEW_TEXTS:  # only these can change, which spares Python a million ids
        distinct = distinct.filter(distinct.str.contains(_UNTIDY) | distinct.is_in(list(markers)))
    tidy = {cell: read_text(cell, markers, column.unwraps) for cell in distinct.to_list()}
    changes = {cell: text for cell, text in tidy.items() if text != cell}
    return cells.replace(changes) if changes else cells


def _read_booleans(cells: pl.Series, column: Column) -> pl.Series:
    distinct = cells.drop_nulls().unique(maintain_order=True).to_list()
    try:
        truths = read_booleans(distinct, column.missing_markers)
    except CellError as error:
        alike = ~cells.str.strip_chars().str.to_lowercase().is_in(list(TRUTH))
        raise replace(error, row=cells.index_of(distinct[error.row]) or 0, alike=alike) from None
    return cells.replace_strict(truths, default=None, return_dtype=pl.Boolean)
