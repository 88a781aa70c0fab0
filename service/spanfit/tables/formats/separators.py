"""Finds what separates the fields of delimited text."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from spanfit.errors import SpanfitError
from spanfit.tables.formats.dialects import Dialect, records
from spanfit.tables.formats.footers import TRIM
from spanfit.tables.formats.header_layout import HEAD_ROWS, is_filled, is_value
from spanfit.tables.parsing.date_shapes import is_date
from spanfit.temporary import Data

_SNIFF_BYTES = 500_000
_SNIFF_CELLS = 500
_QUOTED_STARTS = re.compile(rb'".*"\r?\n"')  # of the header and the first row
_UNSPLIT = re.compile(r"[,;\t|]|\S  +\S")


def find_separator(data: Data, skip: int, expected: Sequence[str]) -> str:
    """Not csv.Sniffer, which is misled by titles and decimal commas."""
    head = data[:_SNIFF_BYTES].decode(errors="ignore").encode()  # the cut may split a character
    head = b"".join(head.splitlines(keepends=True)[skip:]) if skip else head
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
            if not TRIM.fullmatch(separator.join(fields)):
                rows.append(fields)
    if rows and lacks_row_names(rows, separator, data):
        rows[0].insert(0, "row")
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
        return all(is_value(line) or is_date(line) for line in lines)
    return bool(lines) and all(map(is_date, lines))


def lacks_row_names(rows: Sequence[list[str]], separator: str, head: bytes) -> bool:
    """Whether the header is one name short because rows begin with theirs, as R writes them."""
    header, *body = rows
    if not body or any(len(row) != len(header) + 1 for row in body):
        return False
    names = [row[0] for row in body]
    if len(set(names)) < len(names) or not any(row[-1].strip() for row in body):
        return False
    if separator not in ", " or _QUOTED_STARTS.match(head):
        return True
    # Otherwise every row may have a decimal comma, or a space in a name.
    may_be_split = separator == "," and all(any(map(str.isdecimal, row[1:-1])) for row in body)
    is_matrix = all(all(map(is_value, row[1:])) for row in body)
    if all(map(str.isdecimal, names)):  # a subset keeps its rows' numbers
        are_names = separator == "," or is_matrix or names == [str(i + 1) for i in range(len(body))]
    else:
        are_names = is_matrix and not any(map(is_value, names))
    return are_names and len(header) > 1 and not may_be_split
