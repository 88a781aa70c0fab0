"""Parquet files from users. Polars reads the rows, but does not expose the footer's figures."""

import os
import re
from collections.abc import Iterator, Sequence

import polars as pl
from polars.datatypes import DataTypeClass

from spanfit.errors import InvalidError, excerpt
from spanfit.limits import MEGABYTE
from spanfit.memory import budget
from spanfit.tables.formats.grid import (
    Grid,
    check_cells,
    check_unpacked,
    damaged,
    is_unnested,
    rows_per_part,
    unique_names,
)
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.mixed import mixed
from spanfit.tables.parsing.numbers import DecimalHints
from spanfit.temporary import Data

# Without these, Polars panics at a file that has an interval, or a zone such as +05:30.
os.environ["POLARS_IMPORT_INTERVAL_AS_STRUCT"] = "1"
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
pl.Config.reload_env_vars()
_INTERVAL = pl.Struct({"months": pl.Int32, "days": pl.Int32, "nanoseconds": pl.Duration("ns")})
_MOST_DIGITS = 38  # of a decimal in Polars
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")  # one without a name
# pandas counts periods from 1970. These are their lengths, in Polars' notation.
_PERIODS = {
    f'{{"freq": "{freq}"}}': unit
    for freq, unit in {"Y-DEC": "y", "A-DEC": "y", "Q-DEC": "q", "M": "mo", "D": "d"}.items()
}
_CELLS_PER_PART, _PART_BYTES = 2_000_000, 16 * MEGABYTE
_QUERY_BYTES = 64 * MEGABYTE
_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
# The way to a value: a field's number in a struct, and a position in a list, or EACH.
Path = tuple[int, ...]
EACH = -1
_ROW_GROUPS, _COLUMNS, _ROWS, _METADATA, _UNPACKED, _STATISTICS, _NULLS = 4, 1, 3, 3, 6, 12, 3
_SCHEMA, _TYPE, _INT96 = 2, 1, 3


