"""Ids and cells as capture stores them, and back in the types of a version or a dataset."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.modeling.features.hashing import mix
from spanfit.tables.cells import Cells
from spanfit.tables.parsing.numbers import DecimalHints
from spanfit.tables.parsing.typed_columns import as_strings, parse
from spanfit.tables.parsing.words import CellError, read_text
from spanfit.tables.table import UTC_TIME, Column, ColumnType

Keys = NDArray[np.uint32]

_AS_FLOAT = r"^(-?[0-9]+)\.0+$"  # how pandas writes whole numbers in a column with a gap
_TEXT = Column("", ColumnType.TEXT)
_HINTS = DecimalHints(seen=".")  # as JSON numbers are spelt
_TRIED_ALONE = 1000  # distinct cells of a column in which some cannot be read


def as_id(cell: str | None) -> str | None:
    """One spelling for 17, "17", "17.0" and " 17". A leading zero makes another id."""
    return cell and read_text(re.sub(_AS_FLOAT, r"\1", cell.strip()), ())


def as_ids(cells: pl.Series) -> pl.Series:
    return parse(cells.alias(""), _TEXT, _HINTS).str.replace(_AS_FLOAT, "$1")


def keys_of(ids: pl.Series) -> Keys:
    """Hashes that tell where to look. They are never stored, since Polars may change them."""
    return ids.hash().to_numpy().astype(np.uint32)


def are_sampled(ids: pl.Series, share: float) -> pl.Series:
    """By the id alone, so that all of its predictions and its outcome agree."""
    if share >= 1:
        return ids.is_not_null()
    checksums = np.fromiter(map(crc32, map(str.encode, ids.fill_null(""))), np.uint64, len(ids))
    return ids.is_not_null() & pl.Series(mix(checksums) < share * 2.0**64)


def frame_of(parts: Sequence[Cells], columns: Sequence[Column]) -> pl.DataFrame:
    """The rows of `parts`, which may be thousands of single ones. All numbers are floats."""
    numbers = iter(np.concatenate([part.numbers for part in parts]).T)
    codes, sizes = np.concatenate([part.codes for part in parts]), [len(p.codes) for p in parts]
    texts = zip(codes.T, zip(*(part.levels for part in parts), strict=True), strict=True)
    frame = {}
    for column in columns:
        if column.type is ColumnType.TEXT:
            own, levels = next(texts)
            starts = np.repeat([0, *accumulate(map(len, levels))][:-1], sizes)
            words = pl.Series([*chain.from_iterable(levels), None], dtype=pl.String)
            frame[column.name] = words.gather(np.where(own < 0, len(words) - 1, own + starts))
        else:
            frame[column.name] = _typed(pl.Series(next(numbers), nan_to_null=True), column)
    return pl.DataFrame(frame)


def _typed(floats: pl.Series, column: Column) -> pl.Series:
    if column.type is ColumnType.DATETIME:
        return (floats * 1e6).round().cast(pl.Int64).cast(UTC_TIME)
    return floats.cast(dtype_of(column))


def dtype_of(column: Column) -> pl.DataType:
    return pl.Float64() if column.type is ColumnType.NUMBER else column.dtype


def converted(cells: pl.Series, column: Column) -> pl.Series:
    """In the column's type. What it cannot hold is missing, for the request is long answered."""
    cells, dtype = cells.alias(""), dtype_of(column)
    if cells.dtype == dtype != pl.String or not cells.count():
        return cells.cast(dtype, strict=False) if cells.count() else _nulls(len(cells), dtype)
    with suppress(CellError):
        return parse(cells, column, _HINTS)
    cells = as_strings(cells)
    read = {}
    for cell in cells.drop_nulls().unique(maintain_order=True).head(_TRIED_ALONE):
        with suppress(CellError):
            read[cell] = parse(pl.Series([cell]), column, _HINTS)[0]
    values = cells.replace_strict(read, default=None, return_dtype=dtype)
    if column.type is ColumnType.NUMBER:
        plain = cells.cast(dtype, strict=False)
        return values.zip_with(values.is_not_null() | ~plain.is_finite().fill_null(False), plain)
    return values


def _nulls(count: int, dtype: pl.DataType) -> pl.Series:
    return pl.Series(dtype=dtype).clear(count)
