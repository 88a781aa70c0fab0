"""What the stored rows cost, which the API's answers do not show."""

import json
from datetime import timedelta
from functools import partial
from hashlib import sha256

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from spanfit.errors import ConflictError, InvalidError
from spanfit.registry.datasets import chunks, revisions, store, uploads
from spanfit.registry.db import blobs, idempotency
from spanfit.registry.db.database import Database
from spanfit.registry.db.idempotency import Idempotency
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import (
    Blob,
    Chunk,
    ColumnSet,
    Dataset,
    Delivery,
    IdempotencyRecord,
    utcnow,
)
from spanfit.registry.webhooks import deliveries, subscriptions
from spanfit.tables.reading import read_table
from spanfit.tables.table import Table


@pytest.fixture
def db(database_url):
    migrate(db := Database(database_url))
    yield db
    db.engine.dispose()


def count(db, table):
    with db.autocommit() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def append(db, number, key=None):
    body = b"n\n%d\n" % number
    once = key and Idempotency.of("/rows", key, body)
    return uploads.append(db, "d", lambda known: read_table(body, known=known), once)


def grow_old(db, table):
    with db.write() as session:
        session.execute(sa.update(table).values(created_at=utcnow() - timedelta(days=8)))


def test_many_appends_leave_few_chunks(db):
    uploads.replace(db, "d", read_table(b"n\n0\n"))
    for number in range(1, 150):
        append(db, number)
    assert count(db, Blob) == count(db, Chunk) < 25
    assert count(db, ColumnSet) == 1
    newest = partial(store.newest_rows, db, store.revision_of(db, "d"))
    assert newest().frame["n"].to_list() == list(range(150))
    assert newest(3).frame["n"].to_list() == [147, 148, 149]


