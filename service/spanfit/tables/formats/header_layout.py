"""Where the table is in a sheet of cells: title rows, the header or its absence, and names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from math import isclose
from statistics import median

import polars as pl

from spanfit.errors import InvalidError, excerpt
from spanfit.tables.formats.grid import Part, column_of
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.dates import formats_of
from spanfit.tables.parsing.numbers import CURRENCY
from spanfit.tables.parsing.words import MISSING, fold

Row = Sequence[str]

HEAD_ROWS = 100  # enough to see the layout
_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+$€£]*[.,]?\d+(?:[.,' ]\d+)*\.?(?:[eE][-+]?\d+)?(?: ?[%€])?")
_CURRENCY = re.compile(f"(?:{CURRENCY}) ?")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
_IS_BLANK = pl.all().str.strip_chars().fill_null("") == ""
_POSITIONAL = re.compile(r"c([1-9][0-9]*)")
SKIPPED_HEADER = "Skipped rows that repeat the header. If it is data too, pass ?header=false."
_AROUND_NAME = ' \t"\ufeff'  # a joined file's byte-order mark also hides the quotes after it


@dataclass(frozen=True, slots=True)
class HeaderLayout:
    first_row: int  # of data, as an index into the head
    names: list[str]  # as written, so perhaps empty or repeated
    warnings: list[str]
    header: Row = ()  # to recognise where it is repeated, as in joined files
    word_at: int | None = None  # a header cell that is no value, which rules most rows out

    @property
    def unnamed(self) -> list[int]:
        return [position for position, name in enumerate(self.names) if not name.strip()]

    def repeats_header(self, row: Sequence[str | None]) -> bool:
        at = self.word_at
        if at is None or len(row) <= at or _bare(row[at]) != _bare(self.header[at]):
            return False
        return all(_bare(cell) == _bare(name) for cell, name in zip_longest(row, self.header))

    def data_rows(self, frame: pl.DataFrame) -> pl.Series:
        """A mask of the rows that do not repeat the header."""
        if self.word_at is None:
            return pl.repeat(True, frame.height, eager=True)
        words = frame.to_series(self.word_at).str.strip_chars(_AROUND_NAME)
        is_data = words.ne_missing(_bare(self.header[self.word_at]))
        suspects = (~is_data).arg_true()
        is_data.scatter(suspects, [not self.repeats_header(r) for r in frame[suspects].iter_rows()])
        if not is_data.all():
            self.warn(SKIPPED_HEADER)
        return is_data

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def find_layout(head: Sequence[Row], options: ReadOptions, expected: Sequence[str]) -> HeaderLayout:
    """`head` is the first rows that are not blank, and `expected` the columns asked for."""
    named = None if options.header is False else _row_naming(head, options.columns or expected)
    start = _below_titles(head) if named is None else named
    has_header = options.header
    if has_header is None:
        fits = len(head[start]) == len(options.columns or expected)
        has_header = named is not None or _is_header(
            head[start], head[start + 1 :], default=not fits
        )
    if not has_header:  # then a sparse row of the full width is data, not a title
        start = next(i for i, row in enumerate(head) if i == start or _is_data(row, head[start]))
    warnings = []
    if start:
        title = excerpt(" ".join(filter(None, head[0])))
        warnings.append(f"Skipped {start} row(s) above the table, starting with {title}.")
    names = list(head[start]) if has_header else _positional_names(len(head[start]), expected)
    if options.columns:
        names = _stated_names(options.columns, head[start])
    elif not has_header and options.header is None:
        warnings.append(
            f"The first row looks like data, so the columns were taken to be {excerpt(names)}. "
            "If it is a header, pass ?header=true."
        )
    first_row = start + has_header
    if has_header and head[first_row + 1 :] and set(head[first_row]) - {""} == {"-"}:
        warnings.append("Skipped the row of dashes below the header.")  # units, or a rule
        first_row += 1
    # A lone name, or names such as 0, 1 and 2, could just as well be a row of data.
    header = head[start] if has_header and len(head[start]) > 1 else ()
    words = (i for i, name in enumerate(header) if name.strip() and not is_value(name))
    return HeaderLayout(first_row, names, warnings, header, next(words, None))


def _bare(cell: str | None) -> str:
    return (cell or "").strip(_AROUND_NAME)


def _row_naming(head: Sequence[Row], names: Sequence[str]) -> int | None:
    """The row that holds most of these names, if any does."""
    if not names:
        return None
    if len(set(names).intersection(head[0])) * 2 > len(names):
        return 0
    wanted = set(map(fold, names))
    rows = head[:_TITLE_ROWS]
    counts = [len(wanted.intersection(map(fold, row))) for row in rows]
    best = counts.index(max(counts))
    return best if counts[best] * 2 > len(wanted) or (counts[best] and not best) else None


def _below_titles(head: Sequence[Row]) -> int:
    filled = [sum(1 for cell in row if cell.strip()) for row in head]
    usual = median(filled)
    start = next((i for i, count in enumerate(filled) if count * 2 > usual), 0)
    # Export details and group names can be nearly as wide as the header below them.
    for i in range(start + 1, min(len(head), _TITLE_ROWS)):
        is_widest = filled[i] > max(filled[:i]) and not any(map(is_value, head[i]))
        if is_widest and _words_over_values(head[i], head[i + 1 :]):
            return i
    return start


def _is_data(row: Row, first: Row) -> bool:
    return len(row) == len(first) and any(map(is_value, row))


def is_value(cell: str) -> bool:
    cell = cell.strip()
    return len(cell) < 64 and bool(_NUMBER.fullmatch(_CURRENCY.sub("", cell)) or formats_of(cell))


def _words_over_values(row: Row, below: Sequence[Row]) -> int:
    """How many of the row's cells are words on top of a column of numbers or dates."""
    count = 0
    for position, cell in enumerate(row):
        if cell.strip().lower() not in MISSING and not is_value(cell):
            column = [other[position] for other in below[:20] if position < len(other)]
            present = [value for value in column if value.strip().lower() not in MISSING]
            count += sum(map(is_value, present)) * 2 > len(present)
    return count


