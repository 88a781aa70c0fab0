"""CSV and its relatives."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from spanfit import limits
from spanfit.errors import InvalidError, UnparsableError, excerpt
from spanfit.tables.formats.dialects import (
    Dialect,
    Record,
    block_end,
    find_separator,
    is_filled,
    records,
    regular_block,
)
from spanfit.tables.formats.grid import (
    USE_BINARY,
    Grid,
    Part,
    check_size,
    no_rows,
    rows_per_part,
    unique_names,
)
from spanfit.tables.formats.header_layout import (
    HEAD_ROWS,
    SKIPPED_HEADER,
    HeaderLayout,
    filled_rows,
    find_layout,
    without_totals,
)
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.numbers import DecimalHints, mark_seen_in
from spanfit.temporary import Data, stream

_SMALL_BYTES = 16_384  # below this, a frame costs more than it saves
_BATCH_CHARACTERS = 8 * limits.MEGABYTE
_SKIPPED_EMPTY = "Skipped rows in which every cell is empty."
_EXCEL_HINT = re.compile(rb'"?sep=([,;\t|])"?\r?\n')


def read_delimited(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    hint = _EXCEL_HINT.match(data[:_SMALL_BYTES])
    stated = options.separator or ("\t" if options.format == "tsv" else None)
    separator = stated or (hint[1].decode() if hint else find_separator(data, expected))
    dialect = Dialect(separator)
    rows = records(data, dialect, hint.end(), 2) if hint else records(data, dialect)
    head = list(islice(filter(is_filled, rows), HEAD_ROWS))
    if not head:
        raise no_rows()
    is_one_line = b"\n" not in data and b"\r" not in data and options.header is not False
    if is_one_line and len(head[0][1]) != len(options.columns or expected):
        fix = "For one row with no header, pass ?header=false."
        raise UnparsableError("single_line", f"The body is a single line. {USE_BINARY} {fix}")
    layout = find_layout([fields for _, fields in head], options, expected)
    after_line = head[layout.first_row - 1][0] if layout.first_row else int(bool(hint))
    if len(layout.names) == 1:
        dialect = Dialect(separator, blank_is_row=True)
        data = data.rstrip() if head[layout.first_row :] else data
    seen = mark_seen_in(fields for _, fields in head[layout.first_row :])
    hints = DecimalHints(options.decimal, seen, separator)
    return delimited_grid(data, dialect, layout, after_line, hints)


def delimited_grid(
    data: Data, dialect: Dialect, layout: HeaderLayout, after_line: int, hints: DecimalHints
) -> Grid:
    """The rows that start below `after_line`."""
    body = _Body(data, dialect, layout, after_line)
    names = unique_names(layout.names, layout.warnings)
    grid = Grid(names, body.parts, body.place, hints, layout.warnings, unnamed=layout.unnamed)
    grid.height = 1 + (data.count(b"\n") or data.count(b"\r"))
    check_size(grid.height - HEAD_ROWS, 0)
    return grid


@dataclass(frozen=True, slots=True)
class _Body:
    data: Data
    dialect: Dialect
    layout: HeaderLayout
    after_line: int

    def parts(self) -> Iterator[Part]:
        if len(self.data) > _SMALL_BYTES:
            return without_totals(self._frames(), self.layout.warnings)
        rows = list(self._records())
        if any(map(is_filled, rows)):  # if all are empty, they are rows of missing values
            rows = list(self._kept(rows))
        return without_totals([list(map(self._fitted, rows))], self.layout.warnings)

    def place(self, row: int) -> str:
        line, _ = next(islice(self._kept(self._records()), row, None), (self.after_line + 1, []))
        return f"Line {line}"

    def _records(self) -> Iterator[Record]:
        return (
            record for record in records(self.data, self.dialect) if record[0] > self.after_line
        )

    def _kept(self, rows: Iterable[Record]) -> Iterator[Record]:
        for record in rows:
            if self.layout.repeats_header(record[1]):
                self.layout.warn(SKIPPED_HEADER)
            elif len(self.layout.names) == 1 or is_filled(record):
                yield record
            else:
                self.layout.warn(_SKIPPED_EMPTY)

    def _frames(self) -> Iterator[pl.DataFrame]:
        data, width = self.data, len(self.layout.names)
        first_line, _ = next(self._records(), (0, []))
        if not first_line:
            return
        start = offset = _start_of_line(data, first_line)
        while offset < len(data):
            end = block_end(data, offset, width, self.dialect.separator)
            if (frame := regular_block(data[offset:end], self.dialect, width)) is None:
                break
            offset, filled = end, frame.filter(filled_rows(frame))
            if filled.height < frame.height:
                self.layout.warn(_SKIPPED_EMPTY)
            yield filled.filter(self.layout.data_rows(filled))
        else:
            return
        line = first_line + data.count(b"\n", start, offset)
        rows = map(self._fitted, self._kept(records(data, self.dialect, offset, line)))
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        while batch := _next_batch(rows, rows_per_part(width) // 2):
            yield pl.DataFrame(batch, schema, orient="row")

    def _fitted(self, record: Record) -> list[str]:
        """The row at the header's width. Only empty cells and unnamed columns may differ."""
        line, fields = record
        names = self.layout.names
        if len(fields) == len(names):
            return fields
        if any(map(str.strip, fields[len(names) :] + names[len(fields) :])):
            raise InvalidError(
                "ragged_row",
                f"Line {line} has {len(fields)} field(s) for {len(names)} columns: "
                f"{excerpt(fields)}. Correct that line, and quote any cell that holds "
                f"{self.dialect.separator!r}. If that is not the separator, pass ?separator=.",
            )
        return (fields + [""] * len(names))[: len(names)]


def _next_batch(rows: Iterator[list[str]], most: int) -> list[list[str]]:
    batch, characters = [], 0
    for row in islice(rows, most):
        batch.append(row)
        if (characters := characters + len("".join(row))) > _BATCH_CHARACTERS:
            break
    return batch


def _start_of_line(data: Data, line: int) -> int:
    lines = io.TextIOWrapper(stream(data), "latin-1", newline="")  # a character for each byte
    return sum(map(len, islice(lines, line - 1)))
