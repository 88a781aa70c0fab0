import bz2
import gzip
import io
import json
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from tests.tables.samples import parquet, read, records, refusal, workbook

ROWS = [{"a": 1, "b": "x, y"}, {"a": None, "b": "it's"}]
ARFF = b"""% a comment
@RELATION t
@attribute a numeric
@attribute 'b' {'x, y', 'it\\'s'}
@data
1, 'x, y'
% don't read this
?,'it\\'s'
"""
BODIES = {
    "records": json.dumps({"rows": ROWS}).encode(),
    "list": json.dumps(ROWS, indent=2).encode("utf-8-sig"),
    "columns": b'{"columns": ["a", "b"], "rows": [[1, "x, y"], [NaN, "it\'s"]]}',
    "absent key": b'[{"a": 1, "b": "x, y"}, {"b": "it\'s"}]',
    "lines": "\r\n\r\n".join(map(json.dumps, ROWS)).encode(),
    "parquet": parquet(pl.DataFrame(ROWS)),
    "xlsx": workbook(data=[["a", "b"], [1, "x, y"], [None, "it's"]]),
    "arff": ARFF,
}


def zipped(body, **others):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"d/table": body, "__MACOSX/d/._table": "", "README.txt": ""}.items():
            archive.writestr(name, content)
        for name, content in others.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_zip_of_several_tables_needs_a_name():
    body = zipped("a\n1\n", other="b\n2\n")
    assert "['d/table', 'other']" in refusal(read, body).detail
    assert records(body, sheet="other") == [{"b": 2}]


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("UTF-16", "utf-16-be", "\ufeffé"),
        ("Windows-31J", "cp932", "①"),
        ("macintosh", "mac-roman", "é"),
    ],
)
def test_a_declared_charset_is_read(charset, codec, text):
    assert records(f"{text},b\n1,2\n".encode(codec), charset=charset) == [{text[-1]: 1, "b": 2}]


@pytest.mark.parametrize("codec", ["utf-8", "cp1252", "utf-16"])
def test_a_late_accent_is_read(codec):
    body = "a,b\n" + f"{'x' * 999},1\n" * 2_200 + "é,2\n"
    assert read(body.encode(codec)).frame.row(-1) == ("é", 2)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
@pytest.mark.parametrize("name", BODIES)
def test_every_format_is_recognised(name, pack):
    assert records(pack(BODIES[name])) == ROWS


@pytest.mark.parametrize("name", ["parquet", "xlsx", "records", "lines", "arff", "gzip"])
def test_a_file_flattened_by_curl_or_cut_short_is_refused(name):
    body = BODIES.get(name) or gzip.compress(BODIES["records"])
    damaged = (
        body.replace(b"\r", b"").replace(b"\n", b"") if name in ("lines", "arff") else body[:-9]
    )
    assert ("not JSON" if name == "records" else "--data-binary") in refusal(read, damaged).detail


def test_json_values_come_back_as_they_were_sent():
    rows = [
        {"n": 1, "s": "1", "b": True, "w": "true", "f": 0.1, "zip": "01234"},
        {"n": 2, "s": "2", "b": False, "w": "false", "f": 1e300, "zip": "10001"},
    ]
    assert json.dumps(records(json.dumps(rows))) == json.dumps(rows)


@pytest.mark.parametrize("digits", ["9007199254740993", "18446744073709551615", "1" * 30])
def test_long_json_integers_keep_every_digit(digits):
    assert records(f'[{{"id": {digits}}}, {{"id": 1}}]') == [{"id": digits}, {"id": "1"}]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('[{"a": 1}, 2]', "Row 2"),
        ("[1, 2]", "Row 1"),
        ('{"columns": ["a", "b"], "rows": [[1, 2], [3]]}', "Row 2 has 1 values"),
        ('{"a": [1, 2], "b": [3]}', "1 to 2 values"),
        ('{"old": [{"a": 1}], "new": [{"a": 1}]}', "each hold rows"),
        ('{"a": 1}\n{"a": }\n', "Line 2"),
        ('{"a": 1}\n\n{"a": 1e999}\n', "Line 3, column 'a'"),
        ("{'a': 1}", "not JSON"),
        ('{"a": "\\ud800"}', "not Unicode"),
        ('{"rows": []}', "no rows"),
        ("{}", "no rows"),
    ],
)
def test_json_that_is_no_table_is_refused(body, words):
    assert words in refusal(read, body).detail


