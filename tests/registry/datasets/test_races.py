"""Deletes that meet other writes. Only Postgres lets two writers overlap."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import sqlalchemy as sa

from spanfit.errors import ConflictError
from spanfit.registry.datasets import revisions, store, uploads
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import ColumnSet, Dataset, Model
from spanfit.tables.reading import read_table
from tests.samples import customers
from tests.service import eventually


def test_a_dataset_made_again_while_a_job_waits_for_it_is_held_for_the_job(postgres_url):
    migrate(db := Database(postgres_url))
    table = read_table(b"x,y\n1,2\n")
    uploads.replace(db, "d", table)
    uploads.replace(db, "successor", table)
    waiting = sa.text(
        "SELECT 1 FROM pg_stat_activity"
        " WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    with ThreadPoolExecutor() as pool, db.write() as submitter:
        with db.write() as other:
            other.execute(sa.delete(Dataset).filter_by(name="d"))
            other.execute(sa.update(Dataset).values(name="d"))
            pinned = pool.submit(revisions.pin, submitter, "d")
            eventually(lambda: db.look_up(waiting))
        assert pinned.result().dataset.name == "d"
        with db.write() as deleter:
            assert not deleter.scalar(sa.select(Dataset.id).with_for_update(skip_locked=True))
    db.close()


def test_an_upsert_that_is_overtaken_is_planned_again(database_url):
    migrate(db := Database(database_url))
    uploads.replace(db, "d", read_table(b"id,n\n1,0\n"), ["id"])

    def read_while_another_writes(_columns):
        uploads.append(db, "d", lambda _: read_table(b"id,n\n1,1\n2,1\n"))
        return read_table(b"id,n\n1,2\n2,2\n")

    answer = uploads.append(db, "d", read_while_another_writes)
    assert answer["changes"] == {"added": 0, "updated": 2, "removed": 0}
    assert store.newest_rows(db, store.revision_of(db, "d")).frame.rows() == [(1, 2), (2, 2)]
    db.close()


def test_a_write_that_refers_to_something_deleted_is_a_conflict(database_url):
    migrate(db := Database(database_url))
    with pytest.raises(ConflictError, match="deleted"), db.write() as session:
        session.add(ColumnSet(dataset_id=7, columns=[]))
    with pytest.raises(sa.exc.IntegrityError), db.write() as session:
        session.add_all([Model(name="twice"), Model(name="twice")])
    db.close()


@pytest.mark.faults
def test_no_mix_of_deletes_and_other_calls_is_a_server_error(launch, postgres_url):
    service, rows = launch(postgres_url), customers(40)
    dataset, model = "/v1/datasets/d", "/v1/models/m"
    train = ("POST", f"{model}/train?wait=0.3", {"dataset": "d", "target": "left"})
    upload, delete = ("PUT", dataset, rows), ("DELETE", dataset, None)
    schedule = f"{model}/schedule"
    callers = [
        [delete, upload],
        [upload, delete],
        [train, train, ("POST", f"{model}/retrain", {}), ("DELETE", model, None)],
        [("POST", f"{dataset}/rows", rows), ("PATCH", dataset, {"keep_revisions": 1})],
        [("GET", f"{dataset}/rows", None), ("GET", f"{model}/drift", None)],
        [("POST", f"{model}/predict", rows), ("POST", f"{model}/evaluate", rows)],
        [("POST", f"{model}/rollback", None), ("DELETE", f"{model}/versions/latest", None)],
        [("PUT", schedule, {"every": "1s"}), ("DELETE", schedule, None)],
    ]
    enough = threading.Event()

    def call(steps):
        statuses = Counter()
        with httpx.Client(base_url=service.url, trust_env=False, timeout=60) as client:
            while not enough.wait(0.01):
                statuses.update(
                    client.request(*step[:2], json=step[2]).status_code for step in steps
                )
        return statuses

    eventually(lambda: service.logged(message="The worker is ready"))
    threading.Timer(8, enough.set).start()
    with ThreadPoolExecutor(len(callers)) as pool:
        statuses = sum(pool.map(call, callers), Counter())
    assert {201, 204, 404, 409} <= statuses.keys()
    assert max(statuses) < 500, service.logged(level="error")
