import itertools
import json

import numpy as np
import polars as pl
import pytest

from spanfit.tables.formats import dialects
from spanfit.tables.formats.header_layout import layouts_of
from spanfit.tables.options import ReadOptions
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.reading import read_table
from spanfit.tables.table import Column, ColumnType
from tests.tables.samples import parquet, read, refusal

COLUMNS = read(
    "z,a,ok,day,m\n1,u,Yes,13/01/2024,2.5\n2,7,No,14/01/2024,3\n", missing=("-200",)
).columns
READER = CellReader(COLUMNS)
ROW = {"z": 3, "a": "u", "ok": "Yes", "day": "1970-01-02", "m": 0.5}
READ = [3, 1, 86_400, 0.5, "u"]


def plain(cells):
    """Each row's numbers and then its texts, with None for missing."""
    return [
        [None if np.isnan(number) else number for number in numbers]
        + [[*levels, None][code] for code, levels in zip(codes, cells.levels, strict=True)]
        for numbers, codes in zip(cells.numbers.tolist(), cells.codes.tolist(), strict=True)
    ]


def bodies(row):
    """That row in each shape that has a path of its own."""
    line = ",".join("" if cell is None else str(cell) for cell in row.values()) + "\n"
    yield json.dumps(row).encode()
    yield json.dumps({"columns": list(row), "rows": [list(row.values())] * 2}).encode()
    yield (json.dumps(row) + "\n" + json.dumps(row)).encode()
    yield (",".join(row) + "\n" + line).encode()
    yield (",".join(row) + "\n" + line * 2_000).encode()
    yield parquet(pl.DataFrame([row]))


@pytest.mark.parametrize(
    ("name", "spellings", "position", "expected"),
    [
        ("z", [3, 3.0, "3", " 3.0 "], 0, 3),
        ("z", [None, "", "NA", -200, "-200.0", float("nan")], 0, None),
        ("ok", [False, "no", 0, "F"], 1, 0),
        ("day", ["03/01/1970", "1970-01-03T00:00:00Z"], 2, 2 * 86_400),
        ("a", [7, "7", " 7 "], 4, "7"),
        ("a", [None, "", "NA", -200], 4, None),
    ],
)
def test_spellings_agree_in_every_format(name, spellings, position, expected):
    for spelling in spellings:
        for body in bodies(ROW | {name: spelling}):
            last = plain(READER.read(body).cells.take(slice(-1, None)))
            assert last == [[*READ[:position], expected, *READ[position + 1 :]]], body[:99]


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("m", "many"),
        ("m", "1e999"),
        ("m", float("inf")),
        ("ok", "maybe"),
        ("day", 5),
        ("day", "01/13/2024"),
    ],
)
def test_a_cell_that_does_not_fit_is_refused_in_every_format(name, cell):
    for body in bodies(ROW | {name: cell}):
        assert f"column {name!r}" in refusal(READER.read, body).detail


def test_order_case_and_extra_columns_do_not_matter():
    for names in itertools.islice(itertools.permutations(ROW), 0, None, 29):
        for body in bodies({"extra": "?!"} | {name.upper(): ROW[name] for name in names}):
            assert plain(READER.read(body).cells.take(slice(1))) == [READ]


def test_a_column_absent_from_every_row_is_refused_unless_optional():
    row = {name: cell for name, cell in ROW.items() if name != "m"}
    for body in bodies(row | {"mm": 1}):
        assert "'m'" in refusal(READER.read, body).detail
        assert plain(CellReader(COLUMNS, optional={"m"}).read(body).cells)[0][3] is None
    assert [cells[3] for cells in plain(READER.read_document([row, ROW]).cells)] == [None, 0.5]


def test_rows_without_names_follow_the_columns():
    cells = list(ROW.values())
    assert plain(READER.read_document({"rows": [cells]}).cells) == [READ]
    assert plain(READER.read(",".join(map(str, cells)).encode()).cells) == [READ]
    assert refusal(READER.read_document, [cells, cells[:-1]]).code == "ragged_row"
    assert plain(CellReader(COLUMNS, {"m"}).read_document([cells[:-1]]).cells)[0][3] is None


def test_arrays_are_read_like_lists():
    reader = CellReader(read("x,k,y\n1.5,07,2\n").columns)
    array = np.array([[1, 7, np.nan], [3, 8, 4]], np.float32)
    expected = [[1, None, "7"], [3, 4, "8"]]
    assert plain(reader.read_document({"rows": array}).cells) == expected
    assert plain(reader.read_columns(dict(zip("xky", array.T, strict=True))).cells) == expected
    assert refusal(reader.read_columns, {"x": [1], "k": [], "y": [1]}).code == "ragged_columns"
    assert "Row 1" in refusal(reader.read_document, {"rows": array + np.inf}).detail


def test_a_number_finds_its_level_however_it_is_spelt():
    assert plain(READER.read_document(ROW | {"a": 7.0}).cells)[0][4] == "7"


def test_a_row_of_empty_cells_is_imputed():
    assert plain(READER.read(b"z,a,ok,day,m\n,,,,\n").cells) == [[None] * 5]
    assert plain(CellReader(COLUMNS[:1]).read(b"z\n\n").cells) == [[None]]


