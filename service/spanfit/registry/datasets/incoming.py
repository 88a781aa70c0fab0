"""The rows that a write brings, which it reads more than once."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.errors import InvalidError
from spanfit.registry.datasets import chunks
from spanfit.tables.chunks import conformed, decode_chunks, encode_chunk
from spanfit.tables.formats.grid import check_size, no_rows
from spanfit.tables.table import Column, Table, by_row, detached, schema_of
from spanfit.temporary import Spool

Tables = Table | Iterable[Table]  # or its parts, in order


@dataclass(slots=True)
class Tally:
    """A count of rows, and of the values that each column has in them."""

    rows: int = 0
    values: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, frames: Iterable[pl.DataFrame]) -> Self:
        tally = cls()
        for frame in frames:
            tally.add(frame)
        return tally

    def add(self, frame: pl.DataFrame) -> None:
        self.rows += frame.height
        self.values.update({v.name: frame.height - v.null_count() for v in frame.get_columns()})


class EncodedChunk(NamedTuple):
    rows: int
    data: bytes
    frame: Callable[[], pl.DataFrame]


@dataclass(frozen=True, slots=True)
class _SpooledChunks:
    """Rows that wait as they will be stored. The first stay decoded, and mostly they are all."""

    columns: tuple[Column, ...]
    first: pl.DataFrame
    spool: Spool
    later: list[tuple[int, slice]]  # each chunk's count of rows, and its place in the spool
    later_tally: Tally

    def __iter__(self) -> Iterator[pl.DataFrame]:
        yield conformed(self.first, schema_of(self.columns))
        yield from (self.decoded(span) for _, span in self.later)

    def decoded(self, span: slice) -> pl.DataFrame:
        names = {column.name for column in self.columns}
        return decode_chunks([self.spool[span]], self.columns, names).frame


def encoded(frames: Iterable[pl.DataFrame], tally: Tally) -> Iterator[EncodedChunk]:
    """The rows as chunks, which are counted in `tally`. Those that were spooled are ready."""
    if not isinstance(frames, _SpooledChunks):
        for part in chunks.regrouped(frames):
            tally.add(part)
            yield EncodedChunk(part.height, encode_chunk(part), part.clone)
        return
    yield from encoded([next(iter(frames))], tally)
    tally.rows += frames.later_tally.rows
    tally.values.update(frames.later_tally.values)
    for rows, span in frames.later:
        yield EncodedChunk(rows, frames.spool[span], partial(frames.decoded, span))


@dataclass(frozen=True, slots=True)
class Rows:
    columns: tuple[Column, ...]
    count: int
    parts: Callable[[], Iterable[pl.DataFrame]]
    warnings: Sequence[str] = ()
    place: Callable[[int], str] = by_row

    @classmethod
    def of(cls, table: Table) -> Self:
        parts = chunks.split(table.frame)
        return cls(table.columns, len(table), lambda: parts, table.warnings, table.place)

    def where(self, wanted: NDArray[np.bool_]) -> "Rows":
        def parts() -> Iterator[pl.DataFrame]:
            start = 0
            for part in self.parts():
                if (mask := wanted[start : (start := start + part.height)]).any():
                    yield detached(part.filter(mask), part)

        count = int(np.count_nonzero(wanted))
        return self if count == self.count else replace(self, count=count, parts=parts)

    def as_columns(self, columns: tuple[Column, ...]) -> "Rows":
        if columns == self.columns:
            return self

        def parts() -> Iterable[pl.DataFrame]:
            if isinstance(frames := self.parts(), _SpooledChunks):
                return replace(frames, columns=columns)  # so that no others are decoded
            return map(partial(conformed, schema=schema_of(columns)), frames)

        return replace(self, columns=columns, parts=parts)


def spooled(tables: Tables) -> Rows:
    """Reads `tables` to their end, with no more than a few chunks in memory."""
    if isinstance(tables, Table):
        return Rows.of(tables)
    columns: tuple[Column, ...] = ()
    place: Callable[[int], str] = by_row
    count, warnings = 0, dict[str, None]()

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal columns, count, place
        for table in tables:
            columns, place = joined(columns, table.columns), table.place
            check_size(count := count + len(table), len(columns))
            warnings.update(dict.fromkeys(table.warnings))
            is_alike = columns == table.columns
            yield table.frame if is_alike else conformed(table.frame, schema_of(columns))

    parts, spool, later, tally = chunks.regrouped(frames()), Spool(), [], Tally()
    first = next(parts, None)
    for part in parts:
        tally.add(part)
        later.append((part.height, spool.add(encode_chunk(part))))
        del part  # before the next is read
    if not columns:
        raise no_rows()
    kept = () if first is None else _SpooledChunks(columns, first, spool, later, tally)
    return Rows(columns, count, lambda: kept, list(warnings), place)


def joined(earlier: Sequence[Column], later: Sequence[Column]) -> tuple[Column, ...]:
    """The columns that hold the rows of both. Later rows may add columns, but not drop any."""
    new = {column.name: column for column in later}
    columns = []
    for old in earlier:
        if (column := new.pop(old.name, None)) is None:
            raise InvalidError("missing_column", f"The rows lack the column {old.name!r}.")
        if column.empty and not old.empty:
            column = old
        elif not old.empty and column.type is not old.type:
            raise InvalidError(
                "type_is_fixed",
                f"{old.name!r} is a {old.type} column, and these rows have {column.type} in it.",
            )
        elif not old.empty and column.whole and not old.whole:
            column = old
        columns.append(column)
    return (*columns, *new.values())
