import json
import random

import msgspec
import polars as pl
import pytest

from spanfit.tables.table import Column, ColumnType
from tests.tables.samples import column_file, parquet, read, records, refusal, values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2.0", " 3 ", "+4", "1e2"], [1, 2, 3, 4, 100]),
        (["1.5", "NA", "n/a", "?", "-", "#DIV/0!", "NaN", "None", " "], [1.5] + [None] * 8),
        (["1,5", "2", "1.234,25"], [1.5, 2.0, 1234.25]),
        (["1,234.5", "12,000", "1,23,456"], [1234.5, 12000.0, 123456.0]),
        (["1,234", "987"], [1234, 987]),
        (["1 234", "1\u00a0000", "5'000"], [1234, 1000, 5000]),
        (["$1,200.50", "-$3", "($4.25)"], [1200.5, -3.0, -4.25]),
        (["USD 12.50", "USD -3", "USD 1,200.25", "4"], [12.5, -3.0, 1200.25, 4.0]),
        (["R$ 12,50", "-R$\u00a01.200,25", "R$3"], [12.5, -1200.25, 3.0]),
        (["CHF 12", "CHF 1'200", "NA"], [12, 1200, None]),
        (["12.50 EUR", "(3.25 EUR)", "7\u00a0EUR"], [12.5, -3.25, 7.0]),
        (["45%", "7.5 %"], [45.0, 7.5]),
        (["\u22125", "\uff11\uff12", "3-"], [-5, 12, -3]),
        (["Yes", "No", "YES ", "Yes", ""], ["Yes", "No", "Yes", "Yes", None]),
        (["true", "false"], [True, False]),
        (["TRUE", "FALSE", "NA"], ["TRUE", "FALSE", None]),
        (["US", "NA", "NO"], ["US", "NA", "NO"]),
        (["MALE", "NA", "FEMALE", "?"], ["MALE", None, "FEMALE", None]),
        (["None", "Mild", "-"], ["None", "Mild", "-"]),
        (["Yes", "No", "None"], ["Yes", "No", "None"]),
        (["01234", "98765"], ["01234", "98765"]),
        (["9223372036854775807", "12"], ["9223372036854775807", "12"]),
        (["2", "3", "4", "5more"] * 2, ["2", "3", "4", "5more"] * 2),
        (["1.2.10", "1.2.11"], ["1.2.10", "1.2.11"]),
        (["10.0.0.1", "192.168.100.200"], ["10.0.0.1", "192.168.100.200"]),
        (["2024-01-31", "", "2024/2/1"], ["2024-01-31", None, "2024-02-01"]),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["1/2/24", "2/13/24"], ["2024-01-02", "2024-02-13"]),
        (["01.02.2024"], ["2024-02-01"]),
        (["31/01/24"], ["2024-01-31"]),
        (["31.01.24"], ["2024-01-31"]),
        (["02/01/24", "31/01/24"], ["2024-01-02", "2024-01-31"]),
        (["01.01.20", "01.12.24"], ["2020-01-01", "2024-12-01"]),
        (["28/06/05", "03/01/24"], ["2005-06-28", "2024-01-03"]),
        (["31/12/22", "31/12/23"], ["2022-12-31", "2023-12-31"]),
        (["01.01.99", "01.12.24"], ["1999-01-01", "2024-12-01"]),
        (["15/06/85", "15/01/24"], ["1985-06-15", "2024-01-15"]),
        (["5 Mar 2024", "March 6, 2024", "07-MAR-24"], ["2024-03-05", "2024-03-06", "2024-03-07"]),
        (["2024-01", "2024-02"], ["2024-01-01", "2024-02-01"]),
        (["1/13/2024 1:05 PM"], ["2024-01-13T13:05:00Z"]),
        (
            ["2024-01-31T10:00:00+02:00", "2024-01-31 10:00:00.5", "2024-01-31T10:00Z"],
            ["2024-01-31T08:00:00Z", "2024-01-31T10:00:00.500000Z", "2024-01-31T10:00:00Z"],
        ),
    ],
)
def test_cells_keep_their_meaning(cells, expected):
    table = read(column_file(cells))
    stored = msgspec.json.decode(msgspec.json.encode(table.columns), type=list[Column])
    assert stored == list(table.columns)
    assert json.dumps(values(cells)) == json.dumps(expected)
    assert [values([cell], stored)[0] for cell in cells] == expected


