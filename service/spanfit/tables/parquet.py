"""Parquet files from users."""

from collections.abc import Iterator, Sequence

import polars as pl

from spanfit.tables.grid import Grid, damaged, excerpt, unique_names
from spanfit.tables.mixed import mixed
from spanfit.tables.numbers import Marks
from spanfit.tables.options import ReadOptions
from spanfit.tables.parquet_footer import unpacked_size
from spanfit.tables.sizes import check_cells, check_unpacked

_CELLS_PER_PART = 4_000_000
_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_parquet(data: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    try:
        check_unpacked(unpacked_size(data))
        scan = pl.scan_parquet(data)
        schema, height = scan.collect_schema(), scan.select(pl.len()).collect().item()
    except (*_FAULTS, IndexError, RecursionError, ValueError) as error:
        raise damaged("Parquet", error) from None
    check_cells(height, len(schema))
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
