"""Where the table is in a sheet of cells: title rows, the header or its absence, and names."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest
from statistics import median

import polars as pl

from spanfit import limits
from spanfit.errors import InvalidError, excerpt
from spanfit.tables.formats.grid import match_names, no_rows
from spanfit.tables.options import Layouts, ReadOptions
from spanfit.tables.parsing.currencies import CURRENCY
from spanfit.tables.parsing.date_shapes import formats_of
from spanfit.tables.parsing.words import MISSING, fold

Row = Sequence[str]
Record = tuple[int, list[str]]  # the line on which a row starts, and its fields

HEAD_ROWS = 100  # enough to see the layout
_TITLE_ROWS = 30
_HEADER_ROWS = 4  # below the names
_NUMBER = re.compile(r"[-+$€£]*[.,]?\d+(?:[.,' ]\d+)*\.?(?:[eE][-+]?\d+)?(?: ?[%€])?")
_DIGIT = re.compile(r"\d")
_CURRENCY = re.compile(f"(?:{CURRENCY}) ?|^-?R ")
_RULE = re.compile(r"[:+]?[-=][-=+: ]*")
_UNIT_OR_QUESTION = re.compile(r"^[(\[{%]|°|\?$")
_IS_BLANK = pl.all().str.strip_chars().fill_null("") == ""
_POSITIONAL = re.compile(r"c([1-9][0-9]*)")
SKIPPED_HEADER = "Skipped rows that repeat the header. If it is data too, pass ?header=false."
_AROUND_NAME = ' \t"\ufeff'  # a joined file's byte-order mark also hides the quotes after it


@dataclass(frozen=True, slots=True)
class HeaderLayout:
    after_line: int  # the last one above the data
    names: list[str]  # as written, so perhaps empty or repeated
    warnings: list[str]
    header: Row = ()  # to recognise where it is repeated, as in joined files
    word_at: int | None = None  # a header cell that is no value, which rules most rows out
    skip_footer: int | None = None

    @property
    def unnamed(self) -> list[int]:
        return [position for position, name in enumerate(self.names) if not name.strip()]

    def fits(self, row: Row) -> bool:
        """Only empty cells and unnamed columns may differ from the header's width."""
        return not any(map(str.strip, [*row[len(self.names) :], *self.names[len(row) :]]))

    def repeats_header(self, row: Sequence[str | None]) -> bool:
        at = self.word_at
        if at is None or len(row) <= at or _bare(row[at]) != _bare(self.header[at]):
            return False
        return all(_bare(cell) == _bare(name) for cell, name in zip_longest(row, self.header))

    def data_rows(self, frame: pl.DataFrame) -> pl.Series | None:
        """A mask of the rows that do not repeat the header, if some do."""
        if self.word_at is None:
            return None
        word, cells = _bare(self.header[self.word_at]), frame.to_series(self.word_at)
        if not (is_alike := cells.str.contains(word, literal=True)).any():
            return None
        suspects = (is_alike & (cells.str.strip_chars(_AROUND_NAME) == word)).arg_true()
        is_repeat = [self.repeats_header(row) for row in frame[suspects].iter_rows()]
        if not any(is_repeat):
            return None
        self.warn(SKIPPED_HEADER)
        return ~pl.repeat(False, frame.height, eager=True).scatter(suspects, is_repeat)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def find_layout(top: list[Record], options: ReadOptions, expected: Sequence[str]) -> HeaderLayout:
    """`top` is from `head_of`, and `expected` the columns asked for."""
    wanted, has_header = options.columns or expected, options.header
    if options.skip:
        top = _without_skipped(top, options.skip, has_header, wanted)
        has_header = True if top[0][0] <= options.skip else has_header
    lines, head = [line for line, _ in top], [row for _, row in top]
    named = None if has_header is False else _row_naming(head, wanted)
    start = _below_titles(head) if named is None else named
    if has_header is None:
        fits = len(head[start]) == len(wanted)
        has_header = named is not None or _is_header(
            head[start], head[start + 1 :], default=not fits
        )
    if not has_header:  # then a sparse row of the full width is data, not a title
        start = next(i for i, row in enumerate(head) if i == start or _is_data(row, head[start]))
    warnings = []
    if start:
        warnings.append(f"Skipped {start} row(s) above the table, starting with {_text(head[0])}.")
    names = head[start] if has_header else _positional_names(len(head[start]), expected, options)
    if options.columns:
        names = _stated_names(options.columns, head[start])
    elif not has_header and options.header is None:
        warnings.append(
            f"The first row looks like data, so the columns were taken to be {excerpt(names)}. "
            "If it is a header, pass ?header=true."
        )
    below = first = start + has_header
    if has_header and options.skip is None:
        while first < below + _HEADER_ROWS and _continues_header(head[first:]):
            first += 1
    if first > below:
        warnings.append(
            f"Skipped {first - below} row(s) below the header, starting with {_text(head[below])}. "
            "If they are data, pass ?skip=0. If one is the header, pass its names as ?columns=."
        )
    after_line = lines[first - 1] if first else 0
    if options.skip:
        after_line = max(after_line, options.skip + has_header)
    # A lone name, or names such as 0, 1 and 2, could just as well be a row of data.
    header = head[start] if has_header and len(head[start]) > 1 else ()
    words = (i for i, name in enumerate(header) if name.strip() and not is_value(name))
    return HeaderLayout(after_line, names, warnings, header, next(words, None), options.skip_footer)


