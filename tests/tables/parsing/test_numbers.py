import pytest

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
        (["12.50", "3.25 CR"], [12.5, -3.25]),
        (["0000012.50", "0000003.25"], [12.5, 3.25]),
        (["012.5", "-03.5"], [12.5, -3.5]),
        (["1.10", "2.20", "3.15"], [1.1, 2.2, 3.15]),
        (["8:45:00", "26:45:13", "-0:00:30.5"], [31500, 96313, -30.5]),
        (["0 days 08:45:00", "1 day, 2:45:13", "-1 days +23:00:00"], [31500, 96313, -3600]),
        (["PT8H45M", "P1DT2H45M13S"], [31500, 96313]),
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


@pytest.mark.parametrize("cells", [["08:45:00", "24:00:00"], ["5m", "12m"], ["3:45", "12:10"]])
def test_times_of_day_and_distances_are_no_durations(cells):
    assert values(cells) == cells


def test_doubt_about_spellings_and_durations_is_reported():
    assert "became one number" in read(column_file(["250.0", "250.00", "1.75"])).warnings[0]
    assert "hours or in minutes" in read(column_file(["3:45", "72:10"])).warnings[0]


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
