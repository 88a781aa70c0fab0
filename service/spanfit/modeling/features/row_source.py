"""A table that is read a part at a time, and only in the columns that are needed."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import polars as pl

from spanfit.learning.problem import Index
from spanfit.tables.table import Column, Table, detached

PART_CELLS = 2**20


class RowSource(ABC):
    """Rows are numbered from 0, in the order in which they were stored."""

    columns: tuple[Column, ...]
    id: tuple[str, ...]
    edges: list[int]  # the first row of each part, and then the count of rows

    @abstractmethod
    def read(self, start: int, stop: int, names: Collection[str]) -> Table:
        """Several threads may call it at once. Part of a part costs as much as all of it."""

    def take(self, rows: Index, names: Collection[str]) -> Table:
        """Some rows, in order. All between the first and the last are read."""
        table = self.read(int(rows[0]), int(rows[-1]) + 1, names)
        if len(table) == len(rows):
            return table
        return replace(table, frame=detached(table.frame[rows - rows[0]], table.frame))

    def __len__(self) -> int:
        return self.edges[-1]

    def parts(self, start: int = 0, stop: int | None = None) -> list[slice]:
        """Cut to those rows."""
        stop = len(self) if stop is None else stop
        between = self.edges[bisect_right(self.edges, start) : bisect_left(self.edges, stop)]
        return [slice(*pair) for pair in pairwise([start, *between, stop]) if start < stop]

    def named(self, names: Collection[str]) -> tuple[Column, ...]:
        wanted = set(names)
        return tuple(column for column in self.columns if column.name in wanted)


class TableSource(RowSource):
    """A table that is in memory already."""

    def __init__(self, table: Table) -> None:
        self._frame, self.columns, self.id = table.frame, table.columns, table.id
        self.edges = [*range(0, len(table), -(-PART_CELLS // len(table.columns))), len(table)]

    def read(self, start: int, stop: int, names: Collection[str]) -> Table:
        frame, columns = self._frame, self.named(names)
        if len(columns) < len(self.columns):
            frame = pl.DataFrame([frame.get_column(column.name) for column in columns])
        if stop - start < len(self):
            frame = frame.slice(start, stop - start)
        return Table(frame, columns, id=self.id)
