import logging
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg
import pytest
import sqlalchemy as sa

from spanfit.errors import UnavailableError
from spanfit.registry.access import keys
from spanfit.registry.access.keys import Scope
from spanfit.registry.db import lookups
from spanfit.registry.db.database import WRITERS, Database
from spanfit.registry.models import aliases
from tests.samples import customers
from tests.service import eventually, ok

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


@pytest.fixture
def db(postgres_url, caplog):
    caplog.set_level(logging.INFO, lookups.__name__)
    db = Database(postgres_url)
    db.check()
    yield db
    db.close()


@pytest.fixture
def admin(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield connection


def test_a_connection_that_was_ended_is_no_outage(db, admin, caplog):
    admin.execute(f"SELECT pg_terminate_backend(pid, 5000) {OTHERS}")
    db.check()
    assert not caplog.messages


def test_a_process_that_is_slow_to_read_the_answer_is_no_outage(db, caplog, monkeypatch):
    steps = lookups._Connection._until_silence

    def slowly(connection, gen):
        awaited = next(gen)
        time.sleep(0.6)
        try:
            while True:
                awaited = gen.send((yield awaited))
        except StopIteration as done:
            return done.value

    monkeypatch.setattr(lookups, "SILENCE_SECONDS", 0.3)
    monkeypatch.setattr(lookups._Connection, "_until_silence", lambda c, g: steps(c, slowly(c, g)))
    db.look_up(sa.select(sa.func.pg_sleep(0.1)))
    assert not caplog.messages


def test_silence_is_an_outage_which_is_logged_once_with_its_end(db, caplog, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(lookups, "SILENCE_SECONDS", 0.1)
        for _ in range(3):
            with pytest.raises(UnavailableError, match="no answer"):
                db.look_up(sa.select(sa.func.pg_sleep(2)))
            assert db.is_away()
    db.check()
    db.check()
    assert not db.is_away()
    assert caplog.messages == ["The database is unavailable", "The database is back"]


@pytest.mark.faults
def test_a_node_full_of_waiting_writes_follows_a_rollback_and_a_revocation(launch, db, admin):
    service = launch(db.secret_url, api_key="admin")
    service.upload("m", customers(100))
    for _ in range(2):
        service.train("m", target="left", promote="always")
    bearer = {"Authorization": f"Bearer {keys.create(db, 'shop', Scope.PREDICT)}"}
    row = customers(1)

    def predict():
        return service.post("/v1/models/m/predict", json=row, headers=bearer)

    def append(_):
        return ok(appenders.post("/v1/datasets/m/rows", json=row))

    def waiting():
        admin.execute("SELECT pg_stat_clear_snapshot()")
        return admin.execute(f"SELECT count(*) {OTHERS} AND wait_event_type = 'Lock'").fetchone()[0]

    assert ok(predict())["version"] == 2
    count = 30 * len(service.web_processes())
    options = {"headers": service.client.headers, "limits": httpx.Limits(), "timeout": 90}
    appenders = httpx.Client(base_url=service.url, trust_env=False, **options)
    with appenders, ThreadPoolExecutor(count) as pool:
        with admin.transaction():
            admin.execute("SELECT FROM datasets FOR UPDATE")
            appended = pool.map(append, range(count))
            eventually(lambda: waiting() >= WRITERS * len(service.web_processes()))
            time.sleep(1)  # for the rest to arrive

            aliases.roll_back(db, "m", "another node")
            assert ok(predict())["version"] == 1
            keys.revoke(db, "shop")
            eventually(lambda: predict().status_code == 401, seconds=10)
            assert service.get("/readyz").is_success
            assert service.read("/v1/datasets/m")["rows"] == 100
        assert max(answer["rows"] for answer in appended) == 100 + count
    assert not service.logged(level="error")
