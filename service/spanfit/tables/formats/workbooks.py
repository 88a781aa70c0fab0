"""Excel's xlsx and xls."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import polars as pl

from spanfit import limits
from spanfit.errors import InvalidError, UnparsableError
from spanfit.memory import budget
from spanfit.tables.formats.footers import TAIL_ROWS, without_footer, without_totals
from spanfit.tables.formats.grid import (
    Grid,
    check_cells,
    check_unpacked,
    damaged,
    no_rows,
    unique_names,
)
from spanfit.tables.formats.header_layout import (
    HEAD_ROWS,
    Record,
    filled_rows,
    find_layout,
    head_of,
)
from spanfit.tables.formats.number_formats import ShownRows, column_number, rows_shown
from spanfit.tables.options import ReadOptions
from spanfit.tables.parsing.durations import as_clock
from spanfit.tables.parsing.mixed import mixed, spelling_of
from spanfit.tables.parsing.numbers import DecimalHints, mark_seen_in
from spanfit.tables.table import UTC_TIME
from spanfit.temporary import Data, loaded, stream

if TYPE_CHECKING:
    from fastexcel import DType, ExcelReader, ExcelSheet

_ADDRESS = re.compile(rb"""\sr=["']([A-Za-z]*)([0-9]+)["']""")
# Calamine spells every date with a time, and every time with this date.
_FILLER = r"^1899-12-3[01] (\d\d:\d\d:\d\d)$|^(\d{4}-\d\d-\d\d) 00:00:00$"
ARCHIVE_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
# A workbook is read whole. Its memory follows whichever of these gives the most.
_READING, _TIMES_FILE, _TIMES_UNPACKED, _BYTES_PER_CELL = "Reading this workbook", 20, 5, 150
_LONGEST_UNSTYLED = 60 * 86_400  # seconds. Excel's dates are sound only from March 1900
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_OPEN_DOCUMENT = re.compile(rb"opendocument\.(?!spreadsheet)")
_SECTOR = 512
_DATE = r"^\d{4}-\d\d-\d\d"


def read_workbook(data: Data, options: ReadOptions, expected: Sequence[str]) -> Grid:
    import fastexcel  # slow to import, and most processes never need it

    warnings: list[str] = []
    try:
        if data.startswith(b"PK"):  # an xls sheet has at most 17 million cells
            _check_archive(data)
        book = fastexcel.read_excel(loaded(data, _READING, _TIMES_FILE))
        name = _sheet_name(book, options.sheet, warnings)
        shown = _shown(data, name)
        sheet = _cells(book, name, shown or {})
    except (fastexcel.FastExcelError, *ARCHIVE_FAULTS) as error:
        if _ENCRYPTED in data[: limits.MEGABYTE] or "password" in str(error):
            problem = "The workbook has a password. Save it without one."
            raise UnparsableError("unknown_format", problem) from None
        if _is_another_document(data):
            raise no_workbook() from None
        raise damaged("Excel", error) from None
    # The header and the data rows are found from the cells' text, as in a CSV file.
    spelt = pl.DataFrame([spelling_of(cells).alias(cells.name) for cells in sheet])
    if not sheet.width:
        raise no_rows()

    def as_records(rows: pl.Series) -> list[Record]:
        cells = ([cell or "" for cell in row] for row in spelt[rows].iter_rows())
        return list(zip(rows + 1, cells, strict=True))

    rows = filled_rows(spelt).arg_true()
    head = head_of(as_records(rows.head(HEAD_ROWS + (options.skip or 0))), options)
    layout = find_layout(head, options, expected)
    rows = rows.filter(rows >= layout.after_line)
    tail = as_records(rows.tail(TAIL_ROWS + (options.skip_footer or 0)))
    rows = rows.head(len(rows) - len(tail) + len(list(without_footer(tail, layout))))
    if options.keep_empty_rows and len(rows):
        rows = pl.int_range(layout.after_line, rows[-1] + 1, eager=True)
    if (is_data := layout.data_rows(spelt[rows])) is not None:
        rows = rows.filter(is_data)
    names = unique_names(layout.names, layout.warnings)
    seen = mark_seen_in(row for _, row in head)
    hints = DecimalHints(options.decimal, "." if seen == "." else None, hides_percent=shown is None)
    bodies = without_totals([spelt[rows][:, : len(names)]], layout)
    parts = [sheet[rows.head(len(body))][:, : len(names)] for body in bodies]

    def place(row: int) -> str:
        return f"Row {rows[row] + 1}"

    return Grid(names, lambda: parts, place, hints, warnings + layout.warnings, (), layout.unnamed)


def no_workbook() -> UnparsableError:
    problem = "The body is an Office file, such as Word's, with no workbook that can be read."
    return UnparsableError("unknown_format", f"{problem} Save its table as CSV or xlsx.")


def _is_another_document(data: Data) -> bool:
    """Word and Outlook use the container of xls, whose sectors are whole unless it was cut."""
    is_container = data.startswith(b"\xd0\xcf\x11\xe0") and len(data) % _SECTOR == 0
    return is_container or bool(_OPEN_DOCUMENT.search(data[:100]))


def _check_archive(data: Data) -> None:
    """Calamine unpacks all that it is given, and fills the rectangle around a sheet's cells."""
    with zipfile.ZipFile(stream(data)) as archive:
        check_unpacked(unpacked := sum(member.file_size for member in archive.infolist()))
        budget.need(_TIMES_UNPACKED * unpacked, _READING)
        for member in archive.infolist():
            declared, size, rows, columns, tail = member.file_size, 0, 0, 0, b""
            member.file_size += 1  # so that one which lies about its size shows it
            with archive.open(member) as content:
                while piece := content.read(limits.MEGABYTE):
                    size += len(piece)
                    if addresses := _ADDRESS.findall(tail + piece):
                        letters, numbers = map(set, zip(*addresses, strict=True))
                        rows = max(rows, *(int(number[:12]) for number in numbers))
                        columns = max(columns, *map(column_number, letters))
                    tail = piece[-32:]
            if size > declared:
                raise zipfile.BadZipFile(f"{member.filename} is larger than it says")
            if rows * columns > limits.CELLS:
                check_cells(rows, columns)
            budget.need(_BYTES_PER_CELL * rows * columns, _READING)


def _sheet_name(book: "ExcelReader", wanted: str | None, warnings: list[str]) -> str:
    names = book.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        if wanted not in names and wanted not in by_number:
            raise InvalidError(
                "unknown_sheet", f"No sheet is called {wanted!r}. Use one of {names}."
            )
        return wanted if wanted in names else by_number[wanted]
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    sizes = {s.name: s.height * s.width for s in sheets if s.height and s.visible == "visible"}
    if not sizes:
        raise no_rows()
    largest = max(sizes, key=lambda name: sizes[name])
    if len(sizes) > 1:
        warnings.append(
            f"Read the largest sheet, {largest!r}. Pass ?sheet= for another of {list(sizes)}."
        )
    return largest


def _shown(data: Data, sheet: str) -> ShownRows | None:
    """None for a workbook that is no xlsx, or that keeps its styles in an unusual place."""
    with suppress(zipfile.BadZipFile, KeyError, ParseError):
        return rows_shown(zipfile.ZipFile(stream(data)), sheet)
    return None


def _cells(book: "ExcelReader", name: str, shown: ShownRows) -> pl.DataFrame:
    """Each cell as its CSV export would spell it, and its value if it is a number or a date."""

    def load(dtype: "DType") -> "ExcelSheet":
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    columns = []
    sheet = load("string")
    readings = sheet.to_polars(), *(load(t).to_polars() for t in ("float", "boolean", "duration"))
    for info, text, exact, truth, elapsed in zip(sheet.selected_columns, *readings, strict=True):
        if not text.count():
            continue
        # Only a number or a boolean has a truth value. As a string, it was rounded to nine places.
        numbers = exact.set(truth.is_null(), None)
        is_number = truth.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
        digits = exact.cast(pl.String).str.strip_suffix(".0")
        spelt = digits.zip_with(is_number, text.str.replace(_FILLER, "${1}${2}"))
        # Only a date or a time has a duration. One of a day or more is spelt as a date in 1900.
        seconds, at = elapsed.dt.total_seconds(fractional=True), info.absolute_index
        is_date = (elapsed.is_not_null() & spelt.str.contains(_DATE)).fill_null(False)
        are_short = is_date.any() and (seconds < _LONGEST_UNSTYLED).all()
        others = []
        if are_short or len(shown.get((at, "duration"), ())) * 2 > seconds.count() > 0:
            numbers, spelt = seconds.fill_null(numbers), as_clock(seconds).fill_null(spelt)
        elif is_date.any():
            times = text.set(~is_date, None).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
            others.append(times.cast(UTC_TIME).alias("time"))
        elif (percents := _percents(numbers, shown.get((at, "percent"), ()))) is not None:
            others.append(percents.alias("percent"))
        for (column, width), rows in shown.items():
            if column == at and isinstance(width, int):
                is_padded = _is_among(rows, len(spelt)) & spelt.str.contains("^[0-9]+$")
                spelt = spelt.str.zfill(width).zip_with(is_padded.fill_null(False), spelt)
        cells = mixed(spelt, numbers, *others) if numbers.count() or others else spelt
        columns.append(cells.alias(text.name))
    return pl.DataFrame(columns)


def _is_among(rows: Sequence[int], height: int) -> pl.Series:
    return pl.int_range(height, eager=True).is_in(list(rows))


def _percents(numbers: pl.Series, rows: Sequence[int]) -> pl.Series | None:
    """45 for a cell that is shown as 45%. The fractions in a column all go the way of most."""
    if not rows:
        return None
    is_shown = _is_among(rows, len(numbers))
    scaled = (numbers * 100).round_sig_figs(15)
    if (numbers.filter(~is_shown).abs() > 1).any():
        return scaled.zip_with(is_shown, numbers)
    return scaled if len(rows) * 2 > numbers.count() else None