@pytest.mark.parametrize(
    ("cells", "separator", "code", "line", "fix"),
    [
        (["1.5", "2.5", "about 3", "4"], ",", "mixed_column", 4, "?text=v"),
        ([*map(str, range(50)), "unknown", "unknown"], ",", "mixed_column", 52, "?missing="),
        (["$1.50", "$2.50", "€3.50"], ",", "mixed_column", 4, "?text=v"),
        (["1.5", "2.5", "3,5"], ";", "mixed_column", 4, "?text=v"),
        (["1.5", "inf"], ",", "invalid_cell", 3, "finite"),
        (["1", "1e999"], ",", "invalid_cell", 3, "finite"),
        (["12", "1,234"], ";", "ambiguous_number", 3, "?decimal="),
        (["12", "1.234"], ";", "ambiguous_number", 3, "?decimal="),
        (["955", "870", "1.360", "1.402", "990"], ",", "ambiguous_number", 4, "?decimal="),
        (["01/02/2024", "03/04/2024"], ",", "ambiguous_date", 2, "?date_format="),
        (["24-01-31", "24-02-15"], ",", "ambiguous_date", 2, "?date_format=%y-%m-%d"),
        (["24/01/02", "24/01/31"], ",", "ambiguous_date", 2, "?date_format=%y/%m/%d"),
        (["24/01/02", "24/01/05"], ",", "ambiguous_date", 2, "?date_format=%y/%m/%d"),
        (["24-01-31"], ",", "ambiguous_date", 2, "?date_format=%d-%m-%y"),
        (["23.12.30", "24.01.02"], ",", "ambiguous_date", 2, "?date_format=%y.%m.%d"),
        (["24/01/02 9:00", "24/03/25 9:00"], ",", "ambiguous_date", 2, "?date_format=%y/%m/%d"),
        (["13/02/2024", "14/02/2024", "02/15/2024"], ",", "mixed_column", 4, "not a date"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], ",", "mixed_column", 4, "not a date"),
    ],
)
def test_doubt_is_refused_with_line_column_and_fix(cells, separator, code, line, fix):
    error = refusal(values, cells, separator=separator)
    assert error.code == code
    assert f"Line {line}, column 'v'" in error.detail
    assert fix in error.detail


def test_overrides_settle_doubt():
    assert values(["1,234"], separator=";", decimal=",") == [1.234]
    assert values(["1.234"], separator=";", decimal=",") == [1234]
    assert values(["01/02/2024"], date_format="%m/%d/%Y") == ["2024-01-02"]
    assert values(["01/02/2024 10:00"], date_format="%d/%m/%Y") == ["2024-02-01T10:00:00Z"]
    assert values(["20240131"], date_format="%Y%m%d") == ["2024-01-31"]
    assert values(["1.5", "-200", "-200.0", "gone"], missing=("-200", "gone")) == [1.5] + [None] * 3
    assert values(["1.50", "NA"], text=("v",)) == ["1.50", "NA"]
    assert "'v'?" in refusal(values, ["1"], text=("vv",)).detail
    assert refusal(values, ["2024"], date_format="%Q%").code == "invalid_date_format"


@pytest.mark.parametrize("mark", "/.-")
def test_a_year_that_is_said_to_come_first_stays_first(mark):
    days = [mark.join(day) for day in (["24", "01", "02"], ["24", "01", "31"], ["24", "02", "30"])]
    columns = read(column_file(days[:2]), date_format=mark.join(["%y", "%m", "%d"])).columns
    assert values(days[:2], columns) == ["2024-01-02", "2024-01-31"]
    assert values([f"{days[0]} 10:00"], columns) == ["2024-01-02T10:00:00Z"]
    assert "is not a date" in refusal(values, days, columns).detail


def test_a_year_first_format_leaves_dates_of_another_shape_alone():
    rows = records("a,b\n24/01/02,31.01.85\n", date_format="%y/%m/%d")
    assert rows == [{"a": "2024-01-02", "b": "1985-01-31"}]


