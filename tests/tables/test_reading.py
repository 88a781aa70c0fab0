import json

import pytest

from tests.tables.samples import column_file, read, records, refusal, values


def known(cells, separator=",", **options):
    return read(column_file(cells, separator), **options).columns


def test_an_append_is_read_with_the_known_types():
    assert values(["123"], known(["01234"])) == ["123"]
    assert values(["NA"], known(["US", "DE"])) == ["NA"]
    assert values(["NA"], known(["red", "blue"])) == [None]
    assert values(["1", "false"], known(["Yes", "No"])) == ["Yes", "No"]
    assert values(["-200"], known(["1.5"], missing=("-200",))) == [None]
    assert values(["01/02/2024", "2024-03-04"], known(["13/02/2024"])) == [
        "2024-02-01",
        "2024-03-04",
    ]
    assert values(["1,234"], known(["1,5"], ";"), ";") == [1.234]
    assert values(["1.234", "2.5"], known(["1,5"], ";")) == [1.234, 2.5]
    assert values(["1.234"], known(["7"])) == [1.234]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (["1.5"], "many"),
        (["Yes", "No"], "Maybe"),
        (["13/02/2024"], "02/13/2024"),
        (["2024-02-13"], "01/02/2024"),
        (["1,5"], "1.234"),
        (["1.5"], "1,234"),
        (["12"], "9223372036854775807"),
    ],
)
def test_an_append_that_does_not_fit_is_refused(first, later):
    assert f"Line 2, column 'v': '{later}'" in refusal(values, [later], known(first)).detail


def test_a_whole_column_does_not_take_grouped_digits_for_a_fraction():
    columns = read("a;b\n1360;2,5\n").columns
    assert refusal(read, "a;b\n1,360;2,5\n", columns).code == "ambiguous_number"
    assert records("a;b\n1.360;2,5\n", columns) == [{"a": 1360, "b": 2.5}]


def test_an_append_widens_types_and_adds_columns():
    first = read("a,b\n1,\n")
    later = read("new,B,a\nx,2024-01-31,1.5\n", first.columns)
    assert [(c.name, c.type) for c in later.columns] == [
        ("a", "number"),
        ("b", "datetime"),
        ("new", "text"),
    ]
    assert (first.column("a").whole, later.column("a").whole) == (True, False)
    assert (first.column("b").empty, later.column("b").empty) == (True, False)
    assert "'new'" in later.warnings[0]


def test_an_absent_column_is_named_with_its_near_miss():
    error = refusal(read, "a,tenur\n1,2\n", read("a,tenure\n1,2\n").columns)
    assert error.code == "missing_column"
    assert "'tenure'" in error.detail
    assert "'tenur'" in error.detail


def test_a_spare_column_is_not_said_to_stand_in_for_an_absent_one():
    error = refusal(read, "customer,a\nann,2\n", read("a,tenure\n1,2\n").columns)
    assert "lack the column 'tenure'. Their unused columns are ['customer']." in error.detail


def test_an_append_needs_no_header():
    assert records("3,x", read("a,b\n1,y\n").columns) == [{"a": 3, "b": "x"}]
    assert records("u,x\n", read("a,b\nv,y\n").columns) == [{"a": "u", "b": "x"}]
    assert records("3,x\n", read("1,y\n2,z\n").columns) == [{"c1": 3, "c2": "x"}]


def test_every_published_file_has_its_true_shape(shared_data):
    manifest = json.loads((shared_data / "manifest.json").read_text())
    entries = [entry for entry in manifest if entry["path"].startswith("raw/")]
    assert len(entries) == 14
    for entry in entries:
        body = (shared_data / entry["path"]).read_bytes()
        if "Algerian" in entry["path"]:
            assert "Line 126 " in refusal(read, body).detail
        else:
            assert read(body).frame.shape == (entry["rows"], entry["columns"]), entry["path"]


def test_csv_spectrum_reads_back(shared_data):
    files = sorted((shared_data / "csv-spectrum/csvs").glob("*.csv"))
    assert len(files) == 11
    for file in files:
        expected = json.loads((shared_data / f"csv-spectrum/json/{file.stem}.json").read_text())
        expected = [{name: cell or None for name, cell in row.items()} for row in expected]
        assert records(file.read_bytes(), text=tuple(expected[0])) == expected, file.name
