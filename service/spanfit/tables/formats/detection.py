"""Unpacks a body, recognises its format and hands it to the reader for that format."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Sequence

from spanfit import limits
from spanfit.errors import UnparsableError
from spanfit.tables.formats.arff import read_arff
from spanfit.tables.formats.delimited import read_delimited
from spanfit.tables.formats.documents import read_json, read_json_lines
from spanfit.tables.formats.parquet import read_parquet
from spanfit.tables.formats.workbooks import read_workbook
from spanfit.tables.grid import Grid, damaged
from spanfit.tables.options import FORMATS, ReadOptions
from spanfit.tables.sizes import check_unpacked

# A reader takes the bytes, the options, and the names that a headerless table would have.
Reader = Callable[[bytes, ReadOptions, Sequence[str]], Grid]

# How each format starts, and its reader. The first match wins.
_BINARY: dict[str, tuple[bytes, Reader]] = {
    "parquet": (rb"PAR1[\x00-\x08\x15]", read_parquet),
    "xlsx": (rb"PK\x03\x04", read_workbook),
}
_TEXT: dict[str, tuple[bytes, Reader]] = {
    "jsonl": (rb"\s*(?:\{.*\}[ \t]*[\r\n]\s*\{|\[[^\[\n]*\][ \r]*\n\s*\[)", read_json_lines),
    "json": (
        rb"""\s*(?:(?://|#|```).*\s+)?(?:\{\s*(?:["'}]|\w+\s*:|$)|\[\s*(?:[-\[\]{"\d]|$))""",
        read_json,
    ),
    "arff": (rb"(?i)(?:\s|%.*)*+@relation", read_arff),
    "csv": (rb"", read_delimited),
    "tsv": (rb"", read_delimited),
}
_STARTS = {name: re.compile(start) for name, (start, _) in (_BINARY | _TEXT).items()}


def read_grid(body: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    data = unpack(body)
    if reader := _recognise(data, options, _BINARY):
        return reader(data, options, expected)
    data, warnings = as_utf8(data, options.charset)
    grid = (_recognise(data, options, _TEXT) or read_delimited)(data, options, expected)
    grid.warnings += warnings
    return grid


def _recognise(
    data: bytes, options: ReadOptions, formats: dict[str, tuple[bytes, Reader]]
) -> Reader | None:
    for name, (_, reader) in formats.items():
        if options.format == name or (
            not options.format and _STARTS[name].match(data, 0, limits.MEGABYTE)
        ):
            return reader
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