def test_parquet_types_become_the_four_kinds():
    frame = pl.DataFrame(
        {
            "f32": pl.Series([0.1], dtype=pl.Float32),
            "nan": [float("nan")],
            "money": [Decimal("12.00")],
            "id": pl.Series([2**64 - 1], dtype=pl.UInt64),
            "kind": pl.Series(["a"], dtype=pl.Categorical),
            "day": [date(2024, 1, 31)],
            "at": pl.Series([datetime(2024, 1, 31, 9, tzinfo=UTC)]).dt.convert_time_zone(
                "Asia/Tokyo"
            ),
            "took": [timedelta(minutes=1)],
            "tags": [[1, 2]],
            "null": [None],
            "^a$": [1],
            "__index_level_0__": [5],
        }
    )
    expected = [
        0.1,
        None,
        12,
        str(2**64 - 1),
        "a",
        "2024-01-31",
        "2024-01-31T09:00:00Z",
        60,
        None,
        1,
    ]
    assert list(records(parquet(frame))[0].values()) == expected
    assert "'tags'" in read(parquet(frame)).warnings[0]


def test_a_sheet_keeps_precision_text_and_dates():
    header = [None, "x", "zip", "day", "at", "ok"]
    rows = [
        ["Title"],
        [],
        header,
        [None, 1.234567890123e-12, "01234", date(2024, 2, 1), time(9, 30), True],
    ]
    assert records(workbook(data=rows)) == [
        {"x": 1.234567890123e-12, "zip": "01234", "day": "2024-02-01", "at": "09:30:00", "ok": True}
    ]


def test_a_sheet_may_repeat_its_header_on_every_page():
    rows = [["a", "b"], [1.5, "x"], ["a", "b"], [2.5, "y"]]
    assert records(workbook(data=rows)) == [{"a": 1.5, "b": "x"}, {"a": 2.5, "b": "y"}]
    assert "repeat the header" in read(workbook(data=rows)).warnings[0]
    assert "Row 5, column 'a'" in refusal(read, workbook(data=[*rows, ["oops", "z"]])).detail


def test_a_stated_decimal_mark_applies_to_text_cells_only():
    body = workbook(data=[["x"], [1.234], ["1.234"]])
    assert records(body, decimal=",") == [{"x": 1.234}, {"x": 1234}]


def test_the_largest_sheet_is_read_unless_one_is_named():
    body = workbook(notes=[["note"], ["hi"]], data=[["a"], [1.5], [], [2.5], ["oops"]])
    assert "Row 5, column 'a'" in refusal(read, body).detail
    assert "?sheet=" in read(body, missing=("oops",)).warnings[0]
    assert records(body, sheet="notes") == records(body, sheet="1") == [{"note": "hi"}]
    assert "'notes'" in refusal(read, body, sheet="nope").detail


@pytest.mark.parametrize(
    "names",
    [["d/a.txt", "d/a.pdf"], ["a.csv", "datapackage.json"], ["licenses.csv"], ["a.csv.gz", "a.md"]],
)
def test_the_table_in_a_zip_is_told_from_its_papers(names):
    table, file = b"a,b\n1,2\n", io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(names[0], gzip.compress(table) if names[0].endswith("gz") else table)
        for name in names[1:]:
            archive.writestr(name, "{}")
    assert records(file.getvalue()) == [{"a": 1, "b": 2}]


@pytest.mark.parametrize(
    "body", [b"<html>\n<table></table>\n</html>\n", bz2.compress(b"a\n1\n"), b"ARROW1\0\0"]
)
def test_a_format_that_is_not_read_is_named(body):
    assert "which is not read" in refusal(read, body).detail