def _is_header(row: Row, below: Sequence[Row], default: bool) -> bool:
    values = [cell.strip() for cell in row if is_value(cell)]
    words = _words_over_values(row, below)
    if values:
        return words >= len(values) or _is_series(values, bool(words))
    if words:
        return True
    # All text: names do not come up again in their own columns, but categories do.
    others = [other for other in below if len(other) == len(row) and other != row]
    again = sum(
        bool(cell) and any(other[i] == cell for other in others) for i, cell in enumerate(row)
    )
    return default and again * 2 <= len(row)


def _is_series(values: list[str], beside_names: bool) -> bool:
    """Whether numbers are names themselves: years, or the 0, 1, 2 that pandas writes."""
    if not all(value.isdecimal() and len(value) < 10 for value in values):
        return beside_names and len(set(values)) == len(values) and values == sorted(values)
    numbers = list(map(int, values))
    if beside_names:
        return all(a < b for a, b in pairwise(numbers))
    counts_up = all(b == a + 1 for a, b in pairwise(numbers))
    return (
        counts_up
        and len(numbers) > 2 - (numbers[0] > 0)
        and (numbers[0] == 0 or 1900 <= numbers[0] <= 2100)
    )


def _positional_names(width: int, expected: Sequence[str]) -> list[str]:
    places = [_POSITIONAL.fullmatch(name) for name in expected]
    has_places = all(place and int(place[1]) <= width for place in places)
    if len(expected) == width and not has_places:
        return list(expected)
    return [f"c{position}" for position in range(1, width + 1)]


def _stated_names(names: Sequence[str], row: Row) -> list[str]:
    if len(names) > len(row) or any(cell.strip() for cell in row[len(names) :]):
        raise InvalidError(
            "wrong_column_count",
            f"?columns= has {len(names)} names, but the table has {len(row)} columns.",
        )
    return list(names)


def filled_rows(frame: pl.DataFrame) -> pl.Series:
    """A mask of the rows that are not blank. The first column usually settles it."""
    has_blanks = frame[:, :1].select(_IS_BLANK.any()).item()
    return (frame if has_blanks else frame[:, :1]).select(~pl.all_horizontal(_IS_BLANK)).to_series()


def without_totals(parts: Iterable[Part], warnings: list[str]) -> Iterator[Part]:
    """The parts, less a last row that is labelled as a total and adds up like one."""
    last, is_only_part = None, True
    for part in filter(len, parts):
        if last is not None:
            yield last
            is_only_part = False
        last = part
    if last is not None and _ends_in_totals(last, is_only_part):
        warnings.append("Skipped the last row, which holds totals.")
        last = last[:-1]
    if last is not None and len(last):
        yield last


def _ends_in_totals(part: Part, is_only_part: bool) -> bool:
    row = part.row(-1) if isinstance(part, pl.DataFrame) else part[-1]
    filled = [position for position, cell in enumerate(row) if cell]
    if not filled or not _TOTAL.fullmatch(row[filled[0]].strip()):
        return False
    if column_of(part, filled[0]).index_of(row[filled[0]]) != len(part) - 1:
        return False  # a category like any other
    if not is_only_part:
        return True  # in a large file, a label that only the last row has is evidence enough
    for position in filled[1:]:
        cells = column_of(part, position)
        # Whether a comma is a decimal mark or groups digits, one of these adds up.
        for mark in (".", ""):
            values = cells.str.replace_all(",", mark).str.strip_chars().cast(float, strict=False)
            total, terms = values[-1], values[:-1]
            if total and terms.count() > 1 and isclose(total, terms.sum(), rel_tol=0.005):
                return True
    return False
