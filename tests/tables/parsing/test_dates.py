import json
from datetime import UTC, datetime

import pytest

from spanfit.tables.table import Column, ColumnType
from tests.tables.samples import column_file, read, records, refusal, scored, values

NOW = datetime.now(UTC).year
TEN = "2024-01-13T10:00:00Z"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-01-13 05:00:00 EST", TEN),
        ("2024-01-13 12:00 CEST", TEN),
        ("2024/01/13 11:00:00 AM GMT+1", TEN),
        ("13 Jan 2024 15:30 UTC+5:30", TEN),
        ("Jan 13, 2024 2:00:00 AM PST", TEN),
        ("Sat Jan 13 2024 11:00:00 GMT+0100 (Central European Standard Time)", TEN),
        ("Sat Jan 13 10:00:00 2024", TEN),
        ("Sat Jan 13 05:00:00 EST 2024", TEN),
        ("Wed Jan  3 10:00:00 +0000 2024", "2024-01-03T10:00:00Z"),
        ("Sat, 13 Jan 2024 10:00:00 GMT", TEN),
        ("13/Jan/2024:11:00:00 +0100", TEN),
        ("13-JAN-24 10.00.00 AM", TEN),
        ("13JAN2024:10:00:00", TEN),
        ("January 13, 2024 at 10:00\u202fAM", TEN),
        ("20240113T100000Z", TEN),
        ("2024.01.13.", "2024-01-13"),
        ("2024. 01. 13.", "2024-01-13"),
        ("13. 1. 2024", "2024-01-13"),
        ("2024年1月13日", "2024-01-13"),
        ("Saturday 13th January 2024", "2024-01-13"),
        ("2 Sept 2024", "2024-09-02"),
        ("2024-Jan-13", "2024-01-13"),
        *((month, "2024-02-01") for month in ("Feb-24", "Feb 2024", "February 2024", "02/2024")),
        *((month, "2024-02-01") for month in ("2024/02", "2024M02", "2024-Feb", "Feb '24")),
        ("2024-01-13 11:00:00 Europe/Paris", TEN),
        ("2024-07-13 06:00 [America/New_York]", "2024-07-13T10:00:00Z"),
        ("2024-01-13T11:00:00+01:00[Europe/Paris]", TEN),
        ("2024-01-13 11:00:00 Etc/GMT-1", TEN),
        ("2024-01-13 15:30:00 +0530 IST", TEN),
        ("2024-01-13 11:00 (CET)", TEN),
        ("Sat, 13 Jan 2024 02:00:00 -0800 (PST)", TEN),
        ("01/13/2024 5:00 a.m. ET", TEN),
        ("10:00 13/01/2024", TEN),
        ("Samstag, 13. Januar 2024 um 10:00 Uhr", TEN),
        *((day, "2024-08-01") for day in ("1er août 2024", "jueves, 1 de agosto de 2024")),
        *((day, "2024-10-13") for day in ("13. Okt. 2024", "13/out/2024", "13 października 2024")),
        *((day, "2024-07-13") for day in ("13 juil. 2024", "13-lug-24", "13 июля 2024")),
        *((quarter, "2024-04-01") for quarter in ("2024Q2", "Q2 2024", "2024-Q2", "2Q24", "Q2'24")),
        *((month, "2024-02-01") for month in ("FEB-24", "2/2024", "02.2024", "2024年2月")),
        ("1\xa0aou\u0302t\xa02024", "2024-08-01"),
        ("1º de maio de 2024", "2024-05-01"),
        ("2024-W03", "2024-01-15"),
        ("9999-12-31 23:59:59.999999", "9999-12-31T23:59:59.999999Z"),
    ],
)
def test_a_date_is_read_as_it_is_meant(cell, expected):
    assert values([cell]) == values([cell], read(column_file([cell])).columns) == [expected]


def test_each_cell_has_its_own_zone_in_a_stated_format_too():
    cells = ["05h00 13.01.2024 EST", "06h00 13.01.2024 EDT"]
    assert values(cells, date_format="%Hh%M %d.%m.%Y %Z") == [TEN, TEN]


@pytest.mark.parametrize("cell", ["2024-01-13 10:00:00 local", "13 sijecnja 2024"])
def test_a_date_that_is_not_understood_is_reported(cell):
    table = read(column_file([cell]))
    assert table.column("v").type == "text"
    assert "?date_format=" in table.warnings[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["2009-10", "2010-11", "2011-12"],
        ["2008/09", "2009/10"],
        [f"{year}-{(year + 1) % 100:02}" for year in range(1999, 2013)],
        ["Jan-01", "Jan-02", "Feb-03"],
        ["Jan 15", "Feb 15"],
        ["Pro 2020", "Pro 2021"],
        ["FY24 Q1", "FY24 Q2"],
        ["Sold 15 Jan 2024"],
    ],
)
def test_seasons_and_days_are_no_months(cells):
    assert values(cells) == cells


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("v", [NOW - 61, NOW - 73, NOW - 46, NOW - 35]),
        ("v", [NOW - 70, NOW - 65]),
        ("v", [NOW - 30, NOW - 3, NOW + 8]),
        ("v", [NOW + 2, NOW + 30]),
        ("Date of birth", [NOW - 95, NOW - 30, NOW - 2]),
        ("maturity", [NOW + 20, NOW + 25]),
    ],
)
def test_a_short_year_is_in_the_century_of_its_column(name, years):
    lines = [f"07/16/{year % 100:02}\n" for year in years]
    table = read(f"{name}\n" + "".join(lines))
    assert table.values(name).dt.year().to_list() == years
    alone = [read(f"{name}\n{line}", table.columns).values(name)[0].year for line in lines]
    assert alone == years


