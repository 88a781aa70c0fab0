"""CSV and its relatives."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from spanfit import limits
from spanfit.errors import InvalidError, SpanfitError, UnparsableError, excerpt
from spanfit.tables.formats.dialects import (
    Dialect,
    Repaired,
    Unclosed,
    block_end,
    occurrences,
    records,
    regular_block,
    unclosed_quote,
)
from spanfit.tables.formats.footers import (
    PLAIN_ROWS,
    TAIL_ROWS,
    ends_plainly,
    without_footer,
    without_totals,
)
from spanfit.tables.formats.grid import (
    USE_BINARY,
    Grid,
    Part,
    check_size,
    rows_per_part,
    unique_names,
)
from spanfit.tables.formats.header_layout import (
    HEAD_ROWS,
    SKIPPED_HEADER,
    HeaderLayout,
    Record,
    filled_rows,
    find_layout,
    head_of,
    is_filled,
)
from spanfit.tables.formats.separators import find_separator, lacks_row_names
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.numbers import DecimalHints, check_markers, mark_seen_in
from spanfit.temporary import Data, stream

_SMALL_BYTES = 16_384  # below this, a frame costs more than it saves
_TAIL_BYTES = 4 * limits.MEGABYTE
_BATCH_CHARACTERS = 8 * limits.MEGABYTE
_SEARCHED_LINES = 200_000  # after a bad one, for more to name
_SKIPPED_EMPTY = "Skipped rows in which every cell is empty."
_KEPT_EMPTY = "Rows in which every cell is empty were kept, as rows of missing values."
_REPAIRED = 'Quotes that are stray, or escaped as \\", were taken for part of their cells.'
_EXCEL_HINT = re.compile(rb'"?sep=([,;\t|])"?\r?\n')


def read_delimited(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    hint = _EXCEL_HINT.match(data[:_SMALL_BYTES])
    stated = options.separator or ("\t" if options.format == "tsv" else hint and hint[1].decode())
    separator = stated or find_separator(data, options.skip or 0, expected)
    dialect = Dialect(separator)
    head = head_of(
        records(data, dialect, hint.end(), 2) if hint else records(data, dialect), options
    )
    is_one_line = b"\n" not in data and b"\r" not in data and options.header is not False
    if is_one_line and len(head[0][1]) != len(options.columns or expected):
        fix = "For one row with no header, pass ?header=false."
        raise UnparsableError("single_line", f"The body is a single line. {USE_BINARY} {fix}")
    if lacks_row_names([fields for _, fields in head], separator, data[: limits.MEGABYTE]):
        head[0][1].insert(0, "")
    layout = find_layout(head, options, expected)
    if hint and not layout.after_line:
        layout = replace(layout, after_line=1)
    body = [fields for line, fields in head if line > layout.after_line]
    if len(layout.names) == 1:
        dialect = Dialect(separator, blank_is_row=True)
        data = data.rstrip() if body else data
    hints = DecimalHints(options.decimal, mark_seen_in(body), separator)
    check_markers(options.missing, hints)
    return delimited_grid(data, dialect, layout, options, hints)


def delimited_grid(
    data: Data, dialect: Dialect, layout: HeaderLayout, options: ReadOptions, hints: DecimalHints
) -> Grid:
    body = _Body(data, replace(dialect, width=len(layout.names)), layout, options)
    names = unique_names(layout.names, layout.warnings)
    grid = Grid(names, body.parts, body.place, hints, layout.warnings, unnamed=layout.unnamed)
    grid.height = 1 + (occurrences(b"\n", data) or occurrences(b"\r", data))
    check_size(grid.height - HEAD_ROWS, 0)
    return grid


@dataclass(frozen=True, slots=True)
class _Body:
    data: Data
    dialect: Dialect
    layout: HeaderLayout
    options: ReadOptions

    def parts(self) -> Iterator[Part]:
        if len(self.data) > _SMALL_BYTES:
            return without_totals(self._frames(), self.layout)
        rows = list(self._records())
        # If all are empty, they are rows of missing values.
        kept = self._kept(rows, keep_empty=not any(map(is_filled, rows)))
        return without_totals([[fields for _, fields in kept]], self.layout)

    def place(self, row: int) -> str:
        first = self.layout.after_line + 1
        line, _ = next(islice(self._kept(self._records()), row, None), (first, []))
        return f"Line {line}"

    def _records(self) -> Iterator[Record]:
        rows = records(self.data, self.dialect)
        return (record for record in rows if record[0] > self.layout.after_line)

    def _kept(self, rows: Iterable[Record], keep_empty: bool = False) -> Iterator[Record]:
        """The rows of data, at the header's width."""
        layout, width = self.layout, self.dialect.width
        bad: list[Record] = []
        count, is_skipped = 0, self.options.bad_lines == "skip"
        for record in without_footer(rows, layout):
            line, fields = record
            is_ragged = len(fields) != width and not layout.fits(fields) and is_filled(record)
            if is_ragged or type(fields) is Unclosed:
                count += 1
                bad += [record][: limits.NAMED_FAULTS - len(bad)]
            elif bad and not is_skipped:
                if count >= limits.NAMED_FAULTS or line > bad[0][0] + _SEARCHED_LINES:
                    break
            elif layout.repeats_header(fields):
                layout.warn(SKIPPED_HEADER)
            elif width == 1 or keep_empty or is_filled(record) or self._keeps_empty():
                if type(fields) is Repaired:
                    layout.warn(_REPAIRED)
                yield record if len(fields) == width else (line, (fields + [""] * width)[:width])
        if bad and not is_skipped:
            raise self._refusal(bad)
        if bad:
            lines = ", ".join(str(line) for line, _ in bad) + " and more" * (count > len(bad))
            layout.warn(f"Skipped {count:,} bad line(s): {lines}.")

    def _keeps_empty(self) -> bool:
        self.layout.warn(_KEPT_EMPTY if self.options.keep_empty_rows else _SKIPPED_EMPTY)
        return self.options.keep_empty_rows

    def _refusal(self, bad: list[Record]) -> SpanfitError:
        (line, fields), *others = bad
        more = f" Also at fault: line {', '.join(str(n) for n, _ in others)}." if others else ""
        more += " To leave such lines out, pass ?bad_lines=skip."
        if type(fields) is Unclosed:
            return unclosed_quote(line, more)
        return InvalidError(
            "ragged_row",
            f"Line {line} has {len(fields)} field(s) for {self.dialect.width} columns: "
            f"{excerpt(list(fields))}. Correct that line, and quote any cell that holds "
            f"{self.dialect.separator!r}. If that is not the separator, pass ?separator=.{more}",
        )

    def _frames(self) -> Iterator[pl.DataFrame]:
        """Regular blocks by Polars. The last lines, which may be a footer, are read one by one."""
        data, width = self.data, self.dialect.width
        first_line, _ = next(self._records(), (0, []))
        if not first_line:
            return
        start = offset = _start_of_line(data, first_line)
        stop = self._start_of_tail()
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        last: list[pl.DataFrame] = []  # the block above the last lines, which shows what totals are
        while offset < stop:
            end = block_end(data, offset, stop, self.dialect)
            if (frame := self._regular(data[offset:end])) is None:
                break
            if (offset := end) < stop:
                yield frame
            else:
                last = [frame]
        line = first_line + occurrences(b"\n", data, start, offset)
        rows = (fields for _, fields in self._kept(records(data, self.dialect, offset, line)))
        while batch := _next_batch(rows, rows_per_part(width) // 2):
            yield pl.concat([*last, pl.DataFrame(batch, schema, orient="row")], rechunk=True)
            last = []
        yield from last

    def _regular(self, block: bytes) -> pl.DataFrame | None:
        if (frame := regular_block(block, self.dialect)) is None:
            return None
        if not (is_filled := filled_rows(frame)).all():
            if self.options.keep_empty_rows or self.dialect.blank_is_row:
                return None  # Polars does not tell them from blank lines
            self.layout.warn(_SKIPPED_EMPTY)
            frame = frame.filter(is_filled)
        is_data = self.layout.data_rows(frame)
        return frame if is_data is None else frame.filter(is_data)

    def _start_of_tail(self) -> int:
        """The end of the data, if a glance shows that it has no footer."""
        last = self.data[-_SMALL_BYTES:].rstrip(b"\r\n").rsplit(b"\n", PLAIN_ROWS)[1:]
        if ends_plainly(list(records(b"\n".join(last), self.dialect)), self.layout):
            return len(self.data)
        tail = self.data[-_TAIL_BYTES:]
        filled = tail.rstrip(f"{self.dialect.separator} \r\n".encode())
        above = filled.rsplit(b"\n", TAIL_ROWS + (self.options.skip_footer or 0))[0]
        return len(self.data) - len(tail) + len(above)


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
