"""Unpacks a body, recognises its format and hands it to the reader for that format."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spanfit import limits
from spanfit.errors import UnparsableError
from spanfit.tables.formats.arff import read_arff
from spanfit.tables.formats.delimited import read_delimited
from spanfit.tables.formats.documents import read_json, read_json_lines
from spanfit.tables.formats.grid import Grid, check_unpacked, damaged
from spanfit.tables.formats.parquet import read_parquet
from spanfit.tables.formats.workbooks import read_workbook
from spanfit.tables.options import ReadOptions

# A reader takes the bytes, the options, and the names that a headerless table would have.
Reader = Callable[[bytes, ReadOptions, Sequence[str]], Grid]


class Format(NamedTuple):
    read: Reader
    signature: bytes | None = None  # a pattern for its first bytes
    is_binary: bool = False


_JSON_LINES = rb"\s*(?:\{.*\}[ \t]*[\r\n]\s*\{|\[[^\[\n]*\][ \r]*\n\s*\[)"
_JSON = rb"""\s*(?:(?://|#|```).*\s+)?(?:\{\s*(?:["'}]|\w+\s*:|$)|\[\s*(?:[-\[\]{"\d]|$))"""

# The first signature that matches wins. Text that matches none is CSV.
FORMATS = {
    "csv": Format(read_delimited),
    "tsv": Format(read_delimited),
    "jsonl": Format(read_json_lines, _JSON_LINES),
    "json": Format(read_json, _JSON),
    "parquet": Format(read_parquet, rb"PAR1[\x00-\x08\x15]", is_binary=True),
    "xlsx": Format(read_workbook, rb"PK\x03\x04", is_binary=True),
    "arff": Format(read_arff, rb"(?i)(?:\s|%.*)*+@relation"),
}


def read_grid(body: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    data = unpack(body)
    if reader := _recognise(data, options, binary=True):
        return reader(data, options, expected)
    data, warnings = as_utf8(data, options.charset)
    grid = (_recognise(data, options, binary=False) or read_delimited)(data, options, expected)
    grid.warnings += warnings
    return grid


def _recognise(data: bytes, options: ReadOptions, binary: bool) -> Reader | None:
    for name, (read, signature, is_binary) in FORMATS.items():
        if is_binary != binary or options.format not in (name, None):
            continue
        if options.format or (signature and re.compile(signature).match(data, 0, limits.MEGABYTE)):
            return read
    return None


def unpack(body: bytes) -> bytes:
    """Undoes gzip. It measures first and keeps nothing meanwhile, so a bomb costs no memory."""
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        size = 0
        with gzip.open(io.BytesIO(body)) as unpacked:
            while piece := unpacked.read(limits.MEGABYTE):
                size += len(piece)
                check_unpacked(size)
            unpacked.seek(0)
            return unpacked.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise damaged("gzip", error) from None


def as_utf8(data: bytes, charset: str | None) -> tuple[bytes, list[str]]:
    """The text, and a warning if its encoding was a guess."""
    from bs4.dammit import UnicodeDammit  # slow to import

    # It tries these in order. A statistical detector second-guesses even sound UTF-8.
    decoded = UnicodeDammit(data, [charset] if charset else [], user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    is_stated = encoding in (charset and charset.lower(), decoded.detector.sniffed_encoding)
    is_whole = not (text and decoded.contains_replacement_characters)
    is_binary = text.count("\0", 0, 1000) * 10 > len(text[:1000])
    if is_binary or not is_whole or not (is_stated or encoding in ("utf-8", "cp1252")):
        raise UnparsableError(
            "unknown_format",
            "The body is not UTF-8, UTF-16 or Windows-1252 text. Send one of "
            f"{', '.join(FORMATS)}, plain or gzipped. For another encoding, pass ?charset=.",
        )
    if encoding == "utf-8":
        return decoded.detector.markup, []  # the same bytes, less a byte-order mark
    guess = "Read as Windows-1252. For another encoding, pass ?charset=."
    return text.encode(errors="replace"), [] if is_stated else [guess]
