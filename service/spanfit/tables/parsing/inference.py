"""Finds the type of a new column from all of its cells."""

from dataclasses import dataclass, field, replace

import polars as pl

from spanfit.errors import excerpt
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.centuries import in_century, years_ahead_of
from spanfit.tables.parsing.codes import are_versions, first_code, may_be_codes
from spanfit.tables.parsing.currencies import CURRENCY, rarer_unit, units_in
from spanfit.tables.parsing.date_shapes import (
    COUNTS,
    DIGIT_FORMATS,
    are_no_months,
    day_first,
    dotted_months,
    is_date,
    is_one_number,
)
from spanfit.tables.parsing.dates import are_likely, parse_as, parse_dates, read_times
from spanfit.tables.parsing.doubts import (
    DATE_NAME,
    FEW_LEVELS,
    are_amounts,
    doubt_about_numbers,
    doubt_about_spellings,
    doubt_about_text,
)
from spanfit.tables.parsing.durations import EITHER, lengths_in, notation_of
from spanfit.tables.parsing.mixed import except_for, is_mixed, spelling_of, typed
from spanfit.tables.parsing.numbers import (
    DecimalHints,
    are_whole,
    either_mark,
    first_identifier,
    first_likely_thousand,
    parse_numbers,
    read_numbers,
    typed_numbers,
    with_cr_and_dr,
)
from spanfit.tables.parsing.typed_columns import as_strings, parse
from spanfit.tables.parsing.words import (
    BOOLEAN_PAIRS,
    MISSING_TEXT,
    CellError,
    first_unread,
    others_unread,
    without_missing,
)
from spanfit.tables.parsing.zones import check_central_time, with_stated_zones
from spanfit.tables.table import Column, ColumnType, nulls

TypedColumn = tuple[Column, pl.Series]

_SAMPLE = 1_000  # cells that decide which types are worth trying on the whole column
_FEW_WORDS = 3
_LIKE_DURATION = r"(?i)^[-PT]*[0-9][0-9.]*(?::[0-9]| ?[dhms])"
_REGION_CODE = r"^\s*(?:[A-MO-Z][A-Z]|N[B-Z]|EMEA|APAC)\s*$"


