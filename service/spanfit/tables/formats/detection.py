"""Unpacks a body, recognises its format and hands it to the reader for that format."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Sequence
from typing import IO, NamedTuple

from spanfit import limits
from spanfit.errors import InvalidError, UnparsableError, excerpt
from spanfit.tables.formats.arff import read_arff
from spanfit.tables.formats.delimited import read_delimited
from spanfit.tables.formats.documents import read_json, read_json_lines
from spanfit.tables.formats.grid import Grid, check_unpacked, damaged
from spanfit.tables.formats.parquet import read_parquet
from spanfit.tables.formats.workbooks import ARCHIVE_FAULTS, read_workbook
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
    "xls": Format(read_workbook, rb"\xd0\xcf\x11\xe0", is_binary=True),
    "arff": Format(read_arff, rb"(?i)(?:\s|%.*)*+@relation"),
}
_CODECS = {"windows-31j": "cp932", "windows-874": "cp874", "macintosh": "mac-roman"}  # IANA's names
_WORKBOOK_PARTS = frozenset({"xl/workbook.xml", "xl/workbook.bin", "content.xml"})
_NO_TABLE = re.compile(r"(?i)/$|(?:^|/)(?:\.|__MACOSX|readme|licen[cs]e)")


def read_grid(body: bytes, options: ReadOptions, expected: Sequence[str]) -> Grid:
    data = unpack(body, options.sheet)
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


def unpack(body: bytes, member: str | None = None) -> bytes:
    """Undoes gzip or zip. It measures first, keeping nothing, so a bomb costs no memory."""
    if not body.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        return body
    kind, opener = ("zip", _zipped_table) if body.startswith(b"PK") else ("gzip", _gzipped)
    try:
        if (unpacked := opener(io.BytesIO(body), member)) is None:
            return body
        with unpacked:
            size = 0
            while piece := unpacked.read(limits.MEGABYTE):
                size += len(piece)
                check_unpacked(size)
            unpacked.seek(0)
            return unpacked.read(size)
    except ARCHIVE_FAULTS as error:
        raise damaged("zip or xlsx" if kind == "zip" else kind, error) from None


def _gzipped(source: IO[bytes], member: str | None) -> gzip.GzipFile:
    return gzip.open(source)


def _zipped_table(source: IO[bytes], member: str | None) -> IO[bytes] | None:
    """None for a workbook, which is a zip too."""
    archive = zipfile.ZipFile(source)
    names = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    if not _WORKBOOK_PARTS.isdisjoint(names):
        return None
    tables = [name for name in names if name == member]
    tables = tables or [name for name in names if name.lower().rpartition(".")[2] in FORMATS]
    if len(tables := tables or names) != 1:
        fix = "Send the table alone, or name its file with ?sheet=."
        raise InvalidError("unknown_sheet", f"The zip holds {excerpt(names)}. {fix}")
    try:
        return archive.open(tables[0])
    except RuntimeError:
        problem = "The zip has a password, or a compression that is not read. Unzip it first."
        raise UnparsableError("unknown_format", problem) from None


def as_utf8(data: bytes, charset: str | None) -> tuple[bytes, list[str]]:
    """The text, and a warning if its encoding was a guess."""
    from bs4.dammit import UnicodeDammit  # slow to import

    stated = [_CODECS.get(charset.lower(), charset.lower())] if charset else []
    # It tries a byte-order mark's encoding, then these in order.
    # A statistical detector second-guesses even sound UTF-8.
    decoded = UnicodeDammit(data, user_encodings=[*stated, "utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    is_stated = encoding in (*stated, decoded.detector.sniffed_encoding)
    is_whole = not (text and decoded.contains_replacement_characters)
    is_binary = text.count("\0", 0, 1000) * 10 > len(text[:1000])
    if is_binary or not is_whole or not (is_stated or encoding in ("utf-8", "cp1252")):
        raise UnparsableError(
            "unknown_format",
            "The body is not UTF-8, UTF-16 or Windows-1252 text. Send one of "
            f"{', '.join(FORMATS)}, plain or zipped. For another encoding, pass ?charset=.",
        )
    if encoding == "utf-8":
        return decoded.detector.markup, []  # the same bytes, less a byte-order mark
    guess = "Read as Windows-1252. For another encoding, pass ?charset=."
    return text.encode(errors="replace"), [] if is_stated else [guess]
