"""Which cells of an xlsx sheet show percentages, durations or zeros. fastexcel does not say."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from spanfit import limits

Shown = Literal["percent", "duration"] | int  # a width that leading zeros fill
ShownRows = Mapping[tuple[int, Shown], Sequence[int]]

_BUILT_IN = {"9": "0%", "10": "0.00%", "45": "[m]:ss", "46": "[h]:mm:ss", "47": "[m]:ss.0"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_MARKS: dict[Shown, str] = {"percent": "%", "duration": r"(?i)\[(?:h+|m+|s+)\]|^m+:s"}
_PADDED = re.compile(r"(0{2,20})(?:;@)?")
_NUMBER_CELL = (
    rb"""<(?:\w+:)?c(?=[^>]*\ss="(?:%b)")(?![^>]*\st="[^n])[^>]*\sr="([A-Z]+)(\d{1,7})[^>/]*>"""
)
_LONGEST_PART = 32 * limits.MEGABYTE


def rows_shown(archive: ZipFile, sheet: str) -> ShownRows:
    """The rows in which each column shows a number in each of those ways. Both count from 0."""
    styles = _parsed(archive, "xl/styles.xml")
    codes = _BUILT_IN | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = [codes.get(each.get("numFmtId", ""), "") for each in styles.iterfind("{*}cellXfs/{*}xf")]
    rows = defaultdict[tuple[int, Shown], "array[int]"](lambda: array("i"))
    ways = list(map(_shown_by, used))
    for shown in filter(None, set(ways)):
        numbers = [b"%d" % i for i, way in enumerate(ways) if way == shown]
        cell = re.compile(_NUMBER_CELL % b"|".join(numbers))
        for piece in _pieces(archive, sheet):
            for letters, row in cell.findall(piece):
                rows[column_number(letters) - 1, shown].append(int(row) - 1)
    return rows


def _shown_by(code: str) -> Shown | None:
    if zeros := _PADDED.fullmatch(code):
        return len(zeros[1])
    code = _LITERAL.sub("", code)
    return next((shown for shown, mark in _MARKS.items() if re.search(mark, code)), None)


@lru_cache(maxsize=1024)
def column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters[:8].upper())))


def _pieces(archive: ZipFile, sheet: str) -> Iterator[bytes]:
    sheets = _parsed(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
    ids = [v for s in sheets if s.get("name") == sheet for k, v in s.items() if k.endswith("}id")]
    for link in _parsed(archive, "xl/_rels/workbook.xml.rels"):
        if link.get("Id") in ids:
            path = link.get("Target", "").lstrip("/").removeprefix("xl/")
            with archive.open(f"xl/{path}") as content:
                yield from iter(lambda: content.read(limits.MEGABYTE), b"")


def _parsed(archive: ZipFile, name: str) -> Element:
    with archive.open(name) as content:
        return fromstring(content.read(_LONGEST_PART))