@dataclass(slots=True)
class TypeInference:
    """Types the columns of one file."""

    options: ReadOptions
    hints: DecimalHints
    day_first: bool | None = None
    warnings: list[str] = field(default_factory=list)

    def infer(self, name: str, cells: pl.Series, quoted: bool, decimal: str = ".") -> TypedColumn:
        """`quoted` is for strings that the format could have written as numbers or booleans.

        `decimal` is the mark of numbers that have been parsed already.
        Raises CellError where a guess could be wrong.
        """
        column = Column(name, ColumnType.TEXT, missing_markers=self.options.missing)
        if name in self.options.text:
            column = replace(column, unwraps=True)
            return column, parse(cells, column, self.hints)
        may_be_dates = name in self.options.dates or is_one_number(self.options.date_format or "")
        if may_be_dates and cells.dtype.is_numeric() and cells.count():
            digits = without_missing(as_strings(cells), column.missing_markers)
            if dates := self._as_dates(column, digits, digits.drop_nulls()):
                return dates
        if cells.dtype == pl.String or is_mixed(cells):
            found = self._from_strings(column, cells, quoted)
        else:
            found = self._from_values(replace(column, decimal=decimal), cells)
        if found[1].count():
            return found
        return replace(column, empty=True), nulls(len(cells), pl.String)

    def _from_values(self, column: Column, cells: pl.Series) -> TypedColumn:
        if cells.dtype == pl.Boolean:
            column = replace(column, type=ColumnType.BOOLEAN)
        elif cells.dtype.is_temporal():
            cells = read_times(cells, column.missing_markers)
            are_days = (cells == cells.dt.truncate("1d")).all()
            date_format = "%Y-%m-%d" if are_days else "%Y-%m-%dT%H:%M:%S%.fZ"
            column = replace(column, type=ColumnType.DATETIME, date_format=date_format)
            column = replace(column, years_ahead=years_ahead_of(column.name, cells, False))
        elif first_identifier(cells, cells) is None:
            return self._number(column, cells)
        return column, parse(cells, column, self.hints)

    def _from_strings(self, column: Column, sent: pl.Series, quoted: bool) -> TypedColumn:
        cells = spelling_of(sent)
        filled = cells.drop_nulls()
        spread = filled.gather_every(len(filled) // _SAMPLE + 1)
        sample = without_missing(spread, column.missing_markers).drop_nulls()
        if sample.is_empty():
            sample = without_missing(filled, column.missing_markers).drop_nulls()
        if sample.is_empty():
            return self._as_text(column, cells, sample)
        return (
            self._as_boolean(column, cells, sample, quoted)
            or self._as_dates(column, sent, sample)
            or self._as_durations(column, sent, sample)
            or self._as_numbers(column, sent, sample, quoted)
            or self._as_text(column, cells, sample)
        )

    def _as_boolean(
        self, column: Column, cells: pl.Series, sample: pl.Series, quoted: bool
    ) -> TypedColumn | None:
        pair = next((pair for pair in BOOLEAN_PAIRS if sample[0].lower() in pair), None)
        if pair is None:
            return None
        filled = cells.drop_nulls()
        counts = dict(zip(filled.unique(maintain_order=True), filled.unique_counts(), strict=True))
        by_count = sorted(counts, key=counts.__getitem__, reverse=True)
        absent = {"", *MISSING_TEXT, *column.missing_markers}
        words = [word for word in map(str.strip, by_count) if word not in absent]
        commonest = {word.lower(): word for word in reversed(words)}
        # A column of only "n" or "NO" may hold codes, so both words must occur.
        is_enough = len(commonest) == 2 or "true" in pair
        if not (is_enough and set(commonest) <= set(pair)):
            return None
        spelling = tuple(commonest.get(word, word) for word in pair)
        others = tuple(word for word in dict.fromkeys(words) if word not in spelling)
        if spelling == ("false", "true") and not quoted:
            spelling = ()
        column = replace(column, type=ColumnType.BOOLEAN, spelling=spelling, other_spellings=others)
        return column, parse(cells, column, self.hints)

    def _as_dates(self, column: Column, cells: pl.Series, sample: pl.Series) -> TypedColumn | None:
        stated, is_named = self.options.date_format or "", column.name in self.options.dates
        if is_named and not stated:
            candidates = (
                f for f in (*DIGIT_FORMATS, *COUNTS) if are_likely(parse_as(sample, f), f)
            )
            stated = next(candidates, "")
        elif is_one_number(stated) and not is_named:
            is_likely = not self.options.dates and are_likely(parse_as(sample, stated), stated)
            stated = stated if is_likely else ""
        if not (stated := stated or dotted_months(sample)) and not is_named:
            is_shaped = any(map(is_date, sample.gather_every(len(sample) // 10 + 1)))
            if not is_shaped or are_no_months(sample):
                return None
        present = without_missing(spelling_of(cells), column.missing_markers)
        is_dated = is_named or stated or DATE_NAME.search(column.name)
        if not is_dated and are_versions(column.name, present):
            self._warn(column, f"is text, as versions are. For dates, pass ?dates={column.name}.")
            return self._as_text(column, spelling_of(cells), sample)
        order = day_first(stated) if stated else self.day_first
        column = replace(column, zones=self.options.zones)
        values, date_format = parse_dates(present, replace(column, date_format=stated), order)
        if "%Z" in date_format:
            check_central_time(with_stated_zones(present, column.zones))
        if (times := typed(cells, "time")) is not None:
            values = times.set(present.is_null(), None).fill_null(values)
        if is_named and (row := first_unread(present, values)) is not None:
            raise CellError(row, present[row], "is not a date. Correct it, or pass ?date_format=.")
        if self._has_words(column, present, values, "date"):
            return None
        ahead = years_ahead_of(column.name, values, is_short := "%y" in date_format)
        column = replace(
            column, type=ColumnType.DATETIME, date_format=date_format, years_ahead=ahead
        )
        if is_short and len(moved := (in_century(values, ahead) != values).arg_true()):
            values = parse(cells, column, self.hints)
            self._warn(
                column, f"has {present[moved[0]]!r}, which was put in {values[moved[0]].year}."
            )
        elif is_one_number(date_format) and not is_named:
            self._warn(
                column, "was read as dates. If it is no date, name those that are in ?dates=."
            )
        return column, values

    def _as_durations(
        self, column: Column, cells: pl.Series, sample: pl.Series
    ) -> TypedColumn | None:
        if sample.str.contains(_LIKE_DURATION).sum() * 2 < len(sample):
            return None
        present = without_missing(spelling_of(cells), column.missing_markers)
        unit = notation_of(column.name, present, typed(cells, "number") is not None)
        if not unit or self._has_words(column, present, lengths_in(present, unit), "duration"):
            return None
        read_as = "so that 1:30 is 1.5, be it hours or minutes" if unit == EITHER else "as seconds"
        self._warn(column, f"holds durations, which were read {read_as}.")
        column = replace(column, unit=unit)
        return self._number(column, read_numbers(cells, column, self.hints))

    def _as_numbers(
        self, column: Column, cells: pl.Series, sample: pl.Series, quoted: bool
    ) -> TypedColumn | None:
        sample = with_cr_and_dr(sample)
        unit = rarer_unit(column.name, sample, column.name in self.options.numbers)
        if not unit and are_amounts(sample).sum() * 2 < len(sample):
            return None
        column = replace(column, unit=unit)
        present = without_missing(spelling_of(cells), column.missing_markers)
        if sample.str.contains(CURRENCY).any() and len(units_in(present)) > 1:
            return None
        percents = typed(cells, "percent")
        if percents is not None and (percents != typed(cells, "number")).any():
            column = replace(column, unit="%")
            self._warn(column, "is shown in percent, so 45% is 45, as from CSV, and not 0.45.")
        if (numbers := typed_numbers(cells, column, self.hints)) is not None:
            is_word = present.is_in(["true", "false"])  # as it is in a new column
            numbers = numbers.set(is_word.fill_null(True), None)
        written = except_for(present, numbers)
        values, found = parse_numbers(written, replace(column, empty=True), self.hints)
        is_large = values.abs() >= 1000 if found.thousands and not self.hints.stated else None
        if numbers is not None:
            values = numbers.fill_null(values)
        if column.name not in self.options.numbers and self._are_codes(column, present, values):
            return None
        if self._has_words(column, present, values, "number"):
            return None
        column, values = self._number(replace(found, empty=False), values)
        if is_large is not None and len(rows := (is_large & values.is_not_null()).arg_true()):
            self.warnings.append(
                f"In {column.name!r}, {present[rows[0]]!r} was read as {values[rows[0]]:.15g}. "
                "If that is wrong, pass ?decimal= or ?text=."
            )
        if column.credit:
            self._warn(
                column,
                f"has negative amounts for its {'debits' if column.credit > 0 else 'credits'}.",
            )
        if column.decimal == "." and column.name not in self.options.numbers:
            self._warn(column, doubt_about_spellings(sample.unique()))
        return replace(column, quoted=quoted and column.whole and written.count() > 0), values

    def _are_codes(self, column: Column, cells: pl.Series, values: pl.Series) -> bool:
        row = first_identifier(cells, values)
        if row is not None and not (values % 1 > 0).any() and "." not in cells[row]:
            return True
        code = first_code(cells) if row is not None or may_be_codes(cells) else None
        if code:
            fix = f"If it is a quantity, pass ?numbers={column.name}."
            self._warn(column, f"is text, because a number is not spelt as {code!r}. {fix}")
        return code is not None

    def _number(self, column: Column, numbers: pl.Series) -> TypedColumn:
        self._warn(column, doubt_about_numbers(column.name, numbers))
        if numbers.dtype.is_integer() and not column.missing_markers:
            return replace(column, type=ColumnType.NUMBER, whole=True), numbers
        values = read_numbers(numbers, column, self.hints)
        is_open = self.hints.separator and not self.hints.stated and values.count()
        if is_open and (row := first_likely_thousand(values)) is not None:
            raise either_mark(row, f"{values[row]:.3f}".replace(".", column.decimal))
        return replace(column, type=ColumnType.NUMBER, whole=are_whole(values)), values

    def _warn(self, column: Column, doubt: str | None) -> None:
        if doubt:
            self.warnings.append(f"{column.name!r} {doubt}")

    def _has_words(self, column: Column, cells: pl.Series, values: pl.Series, kind: str) -> bool:
        """Whether cells that are no `kind` make this text. A few strays are an error instead."""
        if (row := first_unread(cells, values)) is None:
            return False
        words = cells.filter(values.is_null()).drop_nulls()
        if len(words) >= values.count():
            return True
        if _are_strays(words, values.drop_nulls()):
            problem = (
                f"is not a {kind} like the rest of the column{others_unread(cells, values)}. "
                f"Correct it, or pass ?missing= with that value, or ?text={column.name} to keep "
                "the column as text."
            )
            if row == 0 or cells.tail(1).equals(words):
                problem += f" If its row is no data, pass ?skip{'_footer' * bool(row)}=."
            raise CellError(row, cells[row], problem, "mixed_column")
        self.warnings.append(
            f"{column.name!r} is text, because it has values such as {excerpt(cells[row])} among "
            f"its {kind}s."
        )
        return True

    def _as_text(self, column: Column, cells: pl.Series, sample: pl.Series) -> TypedColumn:
        self._warn(column, doubt_about_text(sample.unique(maintain_order=True)))
        # Beside US or EU, NA is Namibia or North America.
        has_codes = cells.str.contains(_REGION_CODE).any()
        markers = [marker for marker in MISSING_TEXT if not (has_codes and marker == "NA")]
        column = replace(column, missing_markers=(*markers, *column.missing_markers), unwraps=True)
        return column, parse(cells, column, self.hints)


def _are_strays(words: pl.Series, values: pl.Series) -> bool:
    """False for codes (113803, PC 17599) and for short scales (2, 3, 4, 5more)."""
    if len(words) == 1 and len(values) > 3:
        return True
    if words.n_unique() <= _FEW_WORDS and values.n_unique() > FEW_LEVELS:
        return True
    are_measures = values.dtype.is_temporal() or not are_whole(values)
    return are_measures and (len(words) == 1 or len(words) * 10 <= len(values))
