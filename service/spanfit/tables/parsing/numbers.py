"""Numbers as people write them. Polars parses; this decides what the marks mean."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spanfit.errors import InvalidError
from spanfit.tables.parsing.codes import PADDED
from spanfit.tables.parsing.currencies import first_unit, units_in
from spanfit.tables.parsing.durations import EITHER, NOTATIONS, lengths_in
from spanfit.tables.parsing.mixed import except_for, spelling_of, typed
from spanfit.tables.parsing.words import (
    FIX_OR_MARK_MISSING,
    CellError,
    first_unread,
    others_unread,
    without_missing,
)
from spanfit.tables.table import Column

EXACT = 2**53  # from here on, floats skip whole numbers
CREDIT, DEBIT = r"(?i)\s*cr\.?$", r"(?i)\s*dr\.?$"
_LETTER_PAIRS = ("CD", "HS")  # credit and debit, Haben and Soll
_CENTS_BEFORE = r"([.,][0-9]{2})\s*"  # without them, 34C and 34D are seats or sizes
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
# How accounts write signs and round sums, and what each means.
_IN_ACCOUNTS = {
    r"([.,])-+(\)?)$": "${1}00${2}",
    r"^-+$": "0",  # beside a currency; a dash alone is missing
    r"^\(\s*([^-]+?)\s*\)$|^([^-]+?)\s*-$|^-\s+(.+)": "-${1}${2}${3}",
    r"^\+\s+|([.,][0-9]+)\s*\+$": "${1}",
}
_PLAIN_MARKS = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\u200e": "", "\u200f": ""}
_GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_OTHER = {".": ",", ",": "."}


def _written_with(mark: str) -> str:
    gap = f"[{_OTHER[mark]}{_GAPS}]"
    western, indian = f"(?:{gap}[0-9]{{3}})+", "(?:,[0-9]{2})+,[0-9]{3}"
    whole = f"(?:[1-9][0-9]{{0,2}}(?:{western}|{indian})|[0-9]*)"
    return f"^[-+]?{whole}(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"


_WRITTEN_WITH = {mark: _written_with(mark) for mark in _OTHER}
_SHOWS_MARK = {
    mark: re.compile(rf"\t *-?(?![1-9]\d?\d?[{mark}]\d{{3}} *\t)[\d{other}]*\d[{mark}]\d+ *\t")
    for mark, other in _OTHER.items()
}


@dataclass(frozen=True, slots=True)
class DecimalHints:
    """What is known of the decimal mark from outside the column."""

    stated: str | None = None  # by the caller
    seen: str | None = None  # elsewhere in the file
    separator: str = ""  # files separated by semicolons often have decimal commas
    hides_percent: bool = False  # a workbook whose number formats are not known

    def sure_for(self, column: Column) -> str | None:
        """The mark to expect. None if the file and the column's past leave doubt."""
        if self.stated or (column.empty and self.seen):
            return self.stated or self.seen
        never_shown = column.empty or (column.whole and not column.thousands)
        if never_shown and (self.seen or column.decimal) == ",":
            return None
        if self.seen:
            return column.decimal if self.seen == column.decimal else None
        return None if never_shown and self.separator == ";" else column.decimal


NO_HINTS = DecimalHints()


def mark_seen_in(rows: Iterable[Iterable[str]]) -> str | None:
    """The decimal mark of a file's first rows, if they show one and not the other."""
    cells = "\t".join(["", *map("\t".join, rows), ""])
    shown = [mark for mark, shows in _SHOWS_MARK.items() if mark in cells and shows.search(cells)]
    return shown[0] if len(shown) == 1 else None


