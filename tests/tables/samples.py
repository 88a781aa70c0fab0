"""Files for the tests to read, and short ways to look at the result."""

import io
from datetime import date, time
from pathlib import Path

import orjson
import pytest
import xlsxwriter

from spanfit.errors import SpanfitError
from spanfit.tables.options import ReadOptions
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.reading import read_table
from spanfit.tables.writing import to_json

FILES = Path(__file__).parent / "formats" / "files"  # in formats that no dependency writes


def read(body, known=(), **options):
    return read_table(
        body.encode() if isinstance(body, str) else body, ReadOptions(**options), known
    )


def records(body, known=(), **options):
    return orjson.loads(to_json(read(body, known, **options)))


def scored(body, columns, **options):
    """The numbers that a version with those columns gets, row by row, with None for missing."""
    body = body.encode() if isinstance(body, str) else body
    numbers = CellReader(columns).read(body, ReadOptions(**options)).cells.numbers
    return [[None if number != number else number for number in row] for row in numbers.tolist()]


def column_file(cells, separator=","):
    """A CSV file with those cells, quoted, in column `v`, which starts on line 2."""
    rows = (f'k{i}{separator}"{cell}"\n' for i, cell in enumerate(cells))
    return f"key{separator}v\n{''.join(rows)}"


def values(cells, known=(), separator=",", **options):
    return [row["v"] for row in records(column_file(cells, separator), known, **options)]


def refusal(action, *args, **options):
    with pytest.raises(SpanfitError) as caught:
        action(*args, **options)
    return caught.value


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "strings_to_formulas": False}) as book:
        formats = {
            date: book.add_format({"num_format": "dd/mm/yy"}),
            time: book.add_format({"num_format": "hh:mm"}),
        }
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for r, row in enumerate(rows):
                for c, cell in enumerate(row):
                    sheet.write(r, c, cell, formats.get(type(cell)))
    return buffer.getvalue()


def parquet(frame, **options):
    buffer = io.BytesIO()
    frame.write_parquet(buffer, **options)
    return buffer.getvalue()
