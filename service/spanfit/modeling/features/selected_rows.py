"""The rows that a spec selects, oldest first. Each column is converted and hashed only once."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanfit.learning.problem import Index, Mask, Matrix
from spanfit.modeling.features.hashing import (
    Draw,
    Hashes,
    RowHashes,
    hash_contents,
    hash_rows,
    number_duplicates,
    uniform,
)
from spanfit.modeling.features.inputs import Text
from spanfit.tables.cells import Cells
from spanfit.tables.table import Column, ColumnType, Table, as_floats

_NUMERIC = {ColumnType.NUMBER, ColumnType.BOOLEAN}


class Excerpt(NamedTuple):
    """Which rows of a longer table a table has."""

    places: Index
    stored_rows: int
    stands_for: Matrix | None = None  # if they are a sample: for how many rows each does


class SelectedRows:
    def __init__(
        self,
        table: Table,
        order_by: str | None = None,
        window: int | None = None,
        excerpt: Excerpt | None = None,
    ) -> None:
        frame = table.frame
        places, self._stored_rows, stands_for = excerpt or Excerpt(
            np.arange(len(table)), len(table)
        )
        if order_by is not None:
            times = table.values(order_by)
            if times.null_count() or not times.is_sorted():
                ordered = times.to_frame("at").with_row_index().sort("at", maintain_order=True)
                order = ordered["index"].to_numpy()
                frame, places = frame[order], places[order]
                stands_for = None if stands_for is None else stands_for[order]
        if window is not None and window < frame.height:
            frame, places = frame.tail(window), places[-window:]
        self.places, self.stands_for = places, stands_for
        self.columns = {column.name: column for column in table.columns}
        self.id = list(table.id)
        self._table = Table(frame, table.columns)
        self._values: dict[str, NDArray[Any]] = {}
        self._levels: dict[str, list[str]] = {}
        self._hashes: dict[frozenset[str], Hashes] = {}
        self._row_hashes: dict[tuple[Any, ...], RowHashes] = {}

    def __len__(self) -> int:
        return len(self._table)

    @property
    def is_sample(self) -> bool:
        return self.stands_for is not None

    @property
    def total(self) -> int:
        """How many rows the spec selects, of which these may be a sample."""
        return len(self) if self.stands_for is None else round(self.stands_for.sum())

    def count(self, rows: Index | Mask) -> int:
        """How many rows of the whole table these stand for."""
        if self.stands_for is not None:
            return round(float(self.stands_for[rows].sum()))
        return int(np.count_nonzero(rows)) if rows.dtype == bool else len(rows)

    def evenly(self, rows: Index) -> Index:
        """Those that remain once every kind of row is sampled as thinly as the thinnest."""
        if self.stands_for is None or not len(rows):
            return rows
        own = self.stands_for[rows]
        kept: Mask = uniform(self.places[rows], Draw.THINNING) * own.max() < own
        return rows[kept]

    def distinct_share(self, distinct: int, rows: int) -> float:
        """Of the whole table's values, if so many in so many rows here are distinct.

        A value's other rows are in a sample only as often as any row is.
        """
        return distinct / max(distinct + (rows - distinct) * self.total / len(self), 1)

    def stored_last(self, count: int) -> Mask:
        """Which rows are among the table's last `count`, before it was sorted."""
        return self.places >= self._stored_rows - count

    def were_stored_last_in_order(self) -> bool:
        return np.array_equal(
            self.places, np.arange(self._stored_rows - len(self), self._stored_rows)
        )

    def times(self, name: str) -> Matrix:
        """A missing one is the earliest."""
        times: Matrix = np.fmax(self.values(name), -np.finfo(float).max)
        return times

    def has(self, column: Column) -> bool:
        return column.name in self.columns and alike(column, self.columns[column.name])

    def is_empty(self, name: str) -> bool:
        return self._table.values(name).null_count() == len(self)

    def values(self, name: str) -> NDArray[Any]:
        """As `Cells` holds them: floats, or for text an index into its levels."""
        if name not in self._values:
            if self.columns[name].type is ColumnType.TEXT:
                cells = Table(self._table.frame, (self.columns[name],)).cells([name])
                # In order of appearance, so that the same rows always give the same weights.
                text = Text(cells.levels[0], cells.codes[:, 0]).compact()
                self._levels[name], self._values[name] = text
            else:
                self._values[name] = as_floats(self._table.frame.get_column(name))
        return self._values[name]

    def text(self, name: str, rows: Index) -> Text:
        return Text(self.levels(name), self.values(name)[rows])

    def levels(self, name: str) -> list[str]:
        self.values(name)
        return self._levels[name]

    def cells(self, columns: Sequence[Column], rows: Index | None = None) -> Cells:
        """As a version with these columns reads the rows. One that is not here is missing."""
        texts = [column for column in columns if column.type is ColumnType.TEXT]
        others = [column for column in columns if column.type is not ColumnType.TEXT]
        return Cells(
            self._block(others, rows, np.float64(np.nan)),
            self._block(texts, rows, np.int32(-1)),
            [self.levels(column.name) if self.has(column) else [] for column in texts],
        )

    def labelled(self, targets: Sequence[Column]) -> Index:
        return self.cells(targets).complete_rows()

    def weights(self, column: Column | None, rows: Index) -> Matrix | None:
        return None if column is None else scaled_weights(self.cells([column], rows).numbers[:, 0])

    def hashes(self, names: Collection[str]) -> Hashes:
        if (wanted := frozenset(names)) not in self._hashes:
            columns = {name: self.values(name) for name in names}
            self._hashes[wanted] = hash_rows(len(self), columns, self._levels)
        return self._hashes[wanted]

    def inputs(self, hashed: list[str], rows: Index) -> Hashes:
        """Different for each of the rows, and the same whatever its label."""
        return number_duplicates(self.hashes(hashed)[rows])

    def row_hashes(
        self, hashed: list[str], targets: list[str], key: str | None, id: Sequence[str] = ()
    ) -> RowHashes:
        if (wanted := (tuple(hashed), tuple(targets), key, tuple(id))) not in self._row_hashes:
            groups = self.hashes((id or hashed) if key is None else [key])
            contents = hash_contents(self.hashes(hashed), self.hashes(targets))
            self._row_hashes[wanted] = RowHashes(hashed, groups, contents, self.is_sample)
        return self._row_hashes[wanted]

    def _block(self, columns: list[Column], rows: Index | None, missing: Any) -> NDArray[Any]:
        count = len(self) if rows is None else len(rows)
        block = np.empty((count, len(columns)), missing.dtype, order="F")
        self.fill(block, columns, rows, missing)
        return block

    def fill(
        self,
        block: NDArray[Any],
        columns: Sequence[Column],
        rows: Index | None,
        missing: Any = np.nan,
    ) -> None:
        """Writes one of the blocks of `Cells`."""
        for cells, column in zip(block.T, columns, strict=True):
            if not self.has(column):
                cells[:] = missing
            elif rows is None:
                cells[:] = self.values(column.name)
            else:
                self.values(column.name).take(rows, out=cells, mode="clip")  # else it is buffered


def alike(one: Column, other: Column) -> bool:
    """Whether cells of the one mean the same in the other. Booleans are the numbers 0 and 1."""
    return one.type is other.type or {one.type, other.type} == _NUMERIC


def scaled_weights(weights: Matrix) -> Matrix:
    """With a mean of 1. A weight that is missing or negative counts as the usual one."""
    known = weights >= 0
    if not weights[known].any():
        return np.ones(len(weights))
    return np.where(known, weights / weights[known].mean(), 1)


def subsample(rows: Index, most: int) -> Index:
    """At most `most` of the rows. Not at even steps, which a periodic table would alias."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]
