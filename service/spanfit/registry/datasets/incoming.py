"""The rows that a write brings, which it reads more than once."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.errors import InvalidError
from spanfit.registry.datasets import chunks
from spanfit.tables.chunks import conformed
from spanfit.tables.formats.grid import check_size, no_rows
from spanfit.tables.spooling import SpooledFrames
from spanfit.tables.table import Column, Table, by_row, detached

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
        schema = pl.Schema({column.name: column.dtype for column in columns})
        return replace(
            self, columns=columns, parts=lambda: (conformed(p, schema) for p in self.parts())
        )


def spooled(tables: Tables) -> Rows:
    """Reads `tables` to their end. Unless they are small, one at a time is in memory."""
    if isinstance(tables, Table):
        return Rows.of(tables)
    columns: tuple[Column, ...] = ()
    frames, count, warnings = SpooledFrames(), 0, dict[str, None]()
    for table in tables:
        columns = joined(columns, table.columns)
        check_size(count := count + len(table), len(columns))
        frames.add(table.frame)
        warnings |= dict.fromkeys(table.warnings)
    if not columns:
        raise no_rows()
    schema = pl.Schema({column.name: column.dtype for column in columns})

    def parts() -> Iterator[pl.DataFrame]:
        return chunks.regrouped(conformed(frame, schema) for frame in frames)

    return Rows(columns, count, parts, list(warnings), table.place)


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
