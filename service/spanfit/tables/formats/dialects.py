"""Splits delimited text into fields.

The csv module reads small and irregular files, since it knows its line and can try one again.
Polars reads the regular blocks of large files, ten times as fast.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from spanfit import limits
from spanfit.errors import TooLargeError, UnparsableError
from spanfit.tables.formats.grid import USE_BINARY, check_size, rows_per_part
from spanfit.tables.formats.header_layout import Record, is_value
from spanfit.temporary import Data, pieces, stream

BLOCK_BYTES = limits.MEGABYTE
_LINE_BYTES = 16 * limits.CELL_BYTES

csv.field_size_limit(limits.CELL_BYTES)
_REPEATS, _SPARE_LINES = 10, 100_000  # how often a line may be read again, on average
_SELDOM_QUOTED = "\t|"  # most programs that write these treat a quote as any other character
_ESCAPED = re.compile(r'\\(["\\])')


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None
    blank_is_row: bool = False  # as it is in a table of one column
    width: int = 0  # of the table, once that is known

    def fields(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=True,
        )

    def are_rows(self, lines: Sequence[str]) -> bool:
        """Whether the lines of one record are whole rows, which two stray quotes have joined."""
        if self.width < 2 or any(line.count(self.separator) != self.width - 1 for line in lines):
            return False
        if self.separator in _SELDOM_QUOTED or min(self.width, len(lines)) > 2:
            return True
        rows = (line.replace(self.quote, "").split(self.separator) for line in lines)
        patterns = {tuple(map(is_value, row)) for row in rows}
        return len(patterns) == 1 and any(patterns.pop())


class Repaired(list[str]):
    """The fields of a row whose quotes break CSV's rules."""


class Unclosed(list[str]):
    """The fields of a line that opens a quote to no end."""


class _Lines(Iterator[str]):
    """Remembers the lines of the present record, so that they can be read again."""

    def __init__(self, data: Data, offset: int, dialect: Dialect) -> None:
        source = stream(data)
        source.seek(offset)
        self._text = io.TextIOWrapper(source, "utf-8", newline="")
        self._dialect = dialect
        self._again: list[str] = []
        self.taken: list[str] = []
        self.repeats = 0

    def __next__(self) -> str:
        line = self._again.pop() if self._again else self._text.readline(_LINE_BYTES)
        if not line:
            raise StopIteration
        if len(line) == _LINE_BYTES:
            problem = f"A line has more than {_LINE_BYTES:,} characters."
            raise TooLargeError("line_too_long", f"{problem} {USE_BINARY}")
        if self._dialect.separator == " ":
            line = line.strip().replace("\t", " ") + "\n"
        if self._dialect.comment and line.startswith(self._dialect.comment):
            line = "\n"
        self.taken.append(line)
        return line

    def rewind(self, keep: int) -> None:
        self.repeats += len(self.taken) - keep
        self._again += reversed(self.taken[keep:])
        del self.taken[keep:]


def records(data: Data, dialect: Dialect, offset: int = 0, line: int = 1) -> Iterator[Record]:
    """The rows from the byte at `offset`, which is on `line`."""
    lines = _Lines(data, offset, dialect)
    reader, taken = dialect.fields(lines), lines.taken
    while True:
        try:
            fields = next(reader)
        except StopIteration:
            return
        except csv.Error:
            fields = _repaired(lines, dialect)
            if lines.repeats > _REPEATS * (line + _SPARE_LINES):  # or time is quadratic
                raise unclosed_quote(line) from None
        else:
            if len(taken) > 1 and dialect.are_rows(taken):
                lines.rewind(1)
                fields = Repaired(taken[0].rstrip("\r\n").split(dialect.separator))
            elif len(fields) != dialect.width and '\\"' in taken[0]:
                is_sound = not dialect.width and '"' not in "".join(fields)
                fields = fields if is_sound else _repaired(lines, dialect)
        if len(fields) > limits.COLUMNS and b"\n" in data:  # one line gets the hint on curl
            check_size(0, len(fields))
        if len(fields) > 1 or (fields and taken[0].strip()):
            yield line, fields
        elif dialect.blank_is_row:
            yield line, [""]
        line += len(taken)
        taken.clear()


