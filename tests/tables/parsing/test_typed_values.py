"""Values that their format typed, which the rules for text must leave alone."""

import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from spanfit.tables.options import ReadOptions
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.reading import read_table
from tests.tables.samples import parquet, refusal

GERMAN = read_table(b"x;n\n1.234,50;1\n2.000,25;2\n").columns[:1]
DAYS = read_table(b"x\n2024-01-31\n2024-02-29\n").columns


def workbook(cells):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet().write_column(0, 0, ["x", *cells])
    return file.getvalue()


def records(cells):
    return json.dumps([{"x": cell} for cell in cells]).encode()


def column(cells, dtype=None):
    return parquet(pl.DataFrame({"x": pl.Series(cells).cast(dtype) if dtype else cells}))


def appended(body, known, **options):
    return read_table(body, ReadOptions(**options), known).values("x").to_list()


def predicted(body, known, **options):
    return CellReader(known).read(body, ReadOptions(**options)).cells.numbers[:, 0].tolist()


@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"decimal": "."}])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (column([Decimal("1.250"), Decimal("2.500")]), [1.25, 2.5]),
        (records([1.125, "7", 2.375]), [1.125, 7, 2.375]),
        (workbook([1.125, 2.375]), [1.125, 2.375]),
        (workbook([1.125, "7", 2.375]), [1.125, 7, 2.375]),
    ],
    ids=["decimal", "json", "xlsx", "xlsx with text"],
)
def test_a_number_keeps_its_value_whatever_the_decimal_mark(body, expected, options):
    assert appended(body, (), **options) == expected
    assert appended(body, GERMAN, **options) == expected
    assert predicted(body, GERMAN, **options) == expected


@pytest.mark.parametrize("write", [records, workbook])
def test_text_beside_numbers_is_read_by_its_own_mark(write):
    body = write([1.125, "1.234,5", "2,5"])
    assert appended(body, ()) == appended(body, GERMAN) == [1.125, 1234.5, 2.5]
    assert predicted(body, GERMAN) == [1.125, 1234.5, 2.5]


@pytest.mark.parametrize("write", [records, workbook])
def test_a_boolean_in_a_number_column_is_0_or_1_beside_any_cell(write):
    body = write([True, 2.5, False])
    assert appended(body, GERMAN) == predicted(body, GERMAN) == [1, 2.5, 0]


def test_decimals_keep_the_digits_of_identifiers():
    assert appended(column([Decimal(10**20 + 1)]), ()) == [str(10**20 + 1)]


@pytest.mark.parametrize("write", [column, workbook])
def test_a_date_keeps_its_value_whatever_the_date_format(write):
    known = read_table(b"x\n2024-31-01\n", ReadOptions(date_format="%Y-%d-%m")).columns
    body, expected = write([date(2024, 2, 3)]), datetime(2024, 2, 3, tzinfo=UTC)
    assert appended(body, known) == appended(body, (), date_format="%Y-%d-%m") == [expected]
    assert predicted(body, known) == [expected.timestamp()]


@pytest.mark.parametrize(
    ("ticks", "dtype", "spelt"),
    [
        (2**31 - 1, pl.Date, "infinity"),
        (1 - 2**31, pl.Date, "-infinity"),
        (2_932_897, pl.Date, "10000-01-01"),
        (-719_163, pl.Date, "0000-12-31"),
        (2**63 - 1, pl.Datetime("us"), "infinity"),
        (1 - 2**63, pl.Datetime("us", "Asia/Tokyo"), "-infinity"),
        (2**63 - 1, pl.Datetime("ns"), "infinity"),
        (2**63 - 1, pl.Datetime("ms", "UTC"), "infinity"),
        (10**16, pl.Datetime("ms"), "318857-05-20"),
    ],
)
def test_a_date_out_of_range_is_refused_by_name_or_taken_as_asked(ticks, dtype, spelt):
    body = column([0, None, ticks], dtype)
    for read, known in ((appended, ()), (appended, DAYS), (predicted, DAYS)):
        assert f"Row 3, column 'x': '{spelt}' is not a date" in refusal(read, body, known).detail
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    for known in ((), DAYS):
        assert appended(body, known, missing=(spelt,)) == [epoch, None, None]
    assert appended(body, (), text=("x",))[1:] == [None, spelt]
    assert "column 'x'" in refusal(predicted, body, GERMAN).detail
    beside = parquet(pl.read_parquet(body).select(unused="x", x=1.5))
    assert CellReader(GERMAN).read(beside, keep=["unused"]).kept["unused"][1:] == [None, spelt]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/Lima"])
def test_the_first_and_last_days_are_read(zone):
    edges = [datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)]
    body = column([int(edge.timestamp()) * 10**6 for edge in edges], pl.Datetime("us", zone))
    assert appended(body, ()) == edges
    kept = CellReader(DAYS).read(body, keep=["x"]).kept["x"]
    assert [datetime.fromisoformat(each).replace(tzinfo=UTC) for each in kept] == edges


def test_a_time_past_the_end_of_the_day_is_refused_by_name():
    file = io.BytesIO()
    frame = pl.DataFrame({"nested": [{"a": None, "b": [1]}] * 2, "x": [time(1), None]})
    frame.insert_column(0, pl.Series("map", [{1: 2}] * 2, pl.Map(pl.Int32, pl.Int32)))
    frame.write_parquet(file, compression="uncompressed")
    assert appended(file.getvalue(), ()) == ["01:00:00", None]
    one, midnight = ((hours * 3600 * 10**9).to_bytes(8, "little") for hours in (1, 24))
    assert "'x' has a time" in refusal(appended, file.getvalue().replace(one, midnight), ()).detail
