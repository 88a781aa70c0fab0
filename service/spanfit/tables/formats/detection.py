"""Unpacks a body, recognises its format and hands it to the reader for that format."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, NamedTuple

from spanfit import limits
from spanfit.errors import InvalidError, UnparsableError, excerpt
from spanfit.tables.formats.arff import read_arff
from spanfit.tables.formats.delimited import read_delimited
from spanfit.tables.formats.documents import read_json, read_json_lines
from spanfit.tables.formats.grid import Grid, check_unpacked, damaged, need_memory
from spanfit.tables.formats.parquet import read_parquet
from spanfit.tables.formats.workbooks import ARCHIVE_FAULTS, no_workbook, read_workbook
from spanfit.tables.options import ReadOptions
from spanfit.temporary import Data, collect, pieces, stream

# A reader takes the bytes, the options, and the names that a headerless table would have.
Reader = Callable[[Data, ReadOptions, Sequence[str]], Grid]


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
_NOT_ASCII = bytes(range(128, 256))
_WORKBOOK_PARTS = frozenset({"xl/workbook.xml", "xl/workbook.bin", "content.xml"})
_NO_TABLE = re.compile(
    r"(?i)/$|(?:^|/)(?:\.|__MACOSX|readme|licen[cs]e\b|datapackage\.|(?:dataset-)?metadata[._])"
)
_TABLE_NAMES = (rf"(?i)\.(?:{'|'.join(FORMATS)})(?:\.gz)?$", r"(?i)\.(?:txt|tab|data?)$", "")
# Sound files that would otherwise be taken for text, or for text in an unknown encoding.
_NOT_READ = {
    "HTML or XML": rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table)\b",
    "an archive but no zip or gzip": rb"(?s)BZh\d1AY|\xfd7zXZ|7z\xbc|Rar!\x1a|.{257}ustar *\0",
    "an Arrow, PDF or SQLite file": rb"ARROW1\0|%PDF-|SQLite format 3\0",
}


def read_grid(body: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    data = unpack(unpack(body, options.sheet), options.sheet)  # a zip may hold a gzipped file
    for kind, signature in _NOT_READ.items() if not options.format else ():
        if re.match(signature, data[:1000]):
            problem = f"The body is {kind}, which is not read. Save its table as CSV or xlsx."
            raise UnparsableError("unknown_format", problem)
    need_memory(len(data) // 2)
    if reader := _recognise(data, options, binary=True):
        grid = reader(data, options, expected)
    else:
        data, warnings = as_utf8(data, options.charset)
        grid = (_recognise(data, options, binary=False) or read_delimited)(data, options, expected)
        grid.warnings += warnings
    need_memory(grid.height * len(grid.names), len(grid.names))
    return grid


def _recognise(data: Data, options: ReadOptions, binary: bool) -> Reader | None:
    for name, (read, signature, is_binary) in FORMATS.items():
        if is_binary != binary or options.format not in (name, None):
            continue
        if options.format or (signature and re.compile(signature).match(data[: limits.MEGABYTE])):
            return read
    return None


def unpack(body: Data, member: str | None = None) -> Data:
    """Undoes gzip or zip. It measures first, keeping nothing, so a bomb costs no room."""
    if not body.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        return body
    kind, opener = ("zip", _zipped_table) if body.startswith(b"PK") else ("gzip", _gzipped)
    try:
        if (unpacked := opener(stream(body), member)) is None:
            return body
        with unpacked:
            while unpacked.read(limits.MEGABYTE):
                check_unpacked(unpacked.tell())
            unpacked.seek(0)
            return collect(iter(partial(unpacked.read, limits.MEGABYTE), b""))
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
    if "[Content_Types].xml" in names:  # every Office file has it
        raise no_workbook()
    kinds = (list(filter(re.compile(kind).search, names)) for kind in _TABLE_NAMES)
    tables = [member] if member and member in archive.namelist() else next(filter(None, kinds), [])
    if len(tables) != 1:
        fix = "Send the table alone, or name its file with ?sheet=."
        raise InvalidError("unknown_sheet", f"The zip holds {excerpt(names)}. {fix}")
    try:
        return archive.open(tables[0])
    except RuntimeError:
        problem = "The zip has a password, or a compression that is not read. Unzip it first."
        raise UnparsableError("unknown_format", problem) from None


def as_utf8(data: Data, charset: str | None) -> tuple[Data, list[str]]:
    """The text, and a warning if its encoding was a guess."""
    from bs4.dammit import UnicodeDammit  # slow to import

    stated = [_CODECS.get(charset.lower(), charset.lower())] if charset else []
    # It tries a byte-order mark's encoding, then these in order.
    # A statistical detector second-guesses even sound UTF-8.
    found = UnicodeDammit(_telling_lines(data), user_encodings=[*stated, "utf-8", "cp1252"])
    marked = found.detector.sniffed_encoding
    encoding = marked or found.original_encoding
    is_sound = encoding == "utf-8" and not (marked or found.contains_replacement_characters)
    with suppress(UnicodeError):
        if encoding and encoding in (marked, *stated, "utf-8", "cp1252"):
            is_checked = is_sound and len(data) < limits.MEGABYTE
            text = data if is_checked else _recoded(data, encoding, is_marked=bool(marked))
            guess = "Read as Windows-1252. For another encoding, pass ?charset=."
            if text[:1000].count(0) * 10 <= min(len(text), 1000):
                return text, [] if encoding in (marked, *stated, "utf-8") else [guess]
    raise UnparsableError(
        "unknown_format",
        "The body is not UTF-8, UTF-16 or Windows-1252 text. Send one of "
        f"{', '.join(FORMATS)}, plain or zipped. For another encoding, pass ?charset=.",
    )


def _telling_lines(data: Data) -> bytes:
    """A body may not fit in memory. These are its first lines, from where it stops being ASCII."""
    at = next((i for i, piece in enumerate(pieces(data)) if not piece.isascii()), 0)
    lines = data[at * limits.MEGABYTE : (at + 2) * limits.MEGABYTE]
    return lines.rstrip(_NOT_ASCII) if len(lines) == 2 * limits.MEGABYTE else lines


def _recoded(data: Data, encoding: str, is_marked: bool) -> Data:
    text = io.TextIOWrapper(stream(data), encoding, newline="")
    text.read(is_marked)
    texts = iter(partial(text.read, limits.MEGABYTE), "")
    if is_marked or encoding != "utf-8":
        return collect(text.encode(errors="replace") for text in texts)
    for _ in texts:  # which only checks it
        pass
    return data
