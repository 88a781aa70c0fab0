import pytest

from spanfit.jobs import erasing
from spanfit.jobs.queue import JobQueue
from spanfit.registry.datasets import store, stored_table, uploads
from spanfit.registry.datasets.stored_table import RowsErasedError, StoredTable
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.models import watermarks
from spanfit.tables.options import NO_OPTIONS
from spanfit.tables.reading import read_table


def rows(numbers, value):
    body = b"n,value\n" + b"".join(b"%d,%d\n" % (n, value) for n in numbers)
    return lambda known=(): read_table(body, NO_OPTIONS, known)


def test_rows_are_read_in_parts_around_those_that_are_gone(database_url, monkeypatch):
    monkeypatch.setattr(stored_table, "PART_CELLS", 20)
    migrate(db := Database(database_url))
    uploads.replace(db, "d", rows(range(10), 0)(), ["n"])
    mark = watermarks.at(store.revision_of(db, "d"), ["value"])
    for numbers in range(10, 20), range(20, 30), [0, 9, 25]:
        uploads.append(db, "d", rows(numbers, numbers[0] + 1))
    table = StoredTable(db, store.revision_of(db, "d"), skipped=[(10, 22)])
    parts = [table.read(part.start, part.stop, ["n"]).frame.rows() for part in table.parts()]
    expected = [range(1, 9), [22, 23, 24, 26, 27, 28, 29], [0, 9, 25]]
    assert parts == [[(n,) for n in part] for part in expected]
    assert table.read(7, 10, ["n", "value"]).frame.rows() == [(8, 0), (22, 21), (23, 21)]
    assert table.rows_since(mark) == 10

    erasing.erase(JobQueue(db), "d", erasing.Erasure("n", [3]), "test")
    with pytest.raises(RowsErasedError):
        table.read(0, 5, ["n"])
    db.engine.dispose()
