import pytest

from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.table import Column, ColumnType
from tests.tables.samples import column_file, read, records, refusal, scored, values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([" $1,200.50 ", " $ (4.25)", " $-   ", "- $3.00"], [1200.5, -4.25, 0, -3]),
        (["1.234,-", "12,50", "7,\N{EN DASH}"], [1234, 12.5, 7]),
        (["Fr. 12.-", "Fr. 1'200.50"], [12, 1200.5]),
        (["12,50 kr.", "1.200,00 kr."], [12.5, 1200]),
        (["Rs. 1,23,456.50", "Rs.50"], [123456.5, 50]),
        (["12.50EUR", "3EUR"], [12.5, 3]),
        (["SGD1,200.50", "SGD3.00"], [1200.5, 3]),
        (["₩1200", "₩35"], [1200, 35]),
        (["1200円", "35円"], [1200, 35]),
        (["(1 234,50)", "\N{EN DASH}3,25"], [-1234.5, -3.25]),
        (["12.50+", "3.25-", "4.00 -"], [12.5, -3.25, -4]),
        (["12.50 CR", "3.25 DR", "1,200.00Cr"], [12.5, -3.25, 1200]),
        (["12.50 C", "1,003.25D"], [12.5, -1003.25]),
        (["1.200,50 H", "3,25 S"], [1200.5, -3.25]),
        (["12.50", "3.25 CR"], [12.5, -3.25]),
        (["0000012.50", "0000003.25"], [12.5, 3.25]),
        (["012.5", "-03.5"], [12.5, -3.5]),
        (["1.10", "2.20", "3.15"], [1.1, 2.2, 3.15]),
        (["8:45:00", "26:45:13", "-0:00:30.5"], [31500, 96313, -30.5]),
        (["0 days 08:45:00", "1 day, 2:45:13", "-1 days +23:00:00"], [31500, 96313, -3600]),
        (["PT8H45M", "P1DT2H45M13S"], [31500, 96313]),
        (["1.02:45:13", "1 hr 30 mins", "2 hours, 5 minutes"], [96313, 5400, 7500]),
        (["26:45", "8:30", "-0:15"], [26.75, 8.5, -0.25]),
        (["59:30", "1:02:10"], [3570, 3730]),
        (["1:23.5", "2:00"], [83.5, 120]),
        (["R 12.50", "-R 1 200.00", "3"], [12.5, -1200, 3]),
        (["R12,50", "R1 200,00"], [12.5, 1200]),
        (["R$.50", "R$3.25"], [0.5, 3.25]),
        (["S/. 12.50", "S/ 3.00"], [12.5, 3]),
        (["N1,200.50", "N3.00"], [1200.5, 3]),
        (["12,50 lei", "3 lei"], [12.5, 3]),
        (["$12.50 USD", "$3.00 USD"], [12.5, 3]),
        (["8h 45m", "45m", "2m 3s"], [31500, 2700, 123]),
    ],
)
def test_an_amount_is_read_as_it_is_meant(cells, expected):
    columns = read(column_file(cells)).columns
    assert values(cells) == expected
    assert [scored(column_file([cell]), columns)[0][0] for cell in cells] == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["038.9", "250.00", "401.9"],
        ["10.9", "10.10", "10.11"],
        ["12E5", "1234", "5678"],
        ["1E2", "3E10"],
        ["+4712345678", "+4787654321"],
    ],
)
@pytest.mark.parametrize("copies", [1, 2_000])
def test_codes_keep_their_spelling(cells, copies):
    table = read(column_file(cells * copies))
    assert table.values("v").to_list() == cells * copies
    assert "?numbers=v" in table.warnings[0]
    assert values(cells * copies, numbers=("v",))[:3] == [*map(float, (cells * copies)[:3])]


@pytest.mark.parametrize(
    "cells",
    [
        *(["08:45:00", "24:00:00"], ["5m", "12m"], ["3:45", "12:10"], ["50:50", "70:30"]),
        *(["78:55", "102:99"], ["A 12", "A 13"], ["R 12", "R 13"], ["R10.13", "R11.10"]),
        *(["34C", "36D"], ["12.50 C", "13.25 C"], ["12.50 C", "13.25 S"]),
        *(["V 1.10", "V 2.05"], ["R 12.50", "Q 3.00"]),
    ],
)
def test_times_of_day_distances_ratios_and_codes_are_no_amounts(cells):
    assert values(cells) == cells


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        ("Hours worked", "8:30", 30_600),
        ("pace", "5:30", 330),
        ("duration", "00:05:30", 330),
        ("price", "R 12", 12),
        ("price", "Lek 12.50", 12.5),
    ],
)
def test_a_name_tells_what_a_column_holds(name, cell, expected):
    assert records(f"{name},n\n{cell},1\n")[0][name] == expected


def test_hours_or_minutes_are_not_guessed_for_a_column_of_seconds():
    assert (
        "Write it as h:mm:ss" in refusal(scored, "v\n1:30\n", read("v\n26:45:00\n").columns).detail
    )


def test_any_one_unit_can_be_left_out_on_request():
    cells = [f"{i}.5 kg" for i in range(30)]
    assert "?numbers=" in read(column_file(cells)).warnings[0]
    assert values(["7 kg"], read(column_file(cells), numbers=("v",)).columns) == [7]


def test_a_cell_that_is_wrapped_for_excel_is_its_content():
    body = 'zip,price,day\n="0123",="1.5",="2024-01-13"\n="",2,=""\n'
    rows = [
        {"zip": "0123", "price": 1.5, "day": "2024-01-13"},
        {"zip": None, "price": 2, "day": None},
    ]
    assert records(body) == records(body, read(body).columns) == rows
    assert CellReader(read(body).columns).read(body.encode()).cells.levels == [["0123"]]


def test_a_text_column_from_the_first_release_keeps_the_wrapping():
    stored, body = [Column("zip", ColumnType.TEXT)], b'zip\n="0123"\n'
    assert records(body, stored) == [{"zip": '="0123"'}]
    assert CellReader(stored).read(body).cells.levels == [['="0123"']]


def test_doubt_about_spellings_is_reported():
    assert "became one number" in read(column_file(["250.0", "250.00", "1.75"])).warnings[0]


def test_a_cell_in_another_unit_is_not_to_be_marked_missing():
    detail = refusal(scored, "v\n45%\n", read("v\n0.45\n").columns).detail
    assert "no unit" in detail
    assert "?missing=" not in detail


def test_a_refusal_names_every_stray():
    cells = [f"{i}.5" for i in range(40)] + ["about 3", "tbd", "tbd", "lost"]
    assert "'tbd', 'lost'" in refusal(values, cells).detail
    assert "'tbd', 'lost'" in refusal(values, cells, read(column_file(cells[:9])).columns).detail


def test_a_refusal_names_every_column_at_fault():
    assert "'y' in 'b'" in refusal(read, "a,b\n" + "1.5,2.5\n" * 30 + "x,1\n2,y\n").detail


def test_a_marker_with_a_decimal_comma_is_not_split():
    body = "a;b\n-200,0;1\n0;2\n2,5;3\n"
    assert "-200.0 for one" in refusal(read, body, missing=("-200", "0")).detail
    assert [row["a"] for row in records(body, missing=("-200.0",))] == [None, 0, 2.5]
    assert [row["a"] for row in records(body, missing=("-200.0", "0.0"))] == [None, None, 2.5]
