"""JSON text to Python values: whole, or a large list a block of items at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import fastsimdjson
import numpy as np

from spanfit import limits
from spanfit.errors import TooLargeError, UnparsableError
from spanfit.memory import budget
from spanfit.tables.formats.grid import USE_BINARY
from spanfit.temporary import Data, pieces

BLOCK_BYTES = 2**18  # the parser holds the GIL, for about 2 ms
_QUOTING = "Names and text need double quotes, so in a shell put the body in single ones."
# Half of a surrogate pair: as an escape, in UTF-8, or anywhere in UTF-16.
_SURROGATES = {
    b"\\": re.compile(rb"\\u[dD][89a-fA-F]"),
    b"\xed": re.compile(rb"\xed[\xa0-\xbf]"),
    b"\0": re.compile(rb"\0"),
}
_TIMES_TEXT, _BYTES_PER_VALUE = 4, 100  # of memory, for text that is parsed at once
_TIMES_SMALL_TEXT = 10
_PARSING = "Parsing this JSON at once"
_LIST_OF_ROWS = re.compile(rb"\[(?=\s*[\[{])")
_IS_MARK = np.isin(np.arange(256), list(b'"[]{},'))
_DEEPENS = np.isin(np.arange(256), list(b"[{")).astype(np.int8) - np.isin(
    np.arange(256), list(b"]}")
)


def load_json(data: Data) -> Any:
    """Whole numbers keep every digit, and the NaN that Python's json module writes is read."""
    return _load(_text(data))


def line_blocks(data: Data) -> Iterator[dict[int, Any]]:
    """The values of JSON Lines, by the number of their line."""
    start, before = 0, 0
    while start < len(data):
        stop = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        lines = _text(data, start, stop).splitlines()
        yield {at: _load(line, at) for at, line in enumerate(lines, before + 1) if line.strip()}
        start, before = stop, before + len(lines)


@dataclass(frozen=True, slots=True)
class LongList:
    """The first list of lists or objects in a document, which is likely to be its rows."""

    data: Data
    cuts: list[int]  # where it opens, where commas part its blocks, and where it closes

    @classmethod
    def find(cls, data: Data) -> Self | None:
        if opening := _LIST_OF_ROWS.search(data[: limits.MEGABYTE]):
            cuts = [opening.start(), *_cuts(data, opening.end())]
            if data[cuts[-1] : cuts[-1] + 1] == b"]":
                return cls(data, cuts)
        return None

    def shortened_document(self) -> Any:
        """With only the first block in the list."""
        head, tail = _text(self.data, 0, self.cuts[1]), _text(self.data, self.cuts[-1])
        return _load(head + tail)

    def blocks(self) -> Iterator[list[Any]]:
        for start, stop in pairwise(self.cuts):
            text = b"[%b]" % _text(self.data, start + 1, stop)
            try:
                items = _load(text)
            except UnparsableError:
                items = _load(text, *_line_and_column(self.data, start))  # to say where
            yield items


def _cuts(data: Data, start: int) -> Iterator[int]:
    """In the list whose items begin at `start`: one comma between items a block, then its end."""
    depth = quotes = 0
    while block := data[start : start + BLOCK_BYTES]:
        if b"\\" in block:
            block = block.replace(b"\\\\", b"__").replace(b'\\"', b"__")
            block = block.removesuffix(b"\\") or block  # what it escapes is in the next block
        codes = np.frombuffer(block, np.uint8)
        if len(places := np.flatnonzero(_IS_MARK[codes])):
            marks = codes[places]
            seen = quotes + np.cumsum(marks == ord('"'))
            is_bare = seen % 2 == 0
            depths = depth + np.cumsum(_DEEPENS[marks] * is_bare)
            if len(ends := places[depths < 0]):
                yield start + int(ends[0])
                return
            if len(commas := places[(marks == ord(",")) & is_bare & (depths == 0)]):
                yield start + int(commas[-1])
            depth, quotes = int(depths[-1]), int(seen[-1])
        start += len(block)
    yield start


def _line_and_column(data: Data, offset: int) -> tuple[int, int]:
    line, column = 1, 0
    for piece in pieces(data, 0, offset):
        before, line_end, after = piece.rpartition(b"\n")
        line += before.count(b"\n") + len(line_end)
        column = (0 if line_end else column) + len(after.decode(errors="ignore"))
    return line, column


def _text(data: Data, start: int = 0, stop: int | None = None) -> bytes:
    """Those bytes, once there is memory to parse them."""
    size, values = (len(data) if stop is None else stop) - start, 0
    if size <= 2 * BLOCK_BYTES:  # not worth counting
        budget.need(_TIMES_SMALL_TEXT * size, _PARSING)
        return data[start:stop]
    for piece in pieces(data, start, stop):
        values += len(piece) - len(piece.translate(None, b",[{\n\r"))
        budget.need(_TIMES_TEXT * size + _BYTES_PER_VALUE * values, _PARSING)
        if values > limits.JSON_VALUES:
            problem = f"The JSON has more than {limits.JSON_VALUES:,} values."
            raise TooLargeError("too_many_values", f"{problem} Send CSV or Parquet instead.")
    return data[start:stop]


def _load(data: bytes, line: int = 1, column: int = 0) -> Any:
    try:
        document = fastsimdjson.loads(data)
        if any(byte in data and half.search(data) for byte, half in _SURROGATES.items()):
            fastsimdjson.dumps(document, ensure_ascii=False).encode()  # fails on a lone one
    except fastsimdjson.JSONDecodeError as error:
        character = error.colno + (column if error.lineno == 1 else 0)
        where = f"Line {line + error.lineno - 1}, character {character}"
        hint = USE_BINARY if error.doc[error.pos - 1 : error.pos + 1] == "}{" else _QUOTING
        raise UnparsableError("invalid_json", f"{where} is not JSON: {error.msg}. {hint}") from None
    except (RecursionError, UnicodeError):
        raise UnparsableError(
            "invalid_json", "The JSON is nested too deeply, or is not Unicode. Send flat UTF-8."
        ) from None
    except ValueError:  # Python's own limit on the digits of an int
        raise UnparsableError(
            "invalid_json", "A number in the JSON has thousands of digits. Put it in quotes."
        ) from None
    finally:
        if len(data) > limits.MEGABYTE:
            fastsimdjson.release()  # or each thread would keep buffers for its largest body
    return document
