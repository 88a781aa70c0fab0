"""A table that is too large for memory reads exactly as it would whole."""

import gzip
import json
from contextlib import contextmanager

import polars as pl
import pytest

from spanfit import temporary
from spanfit.errors import SpanfitError
from spanfit.tables import gathering, spooling
from spanfit.tables.formats import delimited, dialects, grid, json_text
from spanfit.tables.formats import parquet as parquet_reader
from spanfit.tables.reading import read_tables
from tests.tables.samples import column_file, parquet, read

ROWS, ODD_ROW = 2_000, 1_234


@contextmanager
def small_memory():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(temporary, "IN_MEMORY_BYTES", 1_000)
        patch.setattr(spooling, "IN_MEMORY_BYTES", 8_000)
        patch.setattr(dialects, "BLOCK_BYTES", 8_000)
        patch.setattr(json_text, "BLOCK_BYTES", 3_001)
        patch.setattr(grid, "_CELLS_PER_PART", 1_000)
        patch.setattr(parquet_reader, "_CELLS_PER_PART", 1_000)
        patch.setattr(parquet_reader, "_QUERY_BYTES", 1_000)
        yield


def outcome(body, *known, **options):
    try:
        table = read(body, *known, **options)
    except SpanfitError as error:
        return error.code, error.detail
    return table.columns, table.frame.schema, table.frame.rows(), table.warnings


def same_in_parts(body, *known, **options):
    body = body.encode() if isinstance(body, str) else body
    whole = outcome(body, *known, **options)
    with small_memory():
        assert outcome(temporary.collect([body]), *known, **options) == whole
    return whole


def with_one(odd, usual):
    return [odd if row == ODD_ROW else usual(row) for row in range(ROWS)]


def whole(row):
    return 100 + row % 800


def day(row):
    return f"{1 + row % 12:02}/{1 + row % 11:02}/2024"


CELLS = {
    "a fraction": (with_one("2.5", whole), "number"),
    "a leading zero": (with_one("0123", whole), "text"),
    "a padded code": (with_one("038.9", lambda row: f"{whole(row)}.5"), "text"),
    "a version": (with_one("3.10", lambda row: f"3.{1 + row % 9}"), "text"),
    "a credit": (with_one("5.00 CR", whole), "number"),
    "a long duration": (with_one("26:00:00", lambda row: f"{10 + row % 9}:00:00"), "number"),
    "an old birth": (with_one("25/01/66", lambda row: f"25/01/{70 + row % 30}"), "datetime"),
    "a long id": (with_one("9" * 20, whole), "text"),
    "grouped digits": (with_one("1,234,567", whole), "number"),
    "a currency": (with_one("$5", whole), "number"),
    "one value": (with_one("7", lambda _: ""), "number"),
    "one yes": (with_one("yes", lambda _: "no"), "boolean"),
    "one maybe": (with_one("maybe", lambda row: ("yes", "no")[row % 2]), "text"),
    "a region beside NA": (with_one("EU", lambda row: ("NA", "home")[row % 2]), "text"),
    "a day past 12": (with_one("25/01/2024", day), "datetime"),
    "words from halfway": ([f"w{row}" if row > 500 else row for row in range(ROWS)], "text"),
    "a scale with a word twice": (
        ["5more" if r in (700, 1700) else r % 4 for r in range(ROWS)],
        "text",
    ),
    "a stray word": (with_one("broken", whole), "mixed_column"),
    "a likely thousand": (with_one("1.365", whole), "ambiguous_number"),
    "no day past 12": (with_one("01/01/2024", day), "ambiguous_date"),
}


@pytest.mark.parametrize("name", CELLS)
def test_one_cell_decides_as_it_does_in_a_small_file(name):
    cells, expected = CELLS[name]
    first, *_ = same_in_parts(column_file(cells))
    assert expected == (first if isinstance(first, str) else first[1].type)


ODD_NUMBERS = [
    "",
    "NA",
    "NaN",
    " 7 ",
    " 07",
    "07",
    "0,5",
    "-2,5",
    "1.234",
    "inf",
    "9" * 17,
    "70000",
]


@pytest.mark.parametrize("odd", ODD_NUMBERS)
@pytest.mark.parametrize("beside", ["1,5", "1.5", "1"])
def test_numbers_that_are_parsed_early_read_as_their_text_does(odd, beside, monkeypatch):
    body = "a;b;c;d\n" + "".join(f"{beside};{cell};7;None\n" for cell in with_one(odd, whole))
    early = same_in_parts(body)
    monkeypatch.setattr(gathering, "compacted", lambda columns, _: [None] * len(columns))
    assert outcome(body) == early


