from datetime import UTC, datetime

import polars as pl
import pytest

from spanfit.registry.live import values
from spanfit.tables.parsing.words import spell
from spanfit.tables.prediction_input.batches import CellReader
from spanfit.tables.table import Column, ColumnType


@pytest.mark.parametrize(
    ("sent", "id"),
    [
        *((same, "17") for same in (17, 17.0, "17", " 17 ", "17.0", "17.00")),
        ("017", "017"),
        (2**63 + 1, "9223372036854775809"),
        ("17.5", "17.5"),
        ("Zoe\u0308", "Zoë"),
        ("NA", "NA"),
        (" ", None),
        (None, None),
    ],
)
def test_an_id_has_one_spelling(sent, id):
    assert values.as_id(spell(sent)) == id
    assert values.as_ids(pl.Series([spell(sent)], dtype=pl.String)).to_list() == [id]


def test_a_sample_is_of_ids_and_grows_with_its_share():
    ids = pl.Series([*map(str, range(20_000)), None])
    tenth, half = values.are_sampled(ids, 0.1), values.are_sampled(ids, 0.5)
    assert (tenth.mean(), half.mean()) == pytest.approx((0.1, 0.5), abs=0.01)
    assert half.filter(tenth).all()
    assert not values.are_sampled(ids, 1)[-1]


def test_many_requests_become_one_frame():
    types = {"t": "text", "n": "number", "b": "boolean", "d": "datetime", "u": "text"}
    columns = [Column(name, ColumnType(type)) for name, type in types.items()]
    rows = [
        ["a", 1.5, True, "2027-01-04T09:30:00.25Z", None],
        [None, None, None, None, "x"],
        ["b", 2, False, "2027-01-05", "y"],
        ["a", 3, False, None, "x"],
    ]
    gathered = values.GatheredCells(columns)
    for part in (rows[:1], rows[1:2], rows[2:]):
        gathered.add(CellReader(columns).read_document(part).cells)
    frame = gathered.frame()
    assert frame.drop("d").rows() == [(t, n, b, u) for t, n, b, _, u in rows]
    assert frame["d"][0] == datetime(2027, 1, 4, 9, 30, 0, 250_000, UTC)


def test_a_cell_that_a_column_cannot_hold_is_missing():
    cells = pl.Series(["1.5", "soon", None, "7"])
    number = Column("n", ColumnType.NUMBER)
    assert values.converted(cells, number).to_list() == [1.5, None, None, 7]
    text = Column("t", ColumnType.TEXT)
    assert values.converted(pl.Series([7.0, None]), text).to_list() == ["7", None]


def test_a_few_bad_cells_cost_no_other_its_value():
    times = [datetime.fromtimestamp(1_800_000_000 + at, UTC) for at in range(5000)]
    cells = [at.isoformat() for at in times]
    for at in (0, 2500, 4999):
        times[at], cells[at] = None, f"soon {at}"
    assert values.converted(pl.Series(cells), Column("d", ColumnType.DATETIME)).to_list() == times


@pytest.mark.parametrize(
    ("kind", "bad", "good", "value"),
    [
        *((ColumnType.NUMBER, bad, "1,234.5", 1234.5) for bad in ("soon {}", "1{}e999")),
        (ColumnType.BOOLEAN, "soon {}", "Yes", True),
        *(
            (ColumnType.DATETIME, bad, "13 Jan 2024 01:00 CET", datetime(2024, 1, 13, tzinfo=UTC))
            for bad in ("soon {}", "{}-13-45", "01/02/{}", "13 Jan {} 01:00 IST")
        ),
    ],
)
def test_thousands_of_bad_cells_cost_no_other_its_value(kind, bad, good, value):
    cells = pl.Series([*map(bad.format, range(2000, 5000)), good])
    assert values.converted(cells, Column("v", kind)).to_list() == [None] * 3000 + [value]