def read_numbers(cells: pl.Series, column: Column, hints: DecimalHints) -> pl.Series:
    """Floats from strings or numbers, or a CellError for the first cell that is neither."""
    if (numbers := typed_numbers(cells, column, hints)) is not None:
        cells = spelling_of(cells)
        values = numbers.fill_null(read_numbers(except_for(cells, numbers), column, hints))
    elif cells.dtype != pl.String:
        values = cells.cast(pl.Float64)
    elif (values := cast_plain(cells, hints.sure_for(column))).null_count() > cells.null_count():
        cells = without_missing(cells, column.missing_markers)
        values, _ = parse_numbers(cells, column, hints)
        if (row := first_unread(cells, values)) is not None:
            problem = f"is not a number{others_unread(cells, values)}. {FIX_OR_MARK_MISSING}"
            if column.unit in NOTATIONS and ":" in cells[row]:
                problem = f"is not a duration like the column's. Write it as {column.unit}."
            elif units_in(cells[row : row + 1]).to_list() not in ([], [column.unit]):
                unit = f"is in {column.unit}" if column.unit else "has no unit"
                problem = f"is not a number like the column's, which {unit}. Convert it."
            raise CellError(row, cells[row], problem, alike=values.is_null())
    if markers := marker_values(column):
        values = values.set(values.is_in(markers), None)
    if values.sum() * 0 == 0:  # all are finite: far cheaper than looking at each
        return values
    if len(infinite := values.is_infinite().arg_true()):
        raise replace(not_finite(infinite[0], cells[infinite[0]]), alike=values.is_infinite())
    return values.fill_nan(None)


def typed_numbers(cells: pl.Series, column: Column, hints: DecimalHints) -> pl.Series | None:
    """The cells that came as numbers. In a column of percentages, one shown as 45% is 45."""
    numbers = typed(cells, "number")
    if numbers is not None and column.unit == EITHER:  # a sheet's durations are seconds
        return numbers.set(spelling_of(cells).str.contains(":"), None)
    if numbers is None or column.unit != "%":
        return numbers
    if hints.hides_percent and len(rows := numbers.is_between(-1, 1, "none").arg_true()):
        problem = "may be a fraction that is shown as a percentage. Save the file as xlsx or CSV."
        raise CellError(rows[0], numbers[rows[0]], problem, "ambiguous_number")
    percents = typed(cells, "percent")
    return numbers if percents is None else percents


def cast_plain(cells: pl.Series, mark: str | None) -> pl.Series:
    """Floats for the cells that are just digits and that mark, and null for the others."""
    if mark == ",":
        if (has_point := cells.str.contains(".", literal=True)).any():
            cells = cells.set(has_point, None)
        cells = cells.str.replace(",", ".", literal=True)
    elif mark is None:
        cells = cells.cast(pl.Int64, strict=False)
    return cells.cast(pl.Float64, strict=False)


def parse_numbers(
    cells: pl.Series, column: Column, hints: DecimalHints
) -> tuple[pl.Series, Column]:
    """Floats, null where a cell is no number, and `column` with the notation that was found."""
    mark = hints.sure_for(column)
    if (plain := cast_plain(cells, mark)).null_count() == cells.null_count():
        return plain, replace(column, decimal=mark or column.decimal)
    if column.unit in NOTATIONS:
        return lengths_in(cells, column.unit).fill_null(cast_plain(cells, mark or ".")), column
    bare = cells.str.normalize("NFKC").str.replace_many(_PLAIN_MARKS)
    if column.credit or column.empty:
        bare = with_cr_and_dr(bare, bool(column.credit))
    unit = column.unit or (first_unit(bare) if column.empty else "")
    for sign in unit.split():
        dot = "[.]?" * sign.rstrip("/").isalpha()  # as in kr. and S/., but not $.50
        bare = bare.str.replace(rf"\s*{re.escape(sign)}{dot}\s*", "")
    if bare.str.contains(r"[-+)rR]\.?$|[-+]\s").any():
        bare, column = _with_plain_signs(bare, column)
    mark = hints.stated or _mark_shown_by(bare) or _presumed_mark(bare, column, hints)
    gaps = f"[{_OTHER[mark]}{_GAPS}]"
    is_grouped = bare.str.contains(gaps) & bare.str.contains(_WRITTEN_WITH[mark])
    values = cast_plain(bare.str.replace_all(gaps, "").zip_with(is_grouped, bare), mark)
    return values, replace(column, decimal=mark, thousands=is_grouped.any(), unit=unit)