def head_of(rows: Iterable[Record], options: ReadOptions) -> list[Record]:
    """The first rows that are not blank."""
    if head := list(islice(filter(is_filled, rows), HEAD_ROWS + (options.skip or 0))):
        return head
    raise no_rows()


def is_filled(record: Record) -> bool:
    return any(map(str.strip, record[1]))


def _without_skipped(
    head: list[Record], skip: int, has_header: bool | None, wanted: Sequence[str]
) -> list[Record]:
    """The skipped lines may be on either side of the header, which is the fullest among them."""
    top = [record for record in head if record[0] <= skip + (has_header is not False)]
    if not (rest := head[len(top) :]):
        raise InvalidError("empty_table", f"The table has no rows after ?skip={skip}.")
    if has_header is False or not top:
        return rest

    def likeness_to_header(record: Record) -> tuple[int, int, int]:
        cells = [cell for cell in record[1] if cell.strip()]
        words = {cell for cell in cells if not is_value(cell)}
        return len(match_names(cells, wanted)), min(len(cells), len(rest[0][1])), len(words)

    return [max(top, key=likeness_to_header), *rest]


def _continues_header(rows: Sequence[Row]) -> bool:
    """Whether the first row is a rule, or holds units, questions or tickers."""
    if len(rows) < 2 or any(map(is_value, row := rows[0])):
        return False
    cells = [cell.strip() for cell in row if cell.strip()]
    if all(map(_RULE.fullmatch, cells)):
        return True
    # A lone word among numbers may well be a mistake in the data.
    words = [cell for cell in cells if cell.lower() not in MISSING]
    is_label = len(words) == 1 < len(row) or any(map(_UNIT_OR_QUESTION.search, words))
    return words_over_values(row, rows[1:]) > (not is_label) and not _repeats(row, rows[1:])


def _repeats(row: Row, below: Sequence[Row]) -> int:
    """How many of the row's cells come up again in their own columns, as categories do."""
    others = [other for other in below if len(other) == len(row) and other != row]
    return sum(
        bool(cell) and any(other[i] == cell for other in others) for i, cell in enumerate(row)
    )


def _text(row: Row) -> str:
    return excerpt(" ".join(filter(None, row)))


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
    corner = [len(row) > 1 and not row[0] for row in head]  # above an index, which has no name
    start = next((i for i, count in enumerate(filled) if count * 2 + corner[i] > usual), 0)
    # Export details and group names can be nearly as wide as the header below them, or wider.
    for i in range(start + 1, min(len(head), _TITLE_ROWS)):
        is_first_to_fit = len(head[i - 1]) != filled[i] == usual > 1 and not any(
            _is_data(row, head[i]) for row in head[:i]
        )
        is_named = (filled[i] > max(filled[:i]) or is_first_to_fit) and not any(
            map(is_value, head[i])
        )
        if is_named and words_over_values(head[i], head[i + 1 :]):
            return i
    return start


def _is_data(row: Row, first: Row) -> bool:
    return len(row) == len(first) and any(map(is_value, row))


def is_value(cell: str) -> bool:
    cell = cell.strip()
    if len(cell) >= 64 or not _DIGIT.search(cell):
        return False
    is_number = _NUMBER.fullmatch(cell) or _NUMBER.fullmatch(_CURRENCY.sub("", cell))
    return bool(is_number or formats_of(cell))


def words_over_values(row: Row, below: Sequence[Row]) -> int:
    """How many of the row's cells are words on top of a column of numbers or dates."""
    return sum(
        cell.strip().lower() not in MISSING and not is_value(cell) and _holds(is_value, below, at)
        for at, cell in enumerate(row)
    )


def _holds(is_such: Callable[[str], object], rows: Sequence[Row], position: int) -> bool:
    column = [row[position].strip() for row in rows[:20] if position < len(row)]
    present = [cell for cell in column if cell.lower() not in MISSING]
    return sum(1 for cell in present if is_such(cell)) * 2 > len(present)


def _is_header(row: Row, below: Sequence[Row], default: bool) -> bool:
    values = [cell.strip() for cell in row if is_value(cell)]
    words = words_over_values(row, below)
    if not values:  # names do not come up again in their own columns, but categories do
        return bool(words) or (default and _repeats(row, below) * 2 <= len(row))
    dates_over_numbers = sum(
        bool(formats_of(cell.strip())) and _holds(_is_plain_number, below, at)
        for at, cell in enumerate(row)
    )
    return words + 2 * dates_over_numbers >= len(values) or _is_series(values, bool(words))


def _is_plain_number(cell: str) -> bool:
    return is_value(cell) and not formats_of(cell)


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


def layouts_of(names: Sequence[str], targets: Collection[str]) -> Layouts:
    """The columns of the table that a version learnt from, with and without its targets."""
    places = [int(place[1]) for name in names if (place := _POSITIONAL.fullmatch(name))]
    if len(places) == len(names) and max(places) <= limits.COLUMNS:  # it had no header either
        names = [f"c{position}" for position in range(1, max(places) + 1)]
    return tuple(names), tuple(name for name in names if name not in targets)


def _positional_names(width: int, expected: Sequence[str], options: ReadOptions) -> list[str]:
    for layout in options.layouts:
        if len(layout) == width != len(expected):
            return list(layout)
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
    is_filled = frame.to_series().str.strip_chars().str.len_bytes() > 0
    if is_filled.all(ignore_nulls=False):
        return is_filled
    return frame.select(~pl.all_horizontal(_IS_BLANK)).to_series()
