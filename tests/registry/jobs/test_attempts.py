import pytest

from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import Job, JobState
from spanfit.registry.jobs import attempts, nodes, records
from tests.registry.rows import MARK


@pytest.fixture
def db(sqlite_url):
    migrate(db := Database(sqlite_url))
    job = Job(key="j", model="m", kind="train", trigger="request", request={}, watermark=MARK)
    job.time_limit = 1
    with db.write() as session:
        session.add(job)
    return db


def test_a_running_job_is_its_holders_alone_and_resuming_it_is_free(db):
    first = attempts.begin(db, "j", "a", "first")
    assert attempts.begin(db, "j", "b", "second") is None
    assert attempts.begin(db, "j", "a", "first") == first
    assert records.describe(db, "j")["attempts"] == 1

    nodes.remove_dead(db, survivor="b", seen_at=nodes.beat(db, "b", trainers=1))
    assert attempts.begin(db, "j", "b", "second")
    assert attempts.begin(db, "j", "a", "first") is None
    assert not attempts.is_wanted(db, first, "a")


def test_a_trainer_that_has_published_is_not_stopped(db):
    attempt = attempts.begin(db, "j", "a", "token")
    with db.write() as session:
        records.finish(session, JobState.SUCCEEDED, attempt.holds_job)
    assert attempts.is_wanted(db, attempt, "a")
    assert not attempts.is_wanted(db, attempt, "b")