def with_cr_and_dr(cells: pl.Series, is_known: bool = False) -> pl.Series:
    """In place of a bank's single letters. A new column must have both letters of a pair."""
    for pair in _LETTER_PAIRS:
        credit, debit = (f"{_CENTS_BEFORE}{letter}$" for letter in pair)
        if is_known or all(cells.str.ends_with(letter).any() for letter in pair):
            cells = cells.str.replace(credit, "${1} CR").str.replace(debit, "${1} DR")
    return cells


def _with_plain_signs(cells: pl.Series, column: Column) -> tuple[pl.Series, Column]:
    is_credit, is_debit = cells.str.contains(CREDIT), cells.str.contains(DEBIT)
    if column.empty and (is_credit | is_debit).any():
        # Where only credits are marked, as on a card's statement, they are the negative ones.
        column = replace(column, credit=1 if is_debit.any() or is_credit.all() else -1)
    if column.credit:
        cells = cells.str.replace(CREDIT if column.credit < 0 else DEBIT, "-")
        cells = cells.str.replace(DEBIT if column.credit < 0 else CREDIT, "")
    for written, meant in _IN_ACCOUNTS.items():
        cells = cells.str.replace(written, meant)
    return cells, column


def _mark_shown_by(cells: pl.Series) -> str | None:
    point, comma = (cells.str.contains(_WRITTEN_WITH[mark]) for mark in ".,")
    only_point, only_comma = (point & ~comma).sum(), (comma & ~point).sum()
    return "," if only_comma > only_point else "." if only_point else None


def _presumed_mark(cells: pl.Series, column: Column, hints: DecimalHints) -> str:
    """The mark for a column in which 1,234 or 1.234 could be read either way."""
    doubtful = (is_doubtful := cells.str.contains(_EITHER_MARK)).arg_true()
    if doubtful.is_empty() or (column.empty and hints.seen):
        return hints.seen or column.decimal
    row = doubtful[0]
    written = str(cells[row][-4])
    if written in (column.decimal, hints.seen):  # perhaps a decimal mark, as before or as nearby
        is_sure = written == hints.sure_for(column) or (written == hints.seen and not column.whole)
        if is_sure:
            return written
    elif column.thousands or hints.seen or (column.empty and hints.separator == ","):
        return column.decimal
    raise replace(either_mark(row, cells[row]), alike=is_doubtful)


def first_likely_thousand(values: pl.Series) -> int | None:
    """The first row like 1.360 among 955 and 870, which more likely means 1360 than 1.36."""
    if not 1 <= values.min() < 100 <= values.max() < 1000:  # type: ignore[operator]
        return None
    numbers = values.to_numpy()
    is_marked = numbers % 1 > 0
    marked, hundreds = numbers[is_marked], numbers[(numbers >= 100) & ~is_marked]
    has_three_places = len(marked) and (marked.round(3) == marked).all()
    if not has_three_places or (marked.round(2) == marked).all() or len(np.unique(hundreds)) < 3:
        return None
    return int(is_marked.argmax()) if marked.max() < 100 else None


def either_mark(row: int, cell: object) -> CellError:
    problem = (
        "may hold a decimal mark or a thousands separator. Pass ?decimal=. or ?decimal=, to say "
        "which mark is the decimal one."
    )
    return CellError(row, cell, problem, "ambiguous_number")


