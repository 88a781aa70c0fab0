"""Work that grows with its input either stays small, or asks the budget first."""

import json
import tracemalloc
from functools import partial

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from spanfit.api.predict import tensors
from spanfit.errors import TooLargeError
from spanfit.jobs import erasing
from spanfit.jobs.queue import JobQueue
from spanfit.limits import MEGABYTE
from spanfit.memory.budget import Share, Use
from spanfit.modeling.pipeline import train
from spanfit.registry.datasets import erasure, store, uploads
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import Dataset, Revision
from spanfit.tables.options import NO_OPTIONS
from spanfit.tables.reading import read_table
from spanfit.tables.table import Column, ColumnType, Table

LONG_NAME = "a" * 10_000
DOCUMENTS = {
    "long name": [{LONG_NAME: {f"k{at}": 1 for at in range(100)}}] * 20,
    "many dots": [{"a." * 5_000: 1}],
    "small objects": [{"a": 1}] * 20_000,
    "pandas": {"a": {f"row {at}": 1 for at in range(20_000)}},
}


@pytest.fixture
def db(sqlite_url):
    migrate(db := Database(sqlite_url))
    yield db
    db.engine.dispose()


def numbered(rows, start=0):
    frame = pl.DataFrame({"id": range(start, start + rows)})
    return Table(frame, (Column("id", ColumnType.NUMBER, whole=True),))


@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_json_takes_no_more_than_is_counted(ledger, document):
    body = json.dumps(document).encode()
    read_table(b'[{"warm": "up"}]')
    with Share():
        tracemalloc.start()
        try:
            read_table(body)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak < ledger.held()[Use.MEMORY] + 2 * MEGABYTE


def test_binary_tensors_count_by_their_values_and_together(ledger):
    ledger.capacity[Use.MEMORY] = 10 * MEGABYTE
    column = {"name": "x", "datatype": "INT8", "shape": [10_000]}
    column["parameters"] = {"binary_data_size": 10_000}
    binary = tensors.BinaryData(bytes(500_000))
    with Share(), pytest.raises(TooLargeError, match="values of these tensors"):
        [tensors.read(column, binary) for _ in range(50)]


@pytest.mark.parametrize("id", [[], ["id"]])
def test_a_table_too_long_to_compare_is_uploaded_again_all_the_same(ledger, db, id):
    uploads.replace(db, "d", numbered(100_000), id)
    ledger.capacity[Use.MEMORY] = 3 * MEGABYTE
    with Share():
        answer = uploads.replace(db, "d", numbered(100_000, start=5))
    assert answer["changes"] == {"added": 100_000, "updated": 0, "removed": 100_000}
    assert "too little memory to compare" in answer["warnings"][0]
    stored = store.newest_rows(db, store.revision_of(db, "d"))
    assert stored.frame.equals(numbered(100_000, start=5).frame)


def test_stored_text_counts_when_its_rows_are_updated_erased_or_read(ledger, db):
    rows = "".join(f"{at},1,{at}{'x' * 10_000}\n" for at in range(200))
    uploads.replace(db, "d", read_table(f"id,n,text\n{rows}".encode()), ["id"])
    ledger.capacity[Use.MEMORY] = 5 * MEGABYTE
    patch = "id,n\n" + "".join(f"{at},2\n" for at in range(200))
    with Share(), pytest.raises(TooLargeError, match="Updating so many"):
        uploads.update_rows(db, "d", partial(read_table, patch.encode(), NO_OPTIONS))
    with Share(), pytest.raises(TooLargeError, match="Erasing so many"), db.write() as session:
        erasure.erase(session, entities.find(session, Dataset, "d"), "n", [1])
    with Share(), pytest.raises(TooLargeError, match="Reading these rows back"):
        list(store.batches(db, "d", None, None))


@pytest.mark.parametrize(("algorithm", "work"), [("backprop", "this network"), ("cc4", "corner")])
def test_the_papers_algorithms_count_their_inputs(ledger, algorithm, work):
    levels = np.arange(20_000) % 900
    table = read_table(("x,y\n" + "".join(f"c{n},{n % 2}\n" for n in levels)).encode())
    ledger.capacity[Use.JOB_MEMORY] = 12 * MEGABYTE
    with Share(is_job=True), pytest.raises(TooLargeError, match=work):
        train(table, {"dataset": "d", "target": "y", "algorithm": algorithm}, None, float)


def test_free_text_counts_by_its_length(ledger):
    rows = "".join(f"{at},note {at}{' some words' * 1_000}\n" for at in range(200))
    table = read_table(f"y,note\n{rows}".encode())
    ledger.capacity[Use.JOB_MEMORY] = 50 * MEGABYTE
    with Share(is_job=True), pytest.raises(TooLargeError, match="Training on these rows"):
        train(table, {"dataset": "d", "target": "y"}, None, float)


def test_erasing_does_not_hold_a_long_history_at_once(database_url):
    migrate(db := Database(database_url))
    uploads.replace(db, "d", read_table(b"id,n\n1,1\n2,2\n3,3\n"), ["id"])
    with db.write() as session:
        dataset = entities.find(session, Dataset, "d")
        first = session.execute(sa.select(Revision.__table__)).mappings().one()
        same = {name: value for name, value in first.items() if name != "id"}
        more = [same | {"number": n, "warnings": ["'2' is odd."]} for n in range(2, 5_001)]
        session.execute(sa.insert(Revision.__table__), more)
        dataset.revision = 5_000
    erasing.erase(JobQueue(db), "d", erasing.Erasure("id", [4]), "test")  # imports and compiles

    tracemalloc.start()
    try:
        erasing.erase(JobQueue(db), "d", erasing.Erasure("id", [2]), "test")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * MEGABYTE
    with db.read() as session:
        revisions = session.scalars(sa.select(Revision)).all()
        assert {revision.rows for revision in revisions} == {2}
        assert {text for r in revisions for text in r.warnings} == {"'(erased)' is odd."}
    db.engine.dispose()
