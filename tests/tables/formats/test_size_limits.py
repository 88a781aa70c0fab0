import gzip
import io
import struct
import tracemalloc
import zipfile

import polars as pl
import pytest

from spanfit import limits
from spanfit.tables.formats.dialects import Dialect, regular_block
from spanfit.tables.prediction_input.batches import CellReader
from tests.tables.samples import parquet, read, refusal, workbook

MEGABYTE = limits.MEGABYTE
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def small_bodies(monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 20 * MEGABYTE)


def with_sheet(edit):
    buffer = io.BytesIO()
    source = zipfile.ZipFile(io.BytesIO(workbook(data=[["a"], [1]])))
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(name, edit(source.read(name)) if name == SHEET else source.read(name))
    return buffer.getvalue()


def padded_sheet():
    return with_sheet(lambda xml: xml + b" " * 30 * MEGABYTE)


def lying_sheet():
    body = padded_sheet()
    size = zipfile.ZipFile(io.BytesIO(body)).getinfo(SHEET).file_size
    return body.replace(struct.pack("<I", size), struct.pack("<I", 500))


def far_corner():
    return with_sheet(lambda xml: xml.replace(b'"A2"', b'"XFD1048576"'))


def long_strings():
    return parquet(pl.DataFrame({"a": [f"{i:>1000000}" for i in range(30)]}))


def repeated_string():
    return parquet(
        pl.DataFrame({"a": pl.Series(["x" * 10_000], dtype=pl.Categorical)[[0] * 5_000]})
    )


def many_rows():
    return parquet(pl.select(a=pl.repeat(True, limits.ROWS + 1)))


BOMBS = {
    "gzip": (lambda: gzip.compress(b"0," * (MEGABYTE // 2)) * 3_000, "unpacked_too_large"),
    "xlsx": (padded_sheet, "unpacked_too_large"),
    "xlsx that lies about its size": (lying_sheet, "damaged_file"),
    "xlsx with a far corner": (far_corner, "too_many_columns"),
    "parquet pages": (long_strings, "unpacked_too_large"),
    "parquet dictionary": (repeated_string, "unpacked_too_large"),
    "parquet rows": (many_rows, "too_many_rows"),
    "deep json": (lambda: b"[" * 500_000, "invalid_json"),
    "deep json in a cell": (lambda: b'[{"a": ' + b"[" * 600 + b"]" * 600 + b"}]", "invalid_json"),
}


@pytest.mark.usefixtures("small_bodies")
@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_without_being_unpacked(name):
    make, code = BOMBS[name]
    body = make()
    assert len(body) < 4 * MEGABYTE
    read(workbook(data=[["a"], [1]]))  # so that imports are not counted
    tracemalloc.start()
    try:
        error = refusal(read, body)
        assert tracemalloc.get_traced_memory()[1] < 10 * MEGABYTE
    finally:
        tracemalloc.stop()
    assert error.code == code


@pytest.mark.parametrize(
    "body",
    [
        "a," * limits.COLUMNS + "a\n" + "1," * limits.COLUMNS + "1\n",
        "title\n" + "1," * 100_000 + "1\n",
        "[" + ",".join(f'{{"k{i}": 1}}' for i in range(20_000)) + "]",
    ],
    ids=["csv", "csv below a title", "json"],
)
def test_too_many_columns_are_refused(body):
    assert refusal(read, body).code == "too_many_columns"


def test_one_row_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 3)
    monkeypatch.setattr(limits, "PREDICTION_ROWS", 2)
    reader = CellReader(read("a\n1\n2\n3\n").columns)
    assert refusal(read, "a\n1\n2\n3\n4\n").code == "too_many_rows"
    assert len(reader.read(b"[[1], [2]]").cells) == 2
    assert refusal(reader.read, b"[[1], [2], [3]]").code == "too_many_rows"


def test_blank_lines_do_not_become_rows_of_a_wide_table():
    row = b",".join([b"1"] * 500) + b"\n"
    body = row * 2 + b"\n" * 20_000 + row
    assert regular_block(body, Dialect(",", width=500)) is None
    assert len(read(body, header=False)) == 3
