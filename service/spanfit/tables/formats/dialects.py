"""Finds the dialect of delimited text, and splits the text into fields.

The csv module reads small and irregular files, since it forgives stray quotes and knows its line.
Polars reads the regular blocks of large files, ten times as fast.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import polars as pl

from spanfit import limits
from spanfit.errors import SpanfitError, TooLargeError, UnparsableError
from spanfit.tables.formats.grid import USE_BINARY, check_size, rows_per_part
from spanfit.tables.formats.header_layout import HEAD_ROWS, is_value
from spanfit.tables.parsing.dates import formats_of
from spanfit.temporary import Data, stream

Record = tuple[int, list[str]]  # the line on which a row starts, and its fields

BLOCK_BYTES = limits.MEGABYTE
_LINE_BYTES = 16 * limits.CELL_BYTES

csv.field_size_limit(limits.CELL_BYTES)
_SNIFF_BYTES = 500_000
_SNIFF_CELLS = 500
_UNSPLIT = re.compile(r"[,;\t|]|\S  +\S")


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None
    blank_is_row: bool = False  # as it is in a table of one column

    def fields(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )


def records(data: Data, dialect: Dialect, offset: int = 0, line: int = 1) -> Iterator[Record]:
    """The rows from the byte at `offset`, which is on `line`."""
    consumed: list[str] = []
    try:
        for fields in dialect.fields(_lines(data, offset, dialect, consumed)):
            if len(consumed) > 1:
                list(dialect.fields(consumed, strict=True))  # or a stray quote swallows rows
            if len(fields) > limits.COLUMNS and b"\n" in data:  # one line gets the hint on curl
                check_size(0, len(fields))
            if len(fields) > 1 or (fields and consumed[0].strip()):
                yield line, fields
            elif dialect.blank_is_row and consumed[0]:
                yield line, [""]
            line += len(consumed)
            consumed.clear()
    except csv.Error as error:
        raise UnparsableError(
            "unclosed_quote",
            f"Line {line} opens a quote that is not closed properly, or has a cell of more than "
            f"{limits.CELL_BYTES:,} characters. Close the quote, and double any quote inside it.",
        ) from error


def is_filled(record: Record) -> bool:
    return any(map(str.strip, record[1]))


def _lines(data: Data, offset: int, dialect: Dialect, consumed: list[str]) -> Iterator[str]:
    source = stream(data)
    source.seek(offset)
    text = io.TextIOWrapper(source, "utf-8", newline="")
    while line := text.readline(_LINE_BYTES):
        if len(line) == _LINE_BYTES:
            problem = f"A line has more than {_LINE_BYTES:,} characters."
            raise TooLargeError("line_too_long", f"{problem} {USE_BINARY}")
        if dialect.separator == " ":
            line = line.strip().replace("\t", " ") + "\n"
        if dialect.comment and line.startswith(dialect.comment):
            line = "\n"
        consumed.append(line)
        yield line
    consumed.append("")  # so that a quote which is still open at the end spans lines too
    yield ""


def block_end(data: Data, start: int, width: int, separator: str) -> int:
    """The first line end a block's length after `start` that is, by count, outside quotes."""
    # A wide table's blocks are longer, unless its cells are so short that they are too many.
    cells = rows_per_part(width) * width
    cell_bytes = BLOCK_BYTES // (1 + data[start : start + BLOCK_BYTES].count(separator.encode()))
    length = min(BLOCK_BYTES * (1 + min(width // 50, 16)), max(BLOCK_BYTES, cells * cell_bytes))
    end = data.find(b"\n", start + length) + 1 or len(data)
    quotes = data.count(b'"', start, end)
    while quotes % 2 and end < min(len(data), start + 2 * length):
        previous, end = end, data.find(b"\n", end) + 1 or len(data)
        quotes += data.count(b'"', previous, end)
    return end


def regular_block(block: bytes, dialect: Dialect, width: int) -> pl.DataFrame | None:
    """The block's strings, or None unless Polars is sure to read it as the csv module would."""
    separator = dialect.separator
    if dialect != Dialect(separator) or separator == " ":
        return None
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return None
    if b'"' in block and (
        f'{separator} "'.encode() in block or b'  "' in block or b'\n "' in block
    ):
        return None
    if block.count(b"\n") * width > 2 * len(block):  # each blank line would become a full row
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    try:
        frame = pl.read_csv(block, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if frame.to_series(-1).has_nulls():  # Polars pads short rows, so count the separators
        bare = b"x".join(block.split(b'"')[::2])
        rows = frame.height - len(re.findall(rb"\n\r?(?=\n)", b"\n" + bare))
        if bare.count(separator.encode()) != rows * (width - 1):
            return None
    return frame


def find_separator(data: Data, expected: Sequence[str]) -> str:
    """Not csv.Sniffer, which is misled by titles and decimal commas."""
    head = data[:_SNIFF_BYTES].decode(errors="ignore").encode()  # the cut may split a character
    present = [separator for separator in "\t;|, " if separator.encode() in head]
    header = head.partition(b"\n")[0].decode().replace('"', "").strip()
    if present == [","] and "," in header:
        return ","
    for separator in present:
        named = set(expected).intersection(map(str.strip, header.split(separator)))
        if len(named) > max(1, len(expected) // 2):
            return separator
    fits = {separator: _fit(_sample(head, separator), separator) for separator in present}
    if any(fits.values()):
        return max(fits, key=lambda separator: fits[separator])
    # One column. A comma in it is a decimal mark if that reads well, and otherwise a fault.
    return ";" if all(is_value(row[0]) for row in _sample(head, ";")[1:]) else ","


def _sample(data: bytes, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(SpanfitError):  # the wrong separator may make no sense of the text
        for _, fields in islice(filter(is_filled, records(data, Dialect(separator))), HEAD_ROWS):
            rows.append(fields)
    return rows


def _fit(rows: list[list[str]], separator: str) -> float:
    """How evenly the separator splits the rows, and how cleanly. 0 if it is no separator."""
    if not rows:
        return 0
    count, width = max((count, width) for width, count in Counter(map(len, rows)).items())
    if width == 1:  # unless the header is split, and the rows are at fault
        return 0.01 if separator != " " and len(rows[0]) > 1 else 0
    if _splits_one_value(rows, separator):
        return 0
    cells = list(islice((cell for row in reversed(rows) for cell in row), _SNIFF_CELLS))
    others = [cell for cell in cells if not is_value(cell)]
    if separator == " " and len(others) * 2 >= len(cells):
        is_like_phrases = count < len(rows) or (width == 2 and others == cells)
        if is_like_phrases:
            return 0
    unsplit = sum(1 for cell in others if _UNSPLIT.search(cell))
    return (count / len(rows) + 1 - unsplit / len(cells)) * (0.8 if separator == " " else 1)


def _splits_one_value(rows: list[list[str]], separator: str) -> bool:
    """Whether the separator is part of every cell in a single column: 1,5 or 5 Mar 2024."""
    lines = [separator.join(row) for row in rows[1:]]
    if len(rows[0]) == 1 and max(map(len, rows)) == 2:
        return all(map(is_value, lines))
    return bool(lines) and all(map(formats_of, lines))
