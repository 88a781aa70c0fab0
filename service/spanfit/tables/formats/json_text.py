"""JSON text to Python values: whole, or a large list a block of items at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import fastsimdjson
import numpy as np
from numpy.typing import NDArray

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
# Of memory, for text that is parsed at once. One emoji makes every character of a string 4 bytes.
_TIMES_TEXT, _BYTES_PER_VALUE, _BYTES_PER_OBJECT = 7, 100, 100
_TIMES_SMALL_TEXT = 36
_PARSING = "Parsing this JSON at once"
_LIST_OF_ROWS = re.compile(rb"\[(?=\s*[\[{])")
_COMMA = re.compile(rb"\s*,")
_AS_BRACE = 0x20  # the bit in which { and } differ from [ and ]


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


def fewest_lines(data: Data) -> int:
    """JSON Lines have at least as many values as lines that end in a bracket."""
    count = 0
    for piece in pieces(data):
        codes = np.frombuffer(piece, np.uint8)
        is_end = (codes[1:] == ord("\n")) | (codes[1:] == ord("\r"))
        count += int(np.count_nonzero(is_end & (codes[:-1] | _AS_BRACE == ord("}"))))
    return count


@dataclass(frozen=True, slots=True)
class LongList:
    """The first list of lists or objects in a document, which is likely to be its rows."""

    data: Data
    cuts: list[int]  # where it opens, where commas part its blocks, and where it closes
    length: int  # its lists and objects

    @classmethod
    def find(cls, data: Data) -> Self | None:
        if not (opening := _LIST_OF_ROWS.search(data[: limits.MEGABYTE])):
            return None
        cuts, length = [opening.start()], 0
        for places, depths in _closings(data, opening.end()):
            ends = places[depths == 0]
            if len(beyond := places[depths < 0]):
                stop = int(beyond[0])
                length += int(ends.searchsorted(stop))
                return cls(data, [*cuts, stop], length) if data[stop : stop + 1] == b"]" else None
            length += len(ends)
            if len(ends) and (comma := _COMMA.match(data[ends[-1] + 1 : ends[-1] + 100])):
                cuts.append(int(ends[-1]) + comma.end())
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


def _closings(data: Data, start: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """For each block from `start` on: where its brackets close, and the depth after each."""
    depth, is_quoted = 0, False
    while block := data[start : start + BLOCK_BYTES]:
        if b"\\" in block:
            block = block.replace(b"\\\\", b"__").replace(b'\\"', b"__")
            block = block.removesuffix(b"\\") or block  # what it escapes is in the next block
        codes = np.frombuffer(block, np.uint8)
        braces, is_quote = codes | _AS_BRACE, codes == ord('"')
        places = np.flatnonzero((braces == ord("{")) | (braces == ord("}")))
        before = np.flatnonzero(is_quote).searchsorted(places)
        places = places[before % 2 == is_quoted]
        closes = braces[places] == ord("}")
        depths = depth + np.cumsum(1 - 2 * closes)
        yield start + places[closes], depths[closes]
        depth = int(depths[-1]) if len(depths) else depth
        is_quoted ^= bool(np.count_nonzero(is_quote) % 2)
        start += len(block)


def _line_and_column(data: Data, offset: int) -> tuple[int, int]:
    line, column = 1, 0
    for piece in pieces(data, 0, offset):
        before, line_end, after = piece.rpartition(b"\n")
        line += before.count(b"\n") + len(line_end)
        column = (0 if line_end else column) + len(after.decode(errors="ignore"))
    return line, column


def _text(data: Data, start: int = 0, stop: int | None = None) -> bytes:
    """Those bytes, once there is memory to parse them."""
    size = (len(data) if stop is None else stop) - start
    if size <= 2 * BLOCK_BYTES:  # not worth counting
        budget.need(_TIMES_SMALL_TEXT * size, _PARSING)
        return data[start:stop]
    needed, values = _TIMES_TEXT * size, 0
    for piece in pieces(data, start, stop):
        if needed > budget.most():
            break
        more = len(piece) - len(piece.translate(None, b",[{\n\r"))
        needed += _BYTES_PER_VALUE * more + _BYTES_PER_OBJECT * piece.count(b"{")
        if (values := values + more) > limits.JSON_VALUES:
            problem = f"The JSON has more than {limits.JSON_VALUES:,} values."
            raise TooLargeError("too_many_values", f"{problem} Send CSV or Parquet instead.")
    budget.need(needed, _PARSING)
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
