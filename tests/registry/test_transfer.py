import errno
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest
import sqlalchemy as sa

from spanfit.errors import ConflictError, InvalidError, NotFoundError, UnavailableError
from spanfit.registry import transfer
from spanfit.registry.datasets import store
from spanfit.registry.db import blobs
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Blob, Job
from tests.registry.rows import MARK
from tests.samples import customers
from tests.service import eventually, spanfit


def test_a_backup_under_load_has_all_that_was_acknowledged(sqlite_service, name, tmp_path):
    sqlite_service.upload(name, customers(10))
    sizes, done = [], Event()

    def keep_appending():
        while not done.wait(0.01):
            sizes.append(sqlite_service.append(name, customers(10))["rows"])

    with ThreadPoolExecutor() as threads:
        writer = threads.submit(keep_appending)
        try:
            acknowledged = eventually(lambda: sizes)[-1]
            run = spanfit("backup", tmp_path / "backup.db", database=sqlite_service.database)
        finally:
            done.set()
        writer.result()

    assert run.returncode == 0, run.stderr
    (file,) = tmp_path.iterdir()
    assert file.stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    revision = store.revision_of(restored := Database(f"sqlite:///{file}"), name)
    assert len(store.newest_rows(restored, revision)) == revision.rows >= acknowledged


def test_a_backup_that_cannot_be_right_is_refused(sqlite_url, tmp_path):
    db = Database(sqlite_url)
    with pytest.raises(NotFoundError, match="--database"):
        transfer.back_up(db, tmp_path / "backup.db")
    migrate(db)
    with pytest.raises(ConflictError, match="exists"):
        transfer.back_up(db, db.file)
    with pytest.raises(UnavailableError, match="No such file"):
        transfer.back_up(db, tmp_path / "nowhere/backup.db")
    with pytest.raises(InvalidError, match="pg_dump"):
        transfer.back_up(Database("postgresql:///unused"), tmp_path / "backup.db")
    with pytest.raises(InvalidError, match="use `backup`"):
        transfer.copy(db, db)


def test_a_backup_needs_no_hard_link(sqlite_url, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")  # as FAT does

    migrate(db := Database(sqlite_url))
    monkeypatch.setattr(os, "link", refuse)
    transfer.back_up(db, tmp_path / "backup.db")
    assert store.listing(Database(f"sqlite:///{tmp_path}/backup.db"), Page(1))["items"] == []


def test_a_backup_overwrites_no_file_that_appears_meanwhile(sqlite_url, tmp_path, monkeypatch):
    migrate(db := Database(sqlite_url))
    destination, connect = tmp_path / "backup.db", sqlite3.connect

    def connect_late(*arguments, **options):
        destination.write_text("another's")
        return connect(*arguments, **options)

    monkeypatch.setattr(sqlite3, "connect", connect_late)
    with pytest.raises(UnavailableError, match="exists"):
        transfer.back_up(db, destination)
    assert destination.read_text() == "another's"
    assert not list(tmp_path.glob(".backup*"))


def test_a_copy_reuses_no_id_frees_running_jobs_and_is_made_once(sqlite_url, postgres_url):
    migrate(source := Database(sqlite_url))
    job = Job(key="j", model="m", kind="train", trigger="request", request={}, watermark=MARK)
    job.time_limit, job.state, job.attempts, job.node, job.token = 1, "running", 1, "gone", "t"
    with source.write() as session:
        ids = [blobs.add(session, b"%d" % number) for number in range(1200)]
        session.execute(sa.delete(Blob).filter_by(id=ids[-1]))
        session.add(job)

    target = Database(postgres_url)
    assert transfer.copy(source, target)["blobs"] == 1199
    with target.write() as session:
        assert session.get_one(Blob, ids[700]).data == b"700"
        assert blobs.add(session, b"new") == ids[-1] + 1
        assert session.execute(sa.select(Job.state, Job.attempts)).all() == [("queued", 0)]
    with pytest.raises(ConflictError, match="already has rows"):
        transfer.copy(source, target)
    target.engine.dispose()