def test_decimal_commas_are_remembered_for_appends():
    columns, _, rows, _ = same_in_parts("a;b\n" + "".join(f"{n},25;{n}\n" for n in range(ROWS)))
    assert rows[-1] == (ROWS - 0.75, ROWS - 1)
    assert read("a;b\n1,250;3\n", columns).frame.rows() == [(1.25, 3)]


def test_integers_that_grow_from_part_to_part_stay_exact():
    numbers = [(-1) ** row * row**4 for row in range(ROWS)]
    assert [row[1] for row in same_in_parts(column_file(numbers))[2]] == numbers


@pytest.mark.parametrize("odd", ["2.5", "0123", "broken", "-200"])
def test_an_append_is_alike(odd):
    known = read(column_file([1, 2])).columns
    same_in_parts(column_file(with_one(odd, whole)), known, missing=("-200",))


@pytest.mark.parametrize("odd", ["", " ", '""', '"a\n\nb"', "1,2", "v", "\r"])
@pytest.mark.parametrize("row", [0, ODD_ROW])
def test_a_lone_column_reads_as_it_does_line_by_line(odd, row, monkeypatch):
    body = "v\n" + "".join(f"{odd if at == row else f'w{at % 9}x'}\n" for at in range(5_000))
    in_blocks = outcome(body, header=True, separator=",")
    monkeypatch.setattr(delimited, "regular_block", lambda *_: None)
    assert outcome(body, header=True, separator=",") == in_blocks


def as_lines(rows):
    return "\n\n".join(map(json.dumps, rows))


WRITERS = {
    "lines": as_lines,
    "list": json.dumps,
    "rows": lambda rows: json.dumps({"rows": rows, "after": [[1]]}, indent=1),
    "wrapped": lambda rows: json.dumps({"page": {"note": "[", "items": rows}}),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_json_whose_late_rows_differ_is_alike(write):
    odd = {"n": 2.5, "id": 2**70, "code": "7", "late": True, "user": {"age": 3}, "tags": [[1], {}]}
    usual = {"n": 1, "id": 2, "user": None, "text": '"],[{\\', "nan": float("nan")}
    columns, _, rows, _ = same_in_parts(write(with_one(odd, lambda r: usual | {"code": r % 2})))
    assert {"late", "user.age", "text"} < {column.name for column in columns}
    assert len(rows) == ROWS


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_late_fault_in_json_is_placed_alike(write):
    text = write(with_one({"n": "odd"}, lambda row: {"n": row}))
    assert "'odd'" in same_in_parts(text)[1]
    assert same_in_parts(text.replace('"odd"', "odd"))[0] == "invalid_json"


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_json_with_too_many_rows_is_refused_before_they_are_parsed(write):
    text = write(with_one({"n": "odd"}, lambda row: {"n": [row], "t": '"}],[{\\'})) + "\n"
    with small_memory():
        broken = temporary.collect([text.replace('"odd"', "odd").encode()])
        assert outcome(broken, most_rows=ROWS - 10)[0] == "too_many_rows"
        assert len(outcome(temporary.collect([text.encode()]), most_rows=ROWS)[2]) == ROWS


def test_lists_of_values_are_alike():
    rows = [[row, "a"] for row in range(ROWS)]
    assert len(same_in_parts(json.dumps({"rows": rows, "columns": ["n", "t"]}))[2]) == ROWS
    assert same_in_parts(json.dumps([*rows, [1]]))[0] == "ragged_row"


def test_parquet_is_alike():
    times = pl.Series(with_one(1, lambda row: row * 86_400 * 10**6)).cast(pl.Datetime("us"))
    frame = pl.DataFrame({"at": times, "x": with_one(0.5, float), "t": with_one("07", str)})
    columns, *_ = same_in_parts(parquet(frame))
    assert [column.type for column in columns] == ["datetime", "number", "text"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_packed_text_in_any_encoding_is_alike(encoding):
    body = gzip.compress(
        column_file(with_one("Köln", lambda row: f"Bonn-{row}-Nord")).encode(encoding)
    )
    assert same_in_parts(body)[2][ODD_ROW][1] == "Köln"


@pytest.mark.parametrize(("last", "width"), [(ROWS * 7, 2), (7, 3)])
def test_an_unnamed_column_is_an_index_only_if_no_number_repeats(last, width):
    numbers = [*range(0, ROWS * 7, 7), last]
    columns, *_ = same_in_parts(",v,w\n" + "".join(f"{n},0.5,a\n" for n in numbers))
    assert len(columns) == width


def test_the_rows_do_come_in_parts():
    with small_memory():
        tables = list(read_tables(temporary.collect([column_file(range(ROWS)).encode()])))
    assert max(map(len, tables)) < ROWS / 2