def test_a_column_from_the_first_release_keeps_its_century():
    stored = [Column("born", ColumnType.DATETIME, date_format="%d/%m/%y")]
    assert records("born\n16/07/66\n", stored) == [{"born": "2066-07-16"}]


@pytest.mark.parametrize(
    ("date_format", "cell", "expected"),
    [
        ("%s", 1705140000, "2024-01-13T10:00:00Z"),
        ("%s%3f", 1705140000000, "2024-01-13T10:00:00Z"),
        ("%s%9f", 1705104000 * 10**9, "2024-01-13"),
        ("%Y", 2024, "2024-01-01"),
        ("%Y%m%d", 20240113, "2024-01-13"),
        ("excel", 45304.25, "2024-01-13T06:00:00Z"),
    ],
)
def test_numbers_are_dates_only_where_they_can_be(date_format, cell, expected):
    row = {"v": cell, "units": 12, "sold": 4500}
    for body in (json.dumps([row]), f"v,units,sold\n{cell},12,4500\n"):
        assert records(body, date_format=date_format) == [row | {"v": expected}]
        assert "'v' was read as dates" in read(body, date_format=date_format).warnings[0]
        assert records(body, dates=("v",)) == [row | {"v": expected}]
        assert records(body, read(body, dates=("v",)).columns) == [row | {"v": expected}]


def test_dates_names_the_columns_that_a_format_is_for():
    body = "year,price\n1666,2010\n"
    assert records(body, date_format="%Y", dates=("year",)) == [
        {"year": "1666-01-01", "price": 2010}
    ]
    assert "is not a date" in refusal(read, "v\n12\n", dates=("v",)).detail


@pytest.mark.parametrize("body", ['[{"x": 1705104000000}]', "Order date\n45304\n"])
def test_numbers_that_may_be_dates_are_reported(body):
    assert "?dates=" in read(body).warnings[0]


def test_a_date_column_takes_serials_and_milliseconds_and_no_other_number():
    days = read("v\n2024-01-31\n").columns
    assert scored('[{"v": 1705140000000}, {"v": -315619200000}]', days) == [
        [1705140000],
        [-315619200],
    ]
    assert records("v\n45304\n2024-01-14\n", days) == [{"v": "2024-01-13"}, {"v": "2024-01-14"}]
    for number in (1705140000, 1728000000, 20100, 202401131000):
        assert "?date_format=" in refusal(scored, json.dumps({"v": number}), days).detail


@pytest.mark.parametrize(
    "cells", [["janv.-24", "mars-24"], ["Jan 24", "Mär 24"], ["enero de 2024", "marzo de 2024"]]
)
def test_months_are_read_in_other_languages(cells):
    assert values(cells) == ["2024-01-01", "2024-03-01"]
    assert values(cells[1:], read(column_file(cells)).columns) == ["2024-03-01"]


@pytest.mark.parametrize(
    ("time", "zone"),
    [
        ("15:30 IST", "IST=Asia/Kolkata"),
        ("10:00 IST", "IST=Europe/Dublin"),
        ("18:00 CST", "CST=Asia/Shanghai"),
    ],
)
def test_a_zone_with_several_meanings_has_to_be_stated_once(time, zone):
    cells = [f"2024-01-13 {time}"]
    assert f"?zones={zone[:4]}" in refusal(values, cells).detail
    assert values(cells, zones=(zone,)) == [TEN]
    assert values(cells, read(column_file(cells), zones=(zone,)).columns) == [TEN]
    in_utc = read(column_file([TEN])).columns
    assert scored(column_file(cells), in_utc[1:], zones=(zone,)) == [[1705140000]]


def test_a_zone_is_never_guessed_or_ignored():
    assert values(["2024-01-13 04:00 CST", "2024-01-13 05:00 EST"]) == [TEN, TEN]
    cells, columns = ["2024-01-13 15:30 IST"], read(column_file([TEN])).columns
    assert refusal(values, cells, columns).code == "ambiguous_date"
    assert refusal(values, cells, date_format="%Y-%m-%d %H:%M %Z").code == "ambiguous_date"
    assert refusal(values, cells, zones=("IST=Asia/Bombay",)).code == "unknown_zone"


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("app_version", "10.10.10 1.2.10", "10.10.10"),
        ("version", "10.10.10 1.2.10 unknown", "10.10.10"),
        ("Datum", "10.10.24 1.2.24", "2024-10-10"),
        ("Firmware", "10.10.10 10.11.12", "10.10.10"),
        ("v", "10.10.10 1.2.10 1.2.11 1.3.12 2.0.1", "10.10.10"),
        ("v", "31.12.24 30.11.24", "2024-12-31"),
        ("v", "31.12.24 1.2.24", "2024-12-31"),
        ("v", "10.10.24 01.02.24", "2024-10-10"),
        ("version_date", "10.10.24 1.2.24", "2024-10-10"),
    ],
)
def test_versions_are_told_from_dates(name, cells, first):
    assert records("\n".join([name, *cells.split()]))[0][name][:10] == first


def test_what_may_be_versions_or_dates_is_refused():
    cells = ["10.10.10", "1.2.10"]
    assert "?text=v or ?dates=v" in refusal(values, cells).detail
    assert values(cells, text=("v",)) == cells
    assert [day[:10] for day in values(cells, dates=("v",))] == ["2010-10-10", "2010-02-01"]