def read_parquet(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    try:
        sizes = list(_integers(data, _ROW_GROUPS, EACH, _COLUMNS, EACH, _METADATA, _UNPACKED))
        check_unpacked(unpacked := sum(sizes))
        source = data if isinstance(data, bytes) else data.file
        schema = pl.scan_parquet(source).collect_schema()
        # Nanoseconds end in 2262, and Spark's INT96 times do not.
        times = {name: _in_microseconds(dtype) for name, dtype in schema.items()}
        is_spark = times != dict(schema) and _INT96 in _integers(data, _SCHEMA, EACH, _TYPE)
        casts = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
        scan = pl.scan_parquet(source, schema=times if is_spark else None, cast_options=casts)
        found: dict[str, pl.Expr | None] = {}
        for position, (name, dtype) in enumerate(schema.items()):
            found.update(_columns(name, pl.nth(position), dtype, expected))
        height = scan.select(pl.len()).collect().item()
        check_cells(height, len(found))
        # Polars loads a row group's whole columns for any of its rows, so it is asked for a few.
        largest = max(_integers(data, _ROW_GROUPS, EACH, _ROWS), default=0)
        group_bytes = unpacked * largest // max(height, 1)
        at_once = max(len(found) // (1 + group_bytes // _QUERY_BYTES), 1)
        loaded = at_once * max(sizes, default=0) * max(map(_leaves, schema.values()), default=0)
        budget.need(min(loaded, group_bytes), "Reading this file's row groups")
        _check_clock_times(data, scan, schema)
        read = {name: column for name, column in found.items() if column is not None}
        named = [column.alias(str(i)) for i, column in enumerate(read.values())]
        queries = [scan.select(named[at : at + at_once]) for at in range(0, len(named), at_once)]
        dtypes = scan.select(named).collect_schema().dtypes()
    except (*_FAULTS, IndexError, RecursionError, ValueError) as error:
        raise damaged("Parquet", error) from None
    warnings = []
    if left_out := [name for name in found if name not in read]:
        warnings.append(
            f"Left out columns that hold no plain numbers, text or dates: {excerpt(left_out)}."
        )
    step = min(_CELLS_PER_PART // max(len(read), 1), 1 + height * _PART_BYTES // max(unpacked, 1))
    return Grid(
        unique_names(list(read), warnings),
        lambda: _parts(queries, height, step),
        hints=DecimalHints(options.decimal),
        warnings=warnings,
        quoted={i for i, dtype in enumerate(dtypes) if not dtype.is_numeric()},
        height=height,
    )


def _in_microseconds(dtype: pl.DataType | DataTypeClass) -> pl.DataType | DataTypeClass:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns":
        return pl.Datetime("us", dtype.time_zone)
    return dtype


def _columns(
    name: str, column: pl.Expr, dtype: pl.DataType | DataTypeClass, expected: Sequence[str]
) -> Iterator[tuple[str, pl.Expr | None]]:
    """The table's columns for one of the file's, with None for each that cannot be read."""
    if _PANDAS_INDEX.fullmatch(name) and name not in expected and not dtype.is_temporal():
        return
    if isinstance(dtype, pl.Struct) and dtype != _INTERVAL and is_unnested(name, expected):
        for i, field in enumerate(dtype.fields):
            yield from _columns(f"{name}.{field.name}", column.struct[i], field.dtype, expected)
    elif isinstance(dtype, pl.BaseExtension) and dtype.ext_name() == "pandas.period":
        unit = _PERIODS.get(dtype.ext_metadata() or "")
        steps = column.ext.storage().cast(pl.String) + unit
        yield name, pl.datetime(1970, 1, 1).dt.offset_by(steps) if unit else None
    elif isinstance(dtype, pl.BaseExtension):
        yield from _columns(name, column.ext.storage(), dtype.ext_storage(), expected)
    elif isinstance(dtype, pl.Datetime) and str(dtype.time_zone).startswith(("+", "-")):
        yield name, column.dt.convert_time_zone("UTC")
    else:
        is_long = isinstance(dtype, pl.Decimal) and dtype.precision > _MOST_DIGITS
        yield name, None if is_long or dtype.is_nested() or dtype == pl.Binary else column


def _check_clock_times(data: Data, scan: pl.LazyFrame, schema: pl.Schema) -> None:
    """Polars reads 24:00:00 as null, which shows only against the file's own count of nulls."""
    leaf = 0
    for position, (name, dtype) in enumerate(schema.items()):
        if dtype == pl.Time and (nulls := _null_count(data, leaf)) is not None:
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
    if isinstance(dtype, pl.BaseExtension):
        return _leaves(dtype.ext_storage())
    if isinstance(dtype, pl.Struct) and dtype != _INTERVAL:
        return sum(_leaves(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.Map):
        return _leaves(dtype.key) + _leaves(dtype.value)
    return _leaves(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else 1


def _parts(queries: Sequence[pl.LazyFrame], height: int, step: int) -> Iterator[pl.DataFrame]:
    text_bytes = 0
    for start in range(0, height if queries else 0, step):
        try:
            part = [cells for query in queries for cells in query.slice(start, step).collect()]
            size = sum(map(_text_bytes, part))
            check_unpacked(text_bytes := text_bytes + size)
            plain = pl.DataFrame(list(map(_plain, part)))
        except _FAULTS as error:
            raise damaged("Parquet", error) from None
        yield from plain.iter_slices(
            min(-(-step // (1 + size // _PART_BYTES)), rows_per_part(plain.width))
        )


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


def _null_count(data: Data, leaf: int) -> int | None:
    """Of the column at that position, with nested ones flattened. None if it was not recorded."""
    path = (_ROW_GROUPS, EACH, _COLUMNS, leaf, _METADATA, _STATISTICS, _NULLS)
    counts = list(_integers(data, *path))
    groups = list(_integers(data, _ROW_GROUPS, EACH, _ROWS))
    return sum(counts) if len(counts) == len(groups) else None


def _integers(data: Data, *path: int) -> Iterator[int]:
    """From the footer. A damaged one raises IndexError, RecursionError or ValueError."""
    if not data.endswith(b"PAR1"):
        raise ValueError("it is cut short, or encrypted")
    footer = _Thrift(data[-8 - int.from_bytes(data[-8:-4], "little") : -8])
    return footer.integers(_Thrift.STRUCT, path)


def _below(path: Path | None, step: int) -> Path | None:
    return path[1:] if path and path[0] in (step, EACH) else None


class _Thrift:
    """Walks a value in Thrift's compact protocol."""

    TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT = range(1, 13)

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def integers(self, kind: int, path: Path | None) -> Iterator[int]:
        """Steps over one value, and yields the integers in it at that path."""
        if kind == self.STRUCT:
            field = 0
            while head := self._byte():
                field = field + (head >> 4) if head >> 4 else self._varint() >> 1
                yield from self.integers(head & 15, _below(path, field))
        elif kind in (self.LIST, self.SET):
            head = self._byte()
            count = head >> 4 if head >> 4 < 15 else self._varint()
            item = max(head & 15, self.BYTE)  # in a list, a boolean takes a byte
            for position in range(min(count, len(self._data))):
                yield from self.integers(item, _below(path, position))
        elif kind in (self.I16, self.I32, self.I64):
            value = self._varint() >> 1
            if path == ():
                yield value
        elif kind == self.BINARY:
            length = self._varint()
            self._at += length
        elif kind == self.BYTE:
            self._byte()
        elif kind not in (self.TRUE, self.FALSE):
            self._at += 7
            self._byte()

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            value |= (byte & 127) << shift
            if byte < 128:
                break
        return value
