import struct
from datetime import date, datetime

import polars as pl

from spanfit.tables.formats.detection import read_grid
from spanfit.tables.options import NO_OPTIONS
from tests.tables.samples import FILES, parquet, read, records, scored


def extension(name, storage, metadata, cells):
    return pl.Series(cells, dtype=storage).ext.to(pl.Extension(name, storage, metadata))


def test_periods_are_dates_and_other_extensions_their_storage():
    frame = pl.DataFrame(
        {
            "month": extension("pandas.period", pl.Int64, '{"freq": "M"}', [649]),
            "week": extension("pandas.period", pl.Int64, '{"freq": "W-SUN"}', [2820]),
            "note": extension("arrow.json", pl.String, "", ["[1]"]),
        }
    )
    assert records(parquet(frame)) == [{"month": "2024-02-01", "note": "[1]"}]
    assert "'week'" in read(parquet(frame)).warnings[0]


def test_records_are_dotted_columns_unless_the_dataset_never_had_them():
    body = parquet(pl.DataFrame({"user": [{"age": 20, "home": {"floor": 2}}, None], "y": [0, 1]}))
    assert records(body)[0] == {"user.age": 20, "user.home.floor": 2, "y": 0}
    assert scored(body, read(body).columns) == [[20, 2, 0], [None, None, 1]]
    assert records(body, read("y\n5\n").columns) == [{"y": 0}, {"y": 1}]


def test_an_unnamed_index_is_left_out_unless_it_holds_dates_or_is_asked_for():
    name = "__index_level_0__"
    body = parquet(pl.DataFrame({"x": [1, 2], name: [0, 0]}))
    assert read(body).frame.columns == ["x"]
    assert scored(body, read(f"{name}\n7\n").columns) == [[0], [0]]
    assert read(parquet(pl.DataFrame({"x": [1], name: [date(2024, 1, 1)]}))).frame.width == 2


def test_a_zone_that_is_an_offset_is_read():
    at = pl.Series([datetime(2024, 1, 1)]).cast(pl.Datetime("us", "+05:30"))
    assert records(parquet(pl.DataFrame({"at": at}))) == [{"at": "2024-01-01"}]


def one_column(element, cells):
    """A file of 12-byte cells, in types that Polars does not write. Thrift's fields are deltas."""
    count, size, physical = bytes([2 * len(cells)]), bytes([24 * len(cells)]), element[:2]
    page = b"\x15\x00\x15%b\x15%b\x2c\x15%b\x15\x00\x15\x06\x15\x06\x00\x00" % (size, size, count)
    page += b"".join(cells)
    total = bytes([2 * len(page)])
    chunk = b"\x26\x08\x1c%b\x19\x15\x00\x19\x18\x01v\x15\x00\x16%b" % (physical, count)
    chunk += b"\x16%b\x16%b\x26\x08\x00\x00" % (total, total)
    footer = b"\x15\x02\x19\x2c\x48\x01r\x15\x02\x00%b\x00\x16%b" % (element, count)
    footer += b"\x19\x1c\x19\x1c%b\x16%b\x16%b\x00\x00" % (chunk, total, count)
    return b"PAR1" + page + footer + struct.pack("<i", len(footer)) + b"PAR1"


def test_the_far_dates_of_spark_keep_their_value():
    days = [date(2024, 1, 5), date(9999, 12, 31), date(1500, 1, 1)]
    cells = [struct.pack("<qi", 0, day.toordinal() + 1_721_425) for day in days]
    body = one_column(b"\x15\x06\x25\x00\x18\x01v", cells)  # INT96, required, named v
    assert records(body) == [{"v": day.isoformat()} for day in days]


def test_an_interval_does_not_make_a_file_damaged():
    body = one_column(b"\x15\x0e\x15\x18\x15\x00\x18\x01v\x25\x2a", [bytes(12)])
    grid = read_grid(body, NO_OPTIONS, ())
    assert (grid.names, "['v']" in grid.warnings[0]) == ([], True)


def test_a_decimal_of_256_bits_is_read_or_left_out_by_name():
    body = (FILES / "decimal256.parquet").read_bytes()
    assert records(body) == [{"short": -2.25}]
    assert "['long']" in read(body).warnings[0]
