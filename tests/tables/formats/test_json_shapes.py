import json

import pytest

from tests.tables.samples import read, records, scored

ROWS = [{"n": 1, "s": "a", "f": 0.5}, {"n": 2, "s": None, "f": 1.5}]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
SHAPES = {
    "columns": {name: dict(enumerate(cells)) for name, cells in COLUMNS.items()},
    "index": dict(enumerate(ROWS)),
    "split": {"columns": [*COLUMNS], "index": [0, 1], "data": [[*row.values()] for row in ROWS]},
    "table": {
        "schema": {"fields": [{"name": "index", "type": "integer"}], "primaryKey": ["index"]},
        "data": [{"index": i} | row for i, row in enumerate(ROWS)],
    },
    "lists": COLUMNS,
    "wrapped lists": {"data": COLUMNS},
    "wrapped": {"count": 2, "data": ROWS, "errors": []},
    "wrapped twice": {"ok": True, "result": {"records": ROWS}},
}
NESTED = [
    {"user": {"age": 20, "home": {"city": "Oslo"}}, "y": 0},
    {"user": None, "y": 1},
    {"user": {"age": 22, "home": None}, "y": 1},
]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_rows(shape):
    body, columns = json.dumps(SHAPES[shape]), read(json.dumps(ROWS)).columns
    assert records(body) == records(body, columns) == ROWS
    assert scored(body, columns) == [[1, 0.5], [2, 1.5]]


def test_an_index_of_names_is_a_column_either_way_round():
    by_column = {name: dict(zip("xy", cells, strict=True)) for name, cells in COLUMNS.items()}
    expected = [{"index": key} | row for key, row in zip("xy", ROWS, strict=True)]
    assert records(json.dumps(by_column)) == expected
    assert records(json.dumps(dict(zip("xy", ROWS, strict=True)))) == expected


@pytest.mark.parametrize("body", [json.dumps(NESTED), "\n".join(map(json.dumps, NESTED))])
def test_nested_objects_are_dotted_columns(body):
    assert records(body) == [
        {"user.age": 20, "user.home.city": "Oslo", "y": 0},
        {"user.age": None, "user.home.city": None, "y": 1},
        {"user.age": 22, "user.home.city": None, "y": 1},
    ]
    features = read(body).columns[:2]
    assert scored(body, features) == [[20], [None], [22]]
    alone = [scored(json.dumps({"user": row["user"]}), features)[0] for row in NESTED]
    assert alone == [[20], [None], [22]]


def test_a_column_of_json_text_stays_one():
    table = read(json.dumps(NESTED), text=("user",))
    assert table.frame.columns == ["user", "y"]
    assert records('{"user": {"age": 1}, "y": 0}', table.columns) == [{"user": '{"age":1}', "y": 0}]


@pytest.mark.parametrize(
    "body",
    [
        '{"data": {"shop": {"orders": {"nodes": [{"a": 1, "b": 2}, {"a": 3, "b": 4}]}}}}',
        '{"data": [{"a": 1, "b": 2}, {"a": 3, "b": 4}], "links": [{"rel": "self"}]}',
        '{"range": "A1:B3", "values": [["a", "b"], [1, 2], [3, 4]]}',
        '{"place": 7, "hourly": {"a": [1, 3], "b": [2, 4]}}',
        '{"columns": [{"name": "a"}, {"name": "b"}], "rows": [[1, 2], [3, 4]]}',
    ],
)
def test_the_table_in_an_answer_of_an_api_is_found(body):
    assert records(body) == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]
    assert scored(body, read(body).columns) == [[1, 2], [3, 4]]


def test_an_index_that_is_left_out_is_reported():
    body = '{"columns": ["a"], "index": %s, "data": [[1]]}'
    assert "reset_index" in read(body % '["x"]').warnings[0]
    assert not read(body % "[0]").warnings


def test_a_series_is_a_column_unless_its_keys_are_known_columns():
    body = '{"0": 1.5, "1": null, "2": 3}'
    assert records(body) == [{"value": 1.5}, {"value": None}, {"value": 3}]
    columns = read('[{"0": 1.5, "1": 2, "2": 3}]').columns
    assert scored(body, columns) == [[1.5, None, 3]]
    assert records(body, columns) == [{"0": 1.5, "1": None, "2": 3}]
