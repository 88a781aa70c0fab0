"""Python rows straight to `Cells`: the hot path of predictions.

No frame is built. Numbers are packed into one block, and only the strings among them go to the
parsers that whole columns use.
"""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, starmap
from math import nan
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from spanfit.tables.cells import Cells
from spanfit.tables.formats.grid import refusal
from spanfit.tables.parsing.dates import read_dates
from spanfit.tables.parsing.numbers import (
    NO_HINTS,
    DecimalHints,
    cast_plain,
    marker_values,
    not_finite,
    read_numbers,
)
from spanfit.tables.parsing.typed_columns import parse
from spanfit.tables.parsing.words import CellError, as_number, read_booleans, read_text, spell
from spanfit.tables.table import Column, ColumnType, as_floats, by_row

Place = Callable[[int], str]
Block = NDArray[np.float64]

_NUMPY_READS = frozenset({float, int, bool, type(None)})
_WORDS = frozenset({str, type(None)})


class RowReader:
    """Reads `columns` from rows that hold each under its key: a name, or a position."""

    def __init__(self, columns: Sequence[Column], keys: Mapping[str, Any], width: int = 0) -> None:
        """A column without a key is missing in every row. `width` is that of list rows."""
        self._keys = keys
        self.is_complete = all(column.name in keys for column in columns)
        self._texts = [c for c in columns if c.type is ColumnType.TEXT]
        block = [c for c in columns if c.type is not ColumnType.TEXT]
        is_packed = [c.type is ColumnType.NUMBER and c.name in keys for c in block]
        self._packed_at = np.flatnonzero(is_packed)
        self._other_at = np.flatnonzero(np.logical_not(is_packed))
        self._numbers = [block[position] for position in self._packed_at]
        self._others = [block[position] for position in self._other_at]
        self._pick = _picker([keys[column.name] for column in self._numbers], width)
        self._pack = struct.Struct(f"{len(self._numbers)}d").pack
        self._markers = [(i, m) for i, c in enumerate(self._numbers) for m in marker_values(c)]
        self._notations = {(c.decimal, c.whole, c.thousands): c for c in self._numbers}.values()

    def read(self, rows: Any, hints: DecimalHints = NO_HINTS, place: Place = by_row) -> Cells:
        if self._markers and isinstance(rows, np.ndarray):
            rows = by_digits(rows)
        numbers = self._read_numbers(rows, hints, place)
        if self._others:
            packed, numbers = numbers, np.empty((len(rows), len(self._numbers) + len(self._others)))
            numbers[:, self._packed_at] = packed
            others = [self._read_other(rows, column, place) for column in self._others]
            numbers[:, self._other_at] = _side_by_side(others, np.float64)
        if not self._texts:
            return Cells(numbers, np.empty((len(rows), 0), np.int32), [])
        coded = [_code(self._values(rows, column), column) for column in self._texts]
        codes = _side_by_side([codes for codes, _ in coded], np.int32)
        return Cells(numbers, codes, [levels for _, levels in coded])

    def tidied(self, cells: Cells) -> Cells:
        """From text as it was written. Only the distinct strings need a look. In place."""
        for at, column in enumerate(self._texts):
            written = pl.Series(cells.levels[at], dtype=pl.String)
            if not parse(written, column, NO_HINTS).equals(written):
                codes, cells.levels[at] = _code(cells.levels[at], column)
                cells.codes[:, at] = np.array([*codes, -1])[cells.codes[:, at]]
        return cells

    def _values(self, rows: Any, column: Column) -> list[Any]:
        key = self._keys.get(column.name)
        if key is None:
            return [None] * len(rows)
        if isinstance(rows, np.ndarray):
            return list(by_digits(rows[:, key]).tolist())
        return [row[key] for row in rows]

    def _read_numbers(self, rows: Any, hints: DecimalHints, place: Place) -> Block:
        shape = len(rows), len(self._numbers)
        if isinstance(rows, np.ndarray):
            array = rows[:, [self._keys[c.name] for c in self._numbers]] if self._pick else rows
            block = array.astype(np.float64, copy=bool(self._markers))
        else:
            picked = list(map(self._pick, rows)) if self._pick else rows
            try:
                block = np.ndarray(shape, np.float64, bytearray().join(starmap(self._pack, picked)))
            except struct.error:
                block = self._read_mixed(list(chain.from_iterable(picked)), hints, place)
        for position, marker in self._markers:
            block[block[:, position] == marker, position] = nan
        if np.count_nonzero(infinite := np.isinf(block)):
            row, position = map(int, np.argwhere(infinite)[0])
            error = not_finite(row, float(block[row, position]))
            raise refusal(error, self._numbers[position].name, place)
        return block

    def _read_mixed(self, flat: list[Any], hints: DecimalHints, place: Place) -> Block:
        """Row after row of cells, among which are nulls or strings."""
        width = len(self._numbers)
        kinds = set(map(type, flat))
        if kinds <= _NUMPY_READS:
            return _floats(flat).reshape(-1, width)
        if kinds == {str}:
            block, written = np.empty(len(flat)), flat
            spots: Any = slice(None)
        else:
            spots = [i for i, cell in enumerate(flat) if type(cell) not in _NUMPY_READS]
            block = _floats([cell if type(cell) in _NUMPY_READS else nan for cell in flat])
            written = [spell(flat[i]) for i in spots]
        # One call reads the plain ones. The rest are read column by column, each in its notation.
        sure = {hints.sure_for(column) for column in self._notations}
        cells = pl.Series([cell or None for cell in written], dtype=pl.String)
        values = cast_plain(cells, sure.pop() if len(sure) == 1 else None)
        block[spots] = values.to_numpy()
        if values.null_count() > cells.null_count():
            spots = np.arange(len(flat))[spots]
            unread = spots[(values.is_null() & cells.is_not_null()).to_numpy()]
            for position in np.unique(unread % width):
                mine, column = np.flatnonzero(spots % width == position), self._numbers[position]
                try:
                    block[spots[mine]] = read_numbers(cells[mine], column, hints).to_numpy()
                except CellError as error:
                    error.row = int(spots[mine[error.row]]) // width
                    raise refusal(error, column.name, place) from None
        return block.reshape(-1, width)

    def _read_other(self, rows: Any, column: Column, place: Place) -> Iterable[float]:
        values = self._values(rows, column)
        try:
            if column.type is ColumnType.DATETIME:
                cells = pl.Series([spell(value) for value in values], dtype=pl.String)
                return as_floats(read_dates(cells, column))
            values, _ = _distinct(values)
            truths = read_booleans(values, column.missing_markers)
            floats = {cell: nan if truth is None else truth for cell, truth in truths.items()}
            return map(floats.__getitem__, values)
        except CellError as error:
            raise refusal(error, column.name, place) from None


