"""A grid's cells, read once and kept, with one Polars type for each column."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import polars as pl

from spanfit.tables.formats.grid import Grid, check_size, column_of, no_rows
from spanfit.tables.parsing.mixed import is_mixed, mixed
from spanfit.tables.parsing.numbers import EXACT, compacted
from spanfit.tables.parsing.typed_columns import as_strings
from spanfit.tables.spooling import SpooledFrames

_MIXED = pl.Struct({"spelt": pl.String, "number": pl.Float64})


@dataclass(frozen=True, slots=True)
class GatheredCells:
    frames: SpooledFrames
    height: int
    dtypes: list[pl.DataType]
    plain: Collection[int]  # columns of written numbers, all parsed and found finite

    def parts(self) -> Iterator[list[pl.Series]]:
        for frame in self.frames:
            yield list(map(_in_type, frame.get_columns(), self.dtypes))

    def column(self, position: int) -> Iterator[pl.Series]:
        return (_in_type(frame.to_series(position), self.dtypes[position]) for frame in self.frames)


def gather(grid: Grid, numbers: Collection[int]) -> GatheredCells:
    """Strings in the columns of `numbers` are parsed as they come, for as long as all are plain."""
    width, height, frames = len(grid.names), 0, SpooledFrames()
    candidates, plain, late = set(numbers), set[int](), set[int]()
    kinds: list[set[pl.DataType]] = [set() for _ in range(width)]
    inexact, first = set[int](), list[pl.DataType]()
    for part in grid.parts():
        check_size(height := height + len(part), width)
        is_frame = isinstance(part, pl.DataFrame)
        columns = [column_of(part, position) for position in range(width)]
        for position, cells in enumerate(columns):
            dtype = cells.dtype
            if position in candidates and is_frame and dtype == pl.String:
                cells = columns[position] = compacted(cells)
                if (dtype := cells.dtype) == pl.String:
                    candidates.remove(position)
                    late |= plain & {position}
                else:
                    plain.add(position)
            elif dtype == pl.Int128 and (cells.abs() >= EXACT).any():
                inexact.add(position)
            if cells.count():
                kinds[position].add(dtype)
        first = first or [cells.dtype for cells in columns]
        if not late:
            frames.add(pl.DataFrame({str(at): cells for at, cells in enumerate(columns)}))
    if not height or not width:
        raise no_rows()
    if late:  # a word turned up, so the earlier cells are needed as they were written
        del frames
        return gather(grid, candidates)
    dtypes = [_common(kinds[at] or {first[at]}, at in inexact) for at in range(width)]
    return GatheredCells(frames, height, dtypes, plain)


def _common(dtypes: set[pl.DataType], is_inexact: bool) -> pl.DataType:
    """The type that `column_of` would have chosen for all the parts together."""
    if len(dtypes) == 1:
        return next(iter(dtypes))
    return pl.Float64() if all(d.is_numeric() for d in dtypes) and not is_inexact else _MIXED


def _in_type(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if cells.dtype == dtype:
        return cells
    if not isinstance(dtype, pl.Struct):
        return (cells if cells.count() else pl.Series().clear(len(cells))).cast(dtype)
    assert not is_mixed(cells)
    numbers = pl.Series().clear(len(cells)) if cells.dtype == pl.String else cells
    return mixed(as_strings(cells), numbers.cast(pl.Float64))