@pytest.mark.parametrize("backend", ["sqlite"])
def test_rows_of_a_wide_table_are_merged_though_each_is_a_large_chunk(db, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_BYTES", 8_000)
    row = read_table(json.dumps([{f"x{i}": i for i in range(30)}]).encode())
    uploads.replace(db, "d", row)
    for _ in range(7):
        uploads.append(db, "d", lambda known: row)
    assert count(db, Chunk) == 1


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("id", [(), ("n",)])
def test_chunks_that_were_encoded_early_take_the_types_of_later_rows(db, id, monkeypatch):
    monkeypatch.setattr(chunks, "_chunk_bytes", lambda width: 1)
    bodies = [b"n,x,t\n1,1,\n", b"n,x,t\n2,2,\n", b"n,x,t,new\n3,2.5,7,yes\n4,,8,no\n"]
    uploads.replace(db, "d", map(read_table, bodies), id)
    revision = store.revision_of(db, "d")
    rows = [(1, 1.0, None, None), (2, 2.0, None, None), (3, 2.5, 7, True), (4, None, 8, False)]
    assert store.newest_rows(db, revision).frame.rows() == rows
    assert revision.missing == [0, 1, 2, 2]
    again = uploads.replace(db, "d", map(read_table, bodies), id)
    assert again["changes"] == {"added": 0, "updated": 0, "removed": 0}


@pytest.mark.parametrize("backend", ["sqlite"])
def test_long_text_is_not_merged_into_one_huge_chunk(db, monkeypatch):
    monkeypatch.setattr("spanfit.registry.datasets.chunks._MOST_MERGED_BYTES", 50_000)
    rows = read_table(b"t\nshort\n" + b"x" * 10_000)
    uploads.replace(db, "d", rows)
    for _ in range(9):
        uploads.append(db, "d", lambda known: rows)
    assert count(db, Chunk) == 10


@pytest.mark.parametrize("backend", ["sqlite"])
def test_an_append_does_not_merge_an_upload_that_compresses_well(db):
    row = read_table(b"n\n0\n")
    uploads.replace(db, "d", Table(pl.DataFrame({"n": np.zeros(8_000_000, int)}), row.columns))
    uploaded = count(db, Chunk)
    append(db, 1)
    assert count(db, Chunk) == uploaded + 1 > 8


@pytest.mark.parametrize("keep", [{"keep_rows": 3}, {"keep_revisions": 1}])
def test_a_download_outlasts_the_retention_of_its_revision(db, keep, monkeypatch):
    monkeypatch.setattr(store, "_FETCHED_AT_ONCE", 0)  # as for a large dataset
    uploads.replace(db, "d", read_table(b"n\n0\n"))
    uploads.set_retention(db, "d", **keep)
    for number in (1, 2):
        append(db, number)
    download = store.batches(db, "d", None, None)
    for number in range(3, 12):
        append(db, number)
    assert [n for table in download for n in table.frame["n"]] == [0, 1, 2]


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_small_download_outlasts_its_dataset(db):
    uploads.replace(db, "d", read_table(b"n\n7\n"))
    download = store.batches(db, "d", None, None)
    store.delete(db, "d")
    assert next(download).frame.item() == 7


def test_deleted_rows_are_never_read_as_others(db):
    uploads.replace(db, "d", read_table(b"n\n0\n1\n2\n3\n"))
    revision = store.revision_of(db, "d")
    for remove in (partial(uploads.set_retention, keep_rows=1), store.delete):
        remove(db, "d")
        with pytest.raises(ConflictError):
            store.newest_rows(db, revision)


def test_a_replaced_upload_keeps_its_rows_until_its_last_revision_goes(db):
    uploads.replace(db, "d", read_table(b"n\n0\n"))
    append(db, 1)
    uploads.replace(db, "d", read_table(b"n\n2\n"))
    uploads.set_retention(db, "d", keep_revisions=2)
    assert store.newest_rows(db, store.revision_of(db, "d", 2)).frame["n"].to_list() == [0, 1]
    append(db, 3)
    assert count(db, Blob) == 2


@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_same_rows_are_not_new_once_their_column_has_fractions(db):
    uploads.replace(db, "d", read_table(b"n\n1\n"))
    uploads.append(db, "d", lambda known: read_table(b"n\n2.5\n", known=known))
    uploads.replace(db, "d", read_table(b"n\n2.5\n1\n"))
    assert store.revision_of(db, "d").dataset.arrived == {"n": 2}


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("keep_rows", [None, 2])
def test_the_same_rows_are_not_new_after_polars_changes_its_hash(db, keep_rows, monkeypatch):
    def arrived_after(body):
        uploads.replace(db, "d", read_table(body))
        return store.revision_of(db, "d").dataset.arrived

    arrived_after(b"n,t\n1,a\n2,b\n3,c\n")
    uploads.set_retention(db, "d", keep_rows=keep_rows)
    hash_rows = pl.DataFrame.hash_rows
    monkeypatch.setattr(pl.DataFrame, "hash_rows", lambda frame: hash_rows(frame, seed=1))
    assert arrived_after(b"t,n\na,1\nc,3\nb,2\n") == {"n": 3, "t": 3}
    assert arrived_after(b"n,t\n1,a\n2,c\n3,b\n") == {"n": 5, "t": 5}
    assert arrived_after(b"n,u\n1,a\n2,c\n3,b\n") == {
        "n": 5 + (keep_rows or 3),
        "t": 5,
        "u": keep_rows or 3,
    }


@pytest.mark.parametrize("backend", ["postgres"])
def test_a_tick_pins_the_rows_that_arrived_while_it_looked(db):
    uploads.replace(db, "d", read_table(b"n\n0\n"))
    uploads.set_retention(db, "d", keep_revisions=1)
    with db.write() as session:
        looked_at = session.scalar(sa.select(Dataset))
        append(db, 1)
        assert revisions.pin(session, "d").number == looked_at.revision == 2


def test_a_delivery_expires_even_if_it_is_still_pending(db):
    subscriptions.create(db, ["127.0.0.1"], "http://127.0.0.1/", ["job.failed"], None)

    def emit():
        with db.write() as session:
            subscriptions.emit(session, subscriptions.Event.JOB_FAILED, "m", {})

    emit()
    grow_old(db, Delivery)
    emit()
    deliveries.expire(db)
    assert count(db, Delivery) == 1


@pytest.mark.parametrize("backend", ["sqlite"])
def test_an_idempotency_key_stored_with_only_its_bodys_hash_still_holds(db):
    uploads.replace(db, "d", read_table(b"n\n0\n"))
    key, body_hash = sha256(b"/rows old").hexdigest(), sha256(b"n\n1\n").hexdigest()
    with db.write() as session:
        session.add(IdempotencyRecord(key=f"1:{key}", request_hash=body_hash, outcome={"rows": 9}))
    assert append(db, 1, key="old") == {"rows": 9}
    with pytest.raises(InvalidError, match="another body"):
        append(db, 2, key="old")


def test_only_abandoned_blobs_and_old_idempotency_keys_expire(db):
    uploads.replace(db, "d", read_table(b"n\n0\n"))
    append(db, 1, key="old")
    with db.write() as session:
        blobs.add(session, b"left by a crash")
    grow_old(db, Blob)
    grow_old(db, IdempotencyRecord)
    append(db, 2, key="new")
    with db.write() as session:
        blobs.add(session, b"an upload under way")
    blobs.sweep(db)
    idempotency.expire(db)
    assert (count(db, Blob), count(db, IdempotencyRecord)) == (4, 1)
    assert append(db, 2, key="new")["rows"] == 3


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize("keep", [{"keep_rows": 10}, {"keep_revisions": 1}, None])
def test_retention_and_deletion_shrink_the_file(db, keep):
    numbers = pl.DataFrame(np.random.default_rng(0).random((100_000, 5)))
    uploads.replace(db, "d", read_table(numbers.write_csv().encode()))
    db.return_space()
    before = db.file.stat().st_size
    if keep is None:
        store.delete(db, "d")
    else:
        uploads.set_retention(db, "d", **keep)
        if "keep_revisions" in keep:
            uploads.replace(db, "d", read_table(b"n\n1\n"))
    db.return_space()
    assert db.file.stat().st_size < before / 4