def test_overrides_hold_for_one_request():
    body = json.dumps(ROW | {"z": 9, "day": "01/02/1970"}).encode()
    options = ReadOptions(missing=("9",), date_format="%m/%d/%Y")
    assert plain(READER.read(body, options).cells)[0][:3] == [None, 1, 86_400]
    assert plain(READER.read(body).cells)[0][:3] == [9, 1, 31 * 86_400]


def test_a_large_file_comes_in_slices_that_add_up(monkeypatch):
    monkeypatch.setattr(dialects, "BLOCK_BYTES", 2_500)
    reader = CellReader(COLUMNS[:2])
    body = "id,z,a\n" + "".join(f"0{i},{i},level{i // 700}\n" for i in range(3_000))
    assert len(list(reader.slices(body.encode()))) > 3
    batch = reader.read(body.encode(), keep=["id"])
    assert plain(batch.cells) == [[i, f"level{i // 700}"] for i in range(3_000)]
    assert batch.kept == {"id": [f"0{i}" for i in range(3_000)]}
    assert "Line 3002," in refusal(reader.read, f"{body}1,x,y\n".encode()).detail


@pytest.mark.parametrize("lines", [False, True])
def test_each_object_has_its_keys_matched_as_if_it_were_alone(lines):
    rows = [ROW, {name.upper(): cell for name, cell in ROW.items()}, {"Z": 9} | ROW]
    body = ("\n".join(map(json.dumps, rows)) if lines else json.dumps(rows)).encode()
    batch = READER.read(body)
    assert plain(batch.cells) == [READ] * 3
    assert batch.warnings == []
    assert read_table(body, known=COLUMNS).values("z").to_list() == [3, 3, 3]


def test_names_that_differ_only_in_case_stay_apart():
    reader = CellReader(read("x,X\n1.5,2.5\n").columns)
    assert plain(reader.read_document([{"x": 1}, {"X": 2}]).cells) == [[1, None], [None, 2]]
    assert "look alike" in read('[{"size": 1}, {"Size": 2}]').warnings[0]


def test_a_key_that_some_rows_lack_is_named():
    misspelt = {name.replace("day", "dya"): cell for name, cell in ROW.items()}
    body = json.dumps([ROW, misspelt, ROW]).encode()
    for warnings in (READER.read(body).warnings, read_table(body, known=COLUMNS).warnings):
        assert "in 1 of 3 rows: row 2 lacks 'day'. Is 'dya' misspelt?" in warnings[0]
    assert READER.read_document([ROW | {"day": None, "extra": 1}, ROW]).warnings == []


def test_an_optional_column_that_was_not_sent_is_named():
    reader = CellReader(COLUMNS, {"m"})
    row = {name: cell for name, cell in ROW.items() if name != "m"}
    for body in (*bodies(row), json.dumps([list(row.values())]).encode()):
        for keep in ([], ["z"]):
            [warning] = reader.read(body, keep=keep).warnings
            assert "['m']" in warning


def test_short_floats_find_their_levels_and_markers():
    reader = CellReader(read("k,x\n0.1,1.5\n", text=("k",), missing=("-99.9",)).columns)
    array = np.array([[0.1, -99.9]], np.float32)
    assert plain(reader.read_document({"rows": array}).cells) == [[None, "0.1"]]
    assert plain(reader.read_columns({"k": array[:, 0], "x": array[:, 1]}).cells) == [[None, "0.1"]]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ('"\\ud800"', "not Unicode"),
        ("1" * 400, "not a finite number"),
        ("1" * 5000, "thousands of digits"),
        ("[" * 500 + "]" * 500, "nested too deeply"),
    ],
    ids=["lone surrogate", "beyond a float", "beyond an int", "nested"],
)
def test_json_that_no_cell_can_hold_is_refused(cell, words):
    body = b'[{"z": %b}]' % cell.encode()
    assert words in refusal(CellReader(COLUMNS[:1]).read, body).detail
    assert words in refusal(read_table, body, known=COLUMNS[:1]).detail


@pytest.mark.parametrize(
    ("table", "features", "body"),
    [
        ("c1 c2 c3 c4", "c2 c4", "5,7,3\n"),
        ("c1 c2 c3 c4", "c2 c3", "5,3,7\n"),
        ("c1 c2 c3 c4", "c2 c3", "p,5,3,7\n"),
        ("c1 id a b", "a b", "9,5,3\n"),
    ],
)
def test_a_file_without_a_header_may_be_the_training_table_less_its_target(table, features, body):
    columns = [Column(name, ColumnType.NUMBER) for name in features.split()]
    reader = CellReader(columns, layouts=layouts_of(table.split(), ["c1"]))
    assert reader.read(body.encode() * 2).cells.numbers.tolist() == [[5, 3]] * 2


@pytest.mark.parametrize("copies", [1, 2000])
def test_text_is_tidied_alike_in_a_small_file_and_a_large_one(copies):
    reader = CellReader(read("a,b\nred,1\nblue,2\n", missing=("NA",)).columns[:1])
    written = ["red", "red ", "NA", " ", "", "gru\u0308n", "gr\u00fcn"]
    cells = reader.read(("a,b\n" + "".join(f"{a},1\n" for a in written) * copies).encode()).cells
    assert [a for [a] in plain(cells)] == [
        "red",
        "red",
        None,
        None,
        None,
        "gr\u00fcn",
        "gr\u00fcn",
    ] * copies