def check_markers(markers: Sequence[str], hints: DecimalHints) -> None:
    """?missing=-200,0 is a list of two, or one number with a decimal comma."""
    for whole, fraction in pairwise(markers):
        if re.fullmatch(r"-?[0-9]+,[0-9]+", joined := f"{whole},{fraction}"):
            mark = hints.stated or hints.seen
            # Between semicolons, a decimal comma may first show further down.
            if mark == "," or (not mark and hints.separator == ";" and not int(fraction)):
                raise InvalidError(
                    "ambiguous_number",
                    f"The file has decimal commas, so ?missing={joined} may be one number or two. "
                    f"Write {whole}.{fraction} for one, or {whole}.0,{fraction}.0 for two.",
                )


def marker_values(column: Column) -> list[float]:
    """The missing markers that are numbers, so that -200 covers -200.0 too."""
    if not column.missing_markers:
        return []
    markers = pl.Series(column.missing_markers).cast(pl.Float64, strict=False)
    return markers.drop_nulls().to_list()


def not_finite(row: int, cell: object) -> CellError:
    return CellError(row, cell, "is not a finite number. Correct it, or leave the cell empty.")


def are_whole(values: pl.Series) -> bool:
    return not _are_not_whole(values.to_numpy()).any()


def _are_not_whole(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    """False for NaN, which stands for a missing value."""
    has_fraction: NDArray[np.bool_] = numbers > np.floor(numbers)
    is_inexact: NDArray[np.bool_] = np.abs(numbers) >= EXACT
    return is_inexact | has_fraction


def first_identifier(cells: pl.Series, values: pl.Series) -> int | None:
    """The first row whose digits a float would lose: leading zeros, or too many."""
    if cells.dtype.is_float() or not cells.count():
        return None
    if cells.dtype.is_integer() and -EXACT < cells.min() <= cells.max() < EXACT:  # type: ignore[operator]
        return None
    return int(rows[0]) if len(rows := _identifiers(cells, values)) else None


def _identifiers(cells: pl.Series, values: pl.Series) -> NDArray[np.intp]:
    sizes = np.abs(values.cast(pl.Float64).to_numpy())
    suspect = sizes >= EXACT
    if cells.dtype == pl.String:
        suspect |= cells.str.starts_with("0").fill_null(False).to_numpy() & (sizes >= 1)
    if not len(rows := np.flatnonzero(suspect)):
        return rows
    is_digits = cells[rows].cast(pl.String).str.contains(f"^[-+]?[0-9]+$|{PADDED}")
    return rows.take(is_digits.arg_true().to_numpy())


def compacted(columns: Sequence[pl.Series], mark: str | None) -> list[pl.Series | None]:
    """Each column of strings as numbers, which are smaller, or None if that would lose anything.

    They are parsed end to end, so that ten thousand short columns cost what one long one does.
    """
    cells, width, height = pl.concat(columns), len(columns), len(columns[0])
    values = cast_plain(cells, mark).rechunk()

    def by_column(series: pl.Series) -> NDArray[Any]:
        return series.to_numpy().reshape(width, height)

    is_read, is_plain = np.isfinite(by_column(values)), np.ones(width, bool)
    if np.count_nonzero(is_read) < cells.count():
        is_odd = by_column(cells.is_not_null()) & ~is_read
        is_plain = is_read.any(axis=1) | ~is_odd.any(axis=1)
        if len(rows := np.flatnonzero(is_odd & is_plain[:, None])):  # padded, or missing, or words
            present = without_missing(cells[rows], ())
            values = values.scatter(rows, again := cast_plain(present, mark))
            is_word = present.is_not_null().to_numpy() & ~np.isfinite(again.to_numpy())
            is_word[_identifiers(present, again)] = True
            is_plain[rows[is_word] // height] = False
    is_plain[_identifiers(cells, values) // height] = False
    is_whole = is_plain & ~_are_not_whole(by_column(values)).any(axis=1)
    integers = (
        values.cast(pl.Int64, wrap_numerical=True).shrink_dtype() if is_whole.any() else values
    )
    return [
        (integers if whole else values).slice(at * height, height) if plain else None
        for at, (plain, whole) in enumerate(zip(is_plain, is_whole, strict=True))
    ]
