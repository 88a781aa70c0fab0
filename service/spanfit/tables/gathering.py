"""A grid's cells, read once and kept, with one Polars type for each column."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from spanfit.tables.formats.grid import Grid, check_size, column_of, no_rows
from spanfit.tables.parsing.codes import may_be_codes
from spanfit.tables.parsing.mixed import is_mixed, mixed
from spanfit.tables.parsing.numbers import EXACT, compacted
from spanfit.tables.parsing.typed_columns import as_strings
from spanfit.tables.spooling import SpooledFrames
from spanfit.tables.table import frame_of, nulls

Marks = Mapping[int, str | None]  # the decimal mark of the column at each position, if it is sure

_MIXED = pl.Struct({"spelt": pl.String, "number": pl.Float64})


@dataclass(frozen=True, slots=True)
class GatheredCells:
    frames: SpooledFrames
    height: int
    dtypes: list[pl.DataType]
    plain: Collection[int]  # columns that were written as plain numbers, and are parsed

    def parts(self) -> Iterator[pl.DataFrame]:
        for frame in self.frames:
            is_ready = frame.dtypes == self.dtypes
            yield frame if is_ready else _frame(map(_in_type, frame.get_columns(), self.dtypes))

    def column(self, position: int) -> Iterator[pl.Series]:
        return (_in_type(frame.to_series(position), self.dtypes[position]) for frame in self.frames)


def gather(grid: Grid, numbers: Marks) -> GatheredCells:
    """Strings in the columns of `numbers` are parsed as they come, for as long as all are plain."""
    width, height, frames = len(grid.names), 0, SpooledFrames()
    candidates, plain, late, inexact = dict(numbers), set[int](), False, set[int]()
    kinds: list[set[pl.DataType]] = [set() for _ in range(width)]
    first: list[pl.DataType] = []
    for part in filter(len, grid.parts()):
        check_size(height := height + len(part), width)
        columns = [column_of(part, position) for position in range(width)]
        if isinstance(part, pl.DataFrame):
            for position, values in _parsed(columns, dict(candidates), is_first=not first):
                if values is None:
                    del candidates[position]
                    late |= position in plain
                else:
                    columns[position] = values
                    plain.add(position)
        for position, cells in enumerate(columns):
            if cells.count():
                kinds[position].add(dtype := cells.dtype)
                if isinstance(dtype, pl.Int128) and (cells.abs() >= EXACT).any():
                    inexact.add(position)
        first = first or [cells.dtype for cells in columns]
        if not late:
            frames.add(_frame(columns))
        del part, columns  # before the next is read
    if not height or not width:
        raise no_rows()
    if late:  # a word turned up, so the earlier cells are needed as they were written
        del frames
        return gather(grid, candidates)
    dtypes = [_common(kinds[at] or {first[at]}, at in inexact) for at in range(width)]
    return GatheredCells(frames, height, dtypes, plain)


def _parsed(
    columns: list[pl.Series], marks: Marks, is_first: bool
) -> Iterator[tuple[int, pl.Series | None]]:
    """Each column of strings in `marks` as numbers, or None if it has to stay as it is."""
    strings = [at for at in marks if isinstance(columns[at].dtype, pl.String)]
    codes = {at for at in strings if is_first and may_be_codes(columns[at])}
    yield from dict.fromkeys(codes).items()
    for mark in set(marks.values()):
        if alike := [at for at in strings if marks[at] == mark and at not in codes]:
            yield from zip(alike, compacted([columns[at] for at in alike], mark), strict=True)


def _frame(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return frame_of((str(position), cells) for position, cells in enumerate(columns))


def _common(dtypes: set[pl.DataType], is_inexact: bool) -> pl.DataType:
    """The type that `column_of` would have chosen for all the parts together."""
    if len(dtypes) == 1:
        return next(iter(dtypes))
    if all(dtype.is_integer() for dtype in dtypes):
        return pl.Int128() if pl.Int128() in dtypes else pl.Int64()
    return pl.Float64() if all(d.is_numeric() for d in dtypes) and not is_inexact else _MIXED


def _in_type(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if cells.dtype == dtype:
        return cells
    if not isinstance(dtype, pl.Struct):
        return (cells if cells.count() else nulls(len(cells))).cast(dtype)
    assert not is_mixed(cells)
    numbers = nulls(len(cells)) if cells.dtype == pl.String else cells
    return mixed(as_strings(cells), numbers.cast(pl.Float64))
