"""Rows to predict for or to evaluate on, read with the types that a version has."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, chain, starmap
from typing import Any

import numpy as np
import polars as pl

from spanfit import limits
from spanfit.errors import InvalidError, UnparsableError, excerpt
from spanfit.memory import budget
from spanfit.tables.cells import Cells, join_cells
from spanfit.tables.formats.detection import read_grid
from spanfit.tables.formats.documents import document_grid
from spanfit.tables.formats.grid import (
    Grid,
    Part,
    check_request_rows,
    misspelling,
    no_rows,
    refusal,
)
from spanfit.tables.formats.json_shapes import rows_of
from spanfit.tables.formats.json_text import load_json
from spanfit.tables.options import NO_OPTIONS, Layouts, ReadOptions
from spanfit.tables.parsing.dates import as_iso
from spanfit.tables.parsing.mixed import spelling_of
from spanfit.tables.parsing.typed_columns import as_strings, overridden, parse
from spanfit.tables.parsing.words import CellError, fold, writable
from spanfit.tables.prediction_input.rows import Place, RowReader, by_digits
from spanfit.tables.table import Column, ColumnType, Table, nulls
from spanfit.temporary import Data

_AS_USUAL = (NO_OPTIONS, ReadOptions(charset="utf-8"))


@dataclass(slots=True)
class Batch:
    cells: Cells
    kept: dict[str, list[Any]] = field(default_factory=dict)  # JSON values as sent, by column
    warnings: list[str] = field(default_factory=list)
    # The rows as they came, with every column, and those columns' names unless rows are objects.
    sent: Any = ()
    sent_names: Sequence[str] | None = None


class CellReader:
    """Reads the given columns and ignores others. Make one per version; threads can share it."""

    def __init__(
        self, columns: Sequence[Column], optional: Collection[str] = (), layouts: Layouts = ()
    ) -> None:
        self._layouts = layouts
        self.columns = tuple(columns)
        self.optional = frozenset(optional)
        self._names = tuple(column.name for column in columns)
        self._records = RowReader(columns, {name: name for name in self._names})
        # Cells of these columns are compared exactly, so a float32 0.1 must become 0.1.
        self._looked_up = {
            fold(c.name) for c in columns if c.type is ColumnType.TEXT or c.missing_markers
        }
        self._lists = lru_cache(maxsize=4)(self._reader_for)

    def read(
        self, body: Data, options: ReadOptions = NO_OPTIONS, keep: Sequence[str] = ()
    ) -> Batch:
        """The whole of a table body in any format."""
        return _joined(list(self.slices(body, options, keep)))

    def slices(
        self, body: Data, options: ReadOptions = NO_OPTIONS, keep: Sequence[str] = ()
    ) -> Iterator[Batch]:
        """A large file in parts of bounded size. Each warning comes once."""
        reader = self
        if options.missing or options.date_format or options.zones:
            reader = CellReader([overridden(c, options) for c in self.columns], self.optional)
        is_small_json = type(body) is bytes and body.startswith((b"{", b"["))
        if is_small_json and (options is NO_OPTIONS or options in _AS_USUAL):
            try:
                document = load_json(body)
            except UnparsableError:
                pass  # it may be JSON Lines, or text in another charset
            else:
                return self.document_slices(document, keep)
        options = replace(
            options, keep_empty_rows=True, most_rows=limits.PREDICTION_ROWS, layouts=self._layouts
        )
        return reader._batches(read_grid(body, options, self._names), keep)

    def read_document(self, document: Any, keep: Sequence[str] = ()) -> Batch:
        """Parsed JSON in any of the table shapes. Its `rows` may be a two-dimensional array."""
        batches, size = [], 0
        for batch in self.document_slices(document, keep):
            size += 8 * len(batch.cells) * (2 * len(self.columns) + len(batch.sent_names or ()))
            budget.need(size, "Holding these rows at once")
            batches.append(batch)
        return _joined(batches)

    def document_slices(self, document: Any, keep: Sequence[str] = ()) -> Iterator[Batch]:
        if not keep and (batch := self._read_regular(document)):
            return iter([batch])
        return self._batches(document_grid(document, NO_OPTIONS, self._names), keep)

    def read_columns(self, columns: Mapping[str, Any]) -> Batch:
        """A list or a one-dimensional array for each column."""
        if len(lengths := set(map(len, columns.values()))) > 1:
            raise InvalidError(
                "ragged_columns",
                f"The columns have {min(lengths)} to {max(lengths)} values. Send as many for each.",
            )
        lists = starmap(self._as_list, columns.items())
        rows = list(zip(*lists, strict=True))
        return self.read_document({"columns": list(columns), "rows": rows})

    def _as_list(self, name: str, values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return values
        is_looked_up = values.itemsize < 8 and fold(name) in self._looked_up
        return (by_digits(values) if is_looked_up else values).tolist()

    def _read_regular(self, document: Any) -> Batch | None:
        """None unless all rows are alike and complete. A grid then sorts them out, or refuses."""
        rows, names = rows_of(document)
        if not 0 < len(rows) <= limits.PREDICTION_ROWS:
            return None
        try:
            if type(rows[0]) is dict:
                return Batch(self._records.read(rows), {}, [], rows)
            if isinstance(rows, np.ndarray):
                is_regular = rows.ndim == 2 and rows.dtype.kind in "fiub"
            else:
                is_regular = {list, tuple} >= set(map(type, rows)) and len(set(map(len, rows))) == 1
            if is_regular and isinstance(names, list | None):
                names = tuple(names or self._names)
                if len(names) == len(rows[0]) == len(set(names)):
                    reader = self._lists(names)
                    return (
                        Batch(reader.read(rows), {}, [], rows, names)
                        if reader.is_complete
                        else None
                    )
        except (KeyError, TypeError):
            pass
        return None

    def _reader_for(self, names: tuple[str, ...]) -> RowReader:
        positions = Grid(list(names), list).locate(self._names, self.optional)
        return RowReader(self.columns, positions, len(names))

    def _batches(self, grid: Grid, keep: Sequence[str]) -> Iterator[Batch]:
        found = grid.locate(self._names, self.optional)
        if absent := [name for name in self._names if name not in found]:
            hint = misspelling(grid.spare(found), absent)
            grid.warnings.append(
                f"Optional columns that were not sent were treated as missing: {excerpt(absent)}."
                f"{hint}"
            )
        row_reader = self._lists(tuple(grid.names))
        kept_at = grid.locate(keep) if keep else {}
        _check_height(grid)
        done, told = 0, set()
        for part in grid.parts():

            def place(row: int, before: int = done) -> str:
                return grid.place(before + row)

            if isinstance(part, pl.DataFrame):
                cells = self._read_frame(part, grid, place)
            else:
                cells = row_reader.read(part, grid.hints, place)
            warnings = [warning for warning in dict.fromkeys(grid.warnings) if warning not in told]
            kept = {name: _as_sent(part, kept_at[name]) for name in keep}
            yield Batch(cells, kept, warnings, part, grid.names)
            told.update(warnings)
            done += len(part)
        if not done:
            raise no_rows()

    def _read_frame(self, frame: pl.DataFrame, grid: Grid, place: Place) -> Cells:
        positions = grid.locate(self._names, self.optional)
        absent = nulls(frame.height, pl.String)
        typed = {}
        for column in self.columns:
            cells = frame.to_series(positions[column.name]) if column.name in positions else absent
            try:
                is_text = column.type is ColumnType.TEXT
                typed[column.name] = (
                    as_strings(cells) if is_text else parse(cells, column, grid.hints)
                )
            except CellError as error:
                raise refusal(error, column.name, place) from None
        table = Table(pl.DataFrame(typed, height=frame.height), self.columns)
        return self._records.tidied(table.cells(self._names))


def _check_height(grid: Grid) -> None:
    """Before any row is predicted. A grid's height may count blank lines too."""
    most = limits.PREDICTION_ROWS
    if grid.height > most:
        for rows in accumulate(map(len, grid.parts())):
            check_request_rows(rows, most)


def _joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    first = batches[0]
    kept = {name: [value for batch in batches for value in batch.kept[name]] for name in first.kept}
    warnings = [warning for batch in batches for warning in batch.warnings]
    parts = [batch.sent for batch in batches]
    sent = pl.concat(parts) if isinstance(first.sent, pl.DataFrame) else list(chain(*parts))
    cells = join_cells([batch.cells for batch in batches])
    return Batch(cells, kept, warnings, sent, first.sent_names)


def _as_sent(part: Part, position: int) -> list[Any]:
    if not isinstance(part, pl.DataFrame):
        return [None if row[position] == "" else writable(row[position]) for row in part]
    cells = spelling_of(part.to_series(position))
    if cells.dtype.is_temporal():
        return as_iso(cells)
    if cells.dtype in (pl.Int128, pl.UInt128):
        return list(map(writable, cells.to_list()))
    return (cells.replace("", None) if cells.dtype == pl.String else cells).to_list()
