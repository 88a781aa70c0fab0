"""Delimited text to fields.

The csv module reads small and irregular files, since it forgives stray quotes and knows its line.
Polars reads the regular blocks of large files, ten times as fast.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from spanfit import limits
from spanfit.errors import TooLargeError, UnparsableError
from spanfit.tables.sizes import check_size

Record = tuple[int, list[str]]  # the line on which a row starts, and its fields

BLOCK_BYTES = limits.MEGABYTE
_LINE_BYTES = 16 * limits.CELL_BYTES

csv.field_size_limit(limits.CELL_BYTES)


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


def records(data: bytes, dialect: Dialect, offset: int = 0, line: int = 1) -> Iterator[Record]:
    """The rows from the byte at `offset`, which is on `line`."""
    consumed: list[str] = []
    try:
        for fields in dialect.fields(_lines(data, offset, dialect, consumed)):
            if len(consumed) > 1:
                list(dialect.fields(consumed, strict=True))  # or a stray quote swallows rows
            if len(fields) > limits.COLUMNS and b"\n" in data:  # else curl may have joined them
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


def _lines(data: bytes, offset: int, dialect: Dialect, consumed: list[str]) -> Iterator[str]:
    source = io.BytesIO(data)
    source.seek(offset)
    text = io.TextIOWrapper(source, "utf-8", newline="")
    while line := text.readline(_LINE_BYTES):
        if len(line) == _LINE_BYTES:
            raise TooLargeError(
                "line_too_long",
                f"A line has more than {_LINE_BYTES:,} characters. With curl, send a file with -T "
                "or --data-binary: -d drops its line ends.",
            )
        if dialect.separator == " ":
            line = line.strip().replace("\t", " ") + "\n"
        if dialect.comment and line.startswith(dialect.comment):
            line = "\n"
        consumed.append(line)
        yield line
    consumed.append("")  # so that a quote which is still open at the end spans lines too
    yield ""


def block_end(data: bytes, start: int, width: int) -> int:
    """The first line end a block's length after `start` that is, by count, outside quotes."""
    length = BLOCK_BYTES * (1 + min(width // 50, 16))  # each block costs some time per column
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
