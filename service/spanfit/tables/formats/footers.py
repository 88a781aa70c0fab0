"""What stands below a table: notes, a count of its rows, or totals."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Reversible, Sequence
from itertools import islice, pairwise, takewhile
from math import isclose
from statistics import median

import polars as pl

from spanfit.errors import excerpt
from spanfit.tables.formats.grid import Part, column_of
from spanfit.tables.formats.header_layout import (
    HeaderLayout,
    Record,
    Row,
    is_filled,
    is_value,
    words_over_values,
)

TAIL_ROWS = 60  # enough for a footer, and as many rows again to compare it with
PLAIN_ROWS = 10
_EMPTY_ROWS = 2_000  # that a spreadsheet may have saved below the footer
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?tota+l[es]?(?: amount| g[eé]n[eé]ral)?|sum(?:me|m?a)?|somme|razem|celkem|"
    r"gesamt(?:summe|betrag|ergebnis)?|итого|合[計计])(?: ?\(.*\))?:?",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    rf"{_TOTAL.pattern}|(?:average|mean|median|min|max|count|trailer|[a-z ]*balance|\w*saldo):?",
    re.IGNORECASE,
)
_SUMMARY_ROWS, _LEAST_TERMS = 5, 5
# What the command lines of databases print around their rows.
TRIM = re.compile(r"\(\d+ (?:rows?|row\(s\))[ a-z]*\)|\d+ rows? (?:selected|in set).*|\+-[-+]+\+")
_NOTE = re.compile(rf"{TRIM.pattern}|[*†©]|# |```|(?:sources?|notes?) ?(?::|$)", re.IGNORECASE)


def without_footer(rows: Iterable[Record], layout: HeaderLayout) -> Iterator[Record]:
    """The rows, less the last lines that the caller named, and less the notes at their end."""
    held: deque[Record] = deque()
    most = TAIL_ROWS + (layout.skip_footer or 0)
    for record in rows:
        held.append(record)
        while len(held) > most and (len(held) > most + _EMPTY_ROWS or is_filled(record)):
            yield held.popleft()
    if ends_plainly(held, layout):
        yield from held
        return
    filled = list(filter(is_filled, held))
    data = [row for row in filled if row[0] <= filled[-1][0] - (layout.skip_footer or 0)]
    if layout.skip_footer != 0 and data:
        data = data[: _start_of_notes(data, layout)]
    if notes := filled[len(data) :]:
        first = excerpt(" ".join(filter(None, notes[0][1])))
        layout.warn(
            f"Skipped {len(notes)} row(s) below the table, starting with {first}. If they are "
            "data, pass ?skip_footer=0."
        )
    yield from (row for row in held if not notes or (data and row[0] <= data[-1][0]))


def _filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def ends_plainly(rows: Reversible[Record], layout: HeaderLayout) -> bool:
    """Whether the last rows are full, with no gap among them, so that there is no footer."""
    last = list(islice(reversed(rows), PLAIN_ROWS))
    if layout.skip_footer is not None or not last or not all(map(is_filled, last)):
        return False
    cells, has_gap = _filled(row := last[0][1]), last[0][0] - last[-1][0] >= len(last)
    is_full = len(row) == len(layout.names) < len(cells) * 2
    return (
        is_full and not has_gap and not (TRIM.fullmatch(cells[0]) or _SUMMARY.fullmatch(cells[0]))
    )


def _start_of_notes(rows: Sequence[Record], layout: HeaderLayout) -> int:
    """Among the last rows that are unlike the table, the first that shows itself to be a note."""
    table = [fields for _, fields in rows[: (len(rows) + 1) // 2] if layout.fits(fields)]
    if not table:
        return len(rows)
    usual = median(len(_filled(fields)) for fields in table)

    def is_sparse(fields: Row) -> bool:
        cells = _filled(fields)
        return len(cells) * 2 <= usual or not layout.fits(fields) or bool(TRIM.match(cells[0]))

    def is_odd(at: int) -> bool:
        fields = rows[at][1]
        is_phrase = " " in (first := _filled(fields)[0]) or bool(_SUMMARY.fullmatch(first))
        return is_sparse(fields) or (is_phrase and words_over_values(fields, table) > 0)

    odd = list(takewhile(is_odd, range(len(rows) - 1, 0, -1)))[::-1]
    gaps = [False, *(b - a > 1 + "".join(row).count("\n") for (a, row), (b, _) in pairwise(rows))]
    for at in odd:
        fields = rows[at][1]
        first = _filled(fields)[0]
        if gaps[at] and not any(gaps[2 : odd[0]]) and not is_value(first):
            return at
        position = list(map(str.strip, fields)).index(first)
        above = [row[position] for row in table if position < len(row)]
        is_label = len(fields) > 1 and _SUMMARY.fullmatch(first)
        if is_label and words_over_values(fields[: position + 1], table):
            return at  # where a date or a number should be
        longest = max((len(cell.split()) for cell in above), default=0)
        is_prose = len(first.split()) > max(2, 2 * longest)
        is_stray = words_over_values(fields, table) and not any(map(is_value, fields))
        is_note = _NOTE.match(first) or is_prose or is_stray
        if is_note and all(is_sparse(row) for _, row in rows[at:]):
            while at > odd[0] and (is_stray or not layout.fits(rows[at - 1][1])):
                if any(map(is_value, rows[at - 1][1])) or not is_sparse(rows[at - 1][1]):
                    break
                at -= 1
            return at
    return len(rows)


def without_totals(parts: Iterable[Part], layout: HeaderLayout) -> Iterator[Part]:
    """The parts, less a last row that adds up like a total, and any averages below it."""
    last, is_only_part = None, True
    for part in filter(len, parts):
        if last is not None:
            yield last
            is_only_part = False
        last = part
    if last is not None and layout.skip_footer != 0 and (count := _totals(last, is_only_part)):
        layout.warn(f"Skipped the last {count} row(s), for totals. If not, pass ?skip_footer=0.")
        last = last[:-count]
    if last is not None and len(last):
        yield last


def _totals(part: Part, is_only_part: bool) -> int:
    """How many of the last rows sum up the others."""
    for count in range(1, min(len(part), _SUMMARY_ROWS + 1)):
        row = part.row(-count) if isinstance(part, pl.DataFrame) else part[-count]
        filled = [position for position, cell in enumerate(row) if cell]
        if not filled:
            break
        label, at = row[filled[0]], len(part) - count
        if _TOTAL.fullmatch(label.strip()):
            if column_of(part, filled[0]).index_of(label) != at:
                break  # a category like any other
            # In a large file, a label that only this row has is evidence enough.
            if not is_only_part or any(_adds_up(column_of(part, i), at, 2) for i in filled[1:]):
                return count
        elif not _SUMMARY.fullmatch(label.strip()):
            # A spreadsheet's sums may have no label, where every other row has one.
            is_bare = filled[0] and column_of(part, 0).head(at).fill_null("").ne("").all()
            sums = (_adds_up(column_of(part, i), at, _LEAST_TERMS) for i in filled)
            return count if is_bare and all(sums) else 0
    return 0


def _adds_up(cells: pl.Series, at: int, least: int) -> bool:
    """Whether the cell there is the sum of those above it, with either decimal mark."""
    for mark in ".,":
        digits = cells.str.replace_all(f"[^-0-9{mark}]", "").str.replace(",", ".")
        values = digits.cast(float, strict=False)
        total, terms = values[at], values[:at]
        if total and (terms != 0).sum() >= least and isclose(total, terms.sum(), rel_tol=0.005):
            return True
    return False