def _floats(cells: list[Any]) -> Block:
    try:
        return np.array(cells, np.float64)
    except OverflowError:  # a whole number of over 308 digits
        return np.array(list(map(as_number, cells)), np.float64)


def by_digits(array: NDArray[Any]) -> NDArray[Any]:
    """Short floats as the numbers that they print as, so that 0.1 stays 0.1."""
    is_short = array.dtype.kind == "f" and array.itemsize < 8
    return array.astype(bytes).astype(np.float64) if is_short else array


def _side_by_side(columns: list[Iterable[float]], dtype: DTypeLike) -> NDArray[Any]:
    return np.fromiter(chain.from_iterable(columns), dtype).reshape(len(columns), -1).T


def _picker(keys: list[Any], width: int) -> Callable[[Any], Sequence[Any]] | None:
    """None if rows hold just those cells already."""
    if width and keys == list(range(width)):
        return None
    return itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]


def _distinct(values: list[Any]) -> tuple[list[Any], dict[Any, Any]]:
    """The values, and a dict of the distinct ones. Mixed types become text, since True == 1."""
    try:
        slots = dict.fromkeys(values)
        if _WORDS.issuperset(map(type, slots)) or len(set(map(type, values)) - _WORDS) == 1:
            return values, slots
    except TypeError:  # a list or an object
        pass
    return _distinct(list(map(spell, values)))


def _code(values: list[Any], column: Column) -> tuple[Iterable[int], list[str]]:
    values, codes = _distinct(values)
    levels: dict[str, int] = {}
    for value in codes:
        text = read_text(spell(value) or "", column.missing_markers, column.unwraps)
        codes[value] = -1 if text is None else levels.setdefault(text, len(levels))
    return map(codes.__getitem__, values), list(levels)