@pytest.mark.parametrize("mark", "/.-")
def test_a_short_year_comes_last_once_that_is_stated_or_known(mark):
    days = [mark.join(day) for day in (["02", "01", "24"], ["31", "01", "24"])]
    stated = mark.join(["%d", "%m", "%y"])
    assert values(days, date_format=stated) == ["2024-01-02", "2024-01-31"]
    assert values(days[:1], read(column_file(days), date_format=stated).columns) == ["2024-01-02"]
    assert records(f"a,b\n25/02/2024,{days[1]}\n") == [{"a": "2024-02-25", "b": "2024-01-31"}]


@pytest.mark.parametrize("shape", ["15/{month:02}/{year}", "01.{month:02}.{year}"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_dozen_years_of_months_have_their_year_last(shape, direction):
    months = [(year, month) for year in range(12, 25) for month in range(1, 13)][::direction] * 3
    cells = [shape.format(year=year, month=month) for year, month in months]
    assert values(cells) == [f"20{year}-{month:02}-{shape[:2]}" for year, month in months]


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_year_of_days_with_the_year_first_is_doubted(shuffled):
    cells = [f"24/{month:02}/{day:02}" for month in range(1, 13) for day in range(1, 29)]
    if shuffled:
        random.Random(0).shuffle(cells)
    assert refusal(values, cells).code == "ambiguous_date"


def test_one_column_settles_doubt_in_another():
    assert records("a;b\n1.234;2,5\n") == [{"a": 1234, "b": 2.5}]
    assert records("a;b\n1,234;2,5\n") == [{"a": 1.234, "b": 2.5}]
    assert records("a;b\n1.234;2.5\n") == [{"a": 1.234, "b": 2.5}]
    assert records("a,b\n01/02/2024,25/02/2024\n") == [{"a": "2024-02-01", "b": "2024-02-25"}]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1,234", "987"], "read as 1234"),
        (["113803", "PC 17599", "373450", "A/5 21171", "330877"], "'PC 17599'"),
        ([f"{i}.5 mm" for i in range(30)], "units"),
        (["USD 1.50", "USD 2.50", "USD 3.50", "USD 4.50", "EUR 5.50"], "units"),
        (["US$ 1", "R$ 2"], "units"),
        (["$1", "€2"], "units"),
        ([f"XOF {i}.5" for i in range(30)], "units"),
        ([f"approx. {i}" for i in range(30)], "units"),
        ([f"{i} kilograms" for i in range(30)], "units"),
        (["red", "Red", "blue"], "'red' and 'Red'"),
    ],
)
def test_what_may_be_a_mistake_is_reported(cells, words):
    (warning,) = read(column_file(cells)).warnings
    assert words in warning


@pytest.mark.parametrize("shape", ["AB {}", "INV {:04}", "Invoice {:04}", "CAD{:03}", "USD {} net"])
def test_codes_stay_text_without_a_warning(shape):
    table = read(column_file([shape.format(i) for i in range(30)]))
    assert (table.column("v").type, table.warnings) == ("text", [])


def test_a_price_column_keeps_its_currency_and_its_type():
    prices = read("price\nUSD 12.50\nUSD 3.25\nUSD 7\n").columns
    assert [(column.type, column.unit) for column in prices] == [("number", "USD")]
    assert "is not a number" in refusal(read, "price\nEUR 1.50\n", prices).detail
    as_text = [Column("price", ColumnType.TEXT)]
    assert records("price\nUSD 1.50\n", as_text) == [{"price": "USD 1.50"}]


@pytest.mark.parametrize(
    ("body", "quoted"),
    [
        ('[{"v": null}, {"v": "10115"}, {"v": "80331"}]', True),
        ('{"v": "10115"}\n{"v": "80331"}\n', True),
        ('{"columns": ["v"], "rows": [["10115"], [""]]}', True),
        *(
            (parquet(pl.DataFrame({"v": ["10115", None, "80331"]}, {"v": dtype})), True)
            for dtype in (pl.String, pl.Categorical, pl.Enum(["10115", "80331"]))
        ),
        ('[{"v": "NA"}, {"v": 10115}]', False),
        ('[{"v": "1.5"}, {"v": "2"}]', False),
        (parquet(pl.DataFrame({"v": [10115, 80331]})), False),
        ('v\n"10115"\n"80331"\n', False),
    ],
    ids=lambda value: type(value).__name__,
)
def test_whole_numbers_that_came_as_strings_are_marked(body, quoted):
    column = read(body).column("v")
    assert (column.type, column.quoted) == ("number", quoted)
    assert read(body, [column]).column("v") == column