def _repaired(lines: _Lines, dialect: Dialect) -> list[str]:
    """Reads a faulty record with backslashes as escapes, or else with stray quotes as text."""
    if any('\\"' in line for line in lines.taken):
        lines.rewind(0)
        doubled = (_ESCAPED.sub(lambda m: '""' if m[1] == '"' else m[1], line) for line in lines)
        with suppress(csv.Error):
            fields = next(dialect.fields(doubled))
            if dialect.width in (0, len(fields)):
                return Repaired(fields)
    lines.rewind(1)
    line, quote, separator = lines.taken[0].rstrip("\r\n"), dialect.quote, dialect.separator
    end = re.escape(separator)
    # A quoted cell ends only at a quote before a separator.
    cell = rf" *(?:{quote}((?:[^{quote}]+|{quote * 2}|{quote}(?! *{end}))*+){quote} *|(.*?)){end}"
    cells = re.findall(cell, line + separator)
    fields = [bare or inner.replace(quote * 2, quote) for inner, bare in cells]
    if len(fields) != dialect.width == line.count(separator) + 1:
        fields = [re.sub(rf"^{quote}(.*){quote}$", r"\1", bare) for bare in line.split(separator)]
    is_open = any(bare.startswith(quote) and bare.count(quote) == 1 for _, bare in cells)
    if (is_open and separator not in _SELDOM_QUOTED) or max(map(len, fields)) > limits.CELL_BYTES:
        return Unclosed(fields)
    return Repaired(fields) if quote in "".join(fields) else fields


def unclosed_quote(line: int, more: str = "") -> UnparsableError:
    return UnparsableError(
        "unclosed_quote",
        f"Line {line} opens a quote that is not closed properly, or has a cell of more than "
        f"{limits.CELL_BYTES:,} characters. Close the quote, and double any quote inside it.{more}",
    )


def occurrences(byte: bytes, data: Data, start: int = 0, stop: int | None = None) -> int:
    """Ten times as fast as `bytes.count`."""
    blocks = (np.frombuffer(piece, np.uint8) for piece in pieces(data, start, stop))
    return sum(int(np.count_nonzero(block == byte[0])) for block in blocks)


def block_end(data: Data, start: int, stop: int, dialect: Dialect) -> int:
    """The first line end a block's length on, or at `stop`, that is by count outside quotes."""
    # Long enough for a part's cells, unless those are long. A wide table's parts have more.
    width, separator = dialect.width, dialect.separator.encode()
    cells = rows_per_part(width) * width
    cell_bytes = BLOCK_BYTES // (1 + occurrences(separator, data, start, start + BLOCK_BYTES))
    length = min(BLOCK_BYTES * min(4 + width // 50, 16), max(BLOCK_BYTES, cells * cell_bytes))
    end = data.find(b"\n", min(start + length, stop)) + 1 or len(data)
    quotes = occurrences(b'"', data, start, end)
    while quotes % 2 and end < min(len(data), start + 2 * length):
        previous, end = end, data.find(b"\n", end) + 1 or len(data)
        quotes += occurrences(b'"', data, previous, end)
    return end


def regular_block(block: bytes, dialect: Dialect) -> pl.DataFrame | None:
    """The block's strings, or None unless Polars is sure to read it as the csv module would."""
    separator, width = dialect.separator, dialect.width
    if dialect != Dialect(separator, blank_is_row=width == 1, width=width) or separator == " ":
        return None
    if dialect.blank_is_row and block.startswith((b"\n", b"\r")):  # which Polars would skip
        return None
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return None
    if b'"' in block and not _are_quotes_sound(block, separator):
        return None
    lines = occurrences(b"\n", block)
    if lines * width > 2 * len(block):  # each blank line would become a full row
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    try:
        frame = pl.read_csv(block, has_header=False, separator=separator, schema=schema).rechunk()
    except pl.exceptions.PolarsError:
        return None
    if frame.to_series(-1).has_nulls():  # Polars pads short rows, so count the separators
        bare = b"x".join(block.split(b'"')[::2])
        rows = frame.height - len(re.findall(rb"\n\r?(?=\n)", b"\n" + bare))
        if bare.count(separator.encode()) != rows * (width - 1):
            return None
    if b'"' in block and lines > frame.height:
        texts = frame.select(pl.concat_str(pl.all().fill_null(""), separator=separator)).to_series()
        broken = texts.filter(texts.str.contains("\n", literal=True)).str.split("\n")
        if any(map(dialect.are_rows, broken.to_list())):
            return None
    return frame


def _are_quotes_sound(block: bytes, separator: str) -> bool:
    """Whether quotes open only at the start of a cell, and close only at its end."""
    text = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    beside = np.concatenate([text[quotes[::2] - 1], text[quotes[1::2] + 1]])
    return not len(quotes) % 2 and not beside.tobytes().strip(f'{separator}"\r\n'.encode())
