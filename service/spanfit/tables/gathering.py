"""A grid's cells, read once and kept, with one Polars type for each column."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from spanfit.tables.formats.grid import Grid, check_size, column_of, no_rows
from spanfit.tables.parsing.codes import may_be_codes
from spanfit.tables.parsing.mixed import is_mixed, mixed
from spanfit.tables.parsing.numbers import EXACT, compacted
from spanfit.tables.parsing.typed_columns import as_strings
from spanfit.tables.spooling import SpooledFrames

Expected = dict[int, pl.DataType | None]  # by position; None for a column that is new

_STACKED_CELLS = 50_000
_MIXED = pl.Struct({"spelt": pl.String, "number": pl.Float64})


@dataclass(frozen=True, slots=True)
class GatheredCells:
    frames: SpooledFrames
    height: int
    dtypes: list[pl.DataType]
    plain: Collection[int]  # columns of written numbers, all parsed and found finite

    def parts(self) -> Iterator[pl.DataFrame]:
        for frame in self.frames:
            is_ready = frame.dtypes == self.dtypes
            yield frame if is_ready else _frame(map(_in_type, frame.get_columns(), self.dtypes))

    def column(self, position: int) -> Iterator[pl.Series]:
        return (_in_type(frame.to_series(position), self.dtypes[position]) for frame in self.frames)


def gather(grid: Grid, numbers: Expected) -> GatheredCells:
    """Strings in the columns of `numbers` are parsed as they come, for as long as all are plain."""
    width, height, frames = len(grid.names), 0, SpooledFrames()
    candidates, late, inexact = set(numbers), set[int](), set[int]()
    plain: dict[int, pl.DataType] = {}  # as they were in the last part
    kinds: list[set[pl.DataType]] = [set() for _ in range(width)]
    first: list[pl.DataType] = []
    for part in grid.parts():
        check_size(height := height + len(part), width)
        columns = [column_of(part, position) for position in range(width)]
        if isinstance(part, pl.DataFrame):
            strings = {at: columns[at] for at in candidates if columns[at].dtype == pl.String}
            for position in [at for at in strings if not first and may_be_codes(strings[at])]:
                candidates.remove(position)
                del strings[position]
            for position, cells in _compacted_together(strings, numbers | plain, len(part)):
                columns[position] = cells
                if cells.dtype != pl.String:
                    plain[position] = cells.dtype
                    continue
                candidates.remove(position)
                late |= plain.keys() & {position}
        for position, cells in enumerate(columns):
            if cells.count():
                kinds[position].add(dtype := cells.dtype)
                if dtype == pl.Int128 and (cells.abs() >= EXACT).any():
                    inexact.add(position)
        first = first or [cells.dtype for cells in columns]
        if not late:
            frames.add(_frame(columns))
    if not height or not width:
        raise no_rows()
    if late:  # a word turned up, so the earlier cells are needed as they were written
        del frames
        return gather(grid, {position: numbers[position] for position in candidates})
    dtypes = [_common(kinds[at] or {first[at]}, at in inexact) for at in range(width)]
    return GatheredCells(frames, height, dtypes, plain)


def _compacted_together(
    columns: dict[int, pl.Series], before: Expected, height: int
) -> Iterator[tuple[int, pl.Series]]:
    """Short columns that have been alike are parsed as one, since each call has a cost."""
    alike = defaultdict(list)
    for position in columns:
        alike[before.get(position)].append(position)
    for dtype, positions in alike.items():
        count = max(_STACKED_CELLS // max(height, 1), 1) if dtype else 1
        for group in (positions[at : at + count] for at in range(0, len(positions), count)):
            if len(group) > 1:
                stacked = compacted(pl.concat([columns[position] for position in group]))
                if stacked.dtype == dtype:
                    yield from ((p, stacked.slice(i * height, height)) for i, p in enumerate(group))
                    continue
            yield from ((position, compacted(columns[position])) for position in group)


def _frame(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(position): cells for position, cells in enumerate(columns)})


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
