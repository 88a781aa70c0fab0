"""Ids and cells as capture stores them, and back in the types of a version or a dataset."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.modeling.features.hashing import mix
from spanfit.tables.cells import Cells
from spanfit.tables.parsing.date_shapes import shape_of
from spanfit.tables.parsing.numbers import DecimalHints
from spanfit.tables.parsing.typed_columns import as_strings, parse
from spanfit.tables.parsing.words import CellError, read_text
from spanfit.tables.table import UTC_TIME, Column, ColumnType

Keys = NDArray[np.uint32]

_AS_FLOAT = r"^(-?[0-9]+)\.0+$"  # how pandas writes whole numbers in a column with a gap
_TEXT = Column("", ColumnType.TEXT)
_HINTS = DecimalHints(seen=".")  # as JSON numbers are spelt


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


class GatheredCells:
    """Rows of many batches. It keeps no object for each, which the collector would walk."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self.sizes: list[int] = []  # of the batches
        self._numbers, self._codes = bytearray(), bytearray()
        self._words: list[str] = []
        self._counts: list[int] = []  # of words, by batch and then by column

    def add(self, cells: Cells) -> None:
        self.sizes.append(len(cells.numbers))
        self._numbers += cells.numbers.tobytes()
        if cells.levels:
            self._codes += cells.codes.tobytes()
            self._words += chain.from_iterable(cells.levels)
            self._counts += map(len, cells.levels)

    def frame(self) -> pl.DataFrame:
        """All numbers are floats."""
        rows, counts = sum(self.sizes), np.array(self._counts, np.intp)
        block = np.frombuffer(self._numbers).reshape(rows, -1)
        numbers = zip(block.T.copy(), np.isnan(block).sum(axis=0), strict=True)
        codes = np.frombuffer(self._codes, np.int32).reshape(rows, -1)
        starts = (counts.cumsum() - counts).reshape(len(self.sizes), -1).repeat(self.sizes, axis=0)
        places = np.where(codes < 0, len(self._words), codes + starts).ravel("F")
        words = pl.Series([*self._words, None], dtype=pl.String).gather(places)
        texts, frame = (words.slice(at, rows) for at in range(0, len(words), rows)), []
        for column in self._columns:
            if column.type is ColumnType.TEXT:
                cells = next(texts)
            else:
                floats, gaps = next(numbers)
                cells = _typed(pl.Series(floats, nan_to_null=bool(gaps)), column)
            frame.append(cells.alias(column.name))
        return pl.DataFrame(frame)


def frame_of(cells: Cells, columns: Sequence[Column]) -> pl.DataFrame:
    gathered = GatheredCells(columns)
    gathered.add(cells)
    return gathered.frame()


def _typed(floats: pl.Series, column: Column) -> pl.Series:
    if column.type is ColumnType.DATETIME:
        return (floats * 1e6).round().cast(pl.Int64).cast(UTC_TIME)
    return floats.cast(pl.Boolean) if column.type is ColumnType.BOOLEAN else floats


def dtype_of(column: Column) -> pl.DataType:
    return pl.Float64() if column.type is ColumnType.NUMBER else column.dtype


def converted(cells: pl.Series, column: Column) -> pl.Series:
    """In the column's type. What it cannot hold is missing, for the request is long answered."""
    cells, dtype = cells.alias(""), dtype_of(column)
    if cells.dtype == dtype != pl.String or not cells.count():
        return cells.cast(dtype, strict=False) if cells.count() else nulls(len(cells), dtype)
    with suppress(CellError):
        return parse(cells, column, _HINTS)
    cells = as_strings(cells)
    read = _readable(cells.drop_nulls().unique(maintain_order=True), column)
    values = cells.replace_strict(read, default=None, return_dtype=dtype)
    if column.type is ColumnType.NUMBER:
        plain = cells.cast(dtype, strict=False)
        return values.zip_with(values.is_not_null() | ~plain.is_finite().fill_null(False), plain)
    return values


def _readable(distinct: pl.Series, column: Column) -> dict[str, object]:
    """Reads the cells at fault apart from the others, until only those at fault are left."""
    read: dict[str, object] = {}
    parts = [distinct]
    if column.type is ColumnType.DATETIME:  # one reading tries only a few shapes
        shapes = [shape_of(cell.strip()) for cell in distinct]
        parts = [
            part.to_series()
            for part in pl.DataFrame({"cell": distinct, "shape": shapes}).partition_by("shape")
        ]
    while parts:
        part = parts.pop()
        try:
            read.update(zip(part, parse(part, column, _HINTS), strict=True))
        except CellError as error:
            at_fault = part == part[error.row]
            if error.alike is not None:
                at_fault |= error.alike.fill_null(False)
            if not at_fault.all():
                parts += [part.filter(at_fault), part.filter(~at_fault)]
    return read


def nulls(count: int, dtype: pl.DataType) -> pl.Series:
    return pl.Series([None], dtype=dtype).new_from_index(0, count)
