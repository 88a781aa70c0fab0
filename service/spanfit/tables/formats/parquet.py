"""Parquet files from users."""

from collections.abc import Iterator, Sequence

import polars as pl
from polars.datatypes import DataTypeClass

from spanfit.errors import InvalidError
from spanfit.tables.formats.parquet_footer import null_count, unpacked_size
from spanfit.tables.grid import Grid, damaged, excerpt, unique_names
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.mixed import mixed
from spanfit.tables.parsing.numbers import Marks
from spanfit.tables.sizes import check_cells, check_unpacked

_CELLS_PER_PART = 4_000_000
_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_parquet(data: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    try:
        check_unpacked(unpacked_size(data))
        scan = pl.scan_parquet(data)
        schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
        check_cells(height, len(schema))
        _check_clock_times(data, scan, schema)
    except (*_FAULTS, IndexError, RecursionError, ValueError) as error:
        raise damaged("Parquet", error) from None
    flat = {name: t for name, t in schema.items() if not t.is_nested() and t != pl.Binary}
    warnings = []
    if left_out := [name for name in schema if name not in flat]:
        warnings.append(f"Left out columns of lists, records or bytes: {excerpt(left_out)}.")
    scan = scan.select(pl.nth([i for i, name in enumerate(schema) if name in flat]))
    return Grid(
        unique_names(list(flat), warnings),
        lambda: _parts(scan, height, _CELLS_PER_PART // max(len(flat), 1)),
        marks=Marks(options.decimal),
        warnings=warnings,
        quoted={i for i, dtype in enumerate(flat.values()) if not dtype.is_numeric()},
    )


def _check_clock_times(data: bytes, scan: pl.LazyFrame, schema: pl.Schema) -> None:
    """Polars reads 24:00:00 as null, which shows only against the file's own count of nulls."""
    leaf = 0
    for position, (name, dtype) in enumerate(schema.items()):
        if dtype == pl.Time and (nulls := null_count(data, leaf)) is not None:
            times = scan.select(pl.nth(position)).collect().to_series()
            if times.null_count() > nulls:
                raise InvalidError(
                    "invalid_cell",
                    f"Column {name!r} has a time that is not from 00:00:00 to 23:59:59, such as "
                    "24:00:00. Correct it, or write the column as text.",
                )
        leaf += _leaves(dtype)


def _leaves(dtype: pl.DataType | DataTypeClass) -> int:
    """How many columns Parquet stores for one of this type."""
    if isinstance(dtype, pl.Struct):
        return sum(_leaves(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.Map):
        return _leaves(dtype.key) + _leaves(dtype.value)
    return _leaves(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else 1


def _parts(scan: pl.LazyFrame, height: int, step: int) -> Iterator[pl.DataFrame]:
    text_bytes = 0
    for start in range(0, height, step):
        try:
            part = scan.slice(start, step).collect()
            text_bytes += sum(map(_text_bytes, part))
            check_unpacked(text_bytes)
            plain = pl.DataFrame(list(map(_plain, part)))
        except _FAULTS as error:
            raise damaged("Parquet", error) from None
        yield plain


def _text_bytes(series: pl.Series) -> int:
    """A dictionary can repeat one long string in every row."""
    if series.dtype == pl.String:
        return int(series.str.len_bytes().cast(pl.Int64).sum())
    if isinstance(series.dtype, pl.Categorical | pl.Enum):
        return int(series.cat.len_bytes().cast(pl.Int64).sum())
    return 0


def _plain(series: pl.Series) -> pl.Series:
    """Numbers, booleans and dates as they are, and anything else as strings."""
    dtype = series.dtype
    if dtype == pl.Float32:  # by way of its digits, so that 0.1 stays 0.1
        return series.cast(pl.String).cast(pl.Float64)
    if isinstance(dtype, pl.Decimal):  # its digits may be an identifier's
        digits = series.cast(pl.String)
        return mixed(digits, digits.cast(pl.Float64))
    if isinstance(dtype, pl.Duration):
        return series.dt.total_seconds(fractional=True)
    if dtype.is_integer() or dtype.is_float() or dtype in (pl.Boolean, pl.Date, pl.Datetime):
        return series
    return series.cast(pl.String)
