from datetime import timedelta

import pytest

from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import Job, JobState, Model, Node, Schedule, utcnow
from spanfit.registry.jobs import nodes, records
from spanfit.registry.jobs.stats import DURATION_BOUNDS, JobStatsReader, prune
from tests.registry.rows import MARK


def job(key, state, age, took=None):
    made = utcnow() - timedelta(seconds=age)
    record = Job(key=key, model="m", kind="train", trigger="request", state=state, created_at=made)
    record.request, record.watermark, record.time_limit = {}, MARK, 1
    if took is not None:
        record.started_at, record.finished_at = made, made + timedelta(seconds=took)
    return record


def test_each_job_is_counted_once_however_late_it_ends(database_url):
    migrate(db := Database(database_url))
    with db.write() as session:
        for record in (
            job("a", "succeeded", 900, took=2),
            job("b", "queued", 600),
            job("c", "succeeded", 500, took=0.5),
            job("d", "failed", 1, took=0.2),
        ):
            session.add(record)
            session.flush()
        session.add(model := Model(name="m"))
        session.flush()
        session.add(Schedule(model_id=model.id, plan={}, next_run_at=utcnow() - timedelta(hours=1)))
        session.add(Node(id="dead", trainers=9, seen_at=utcnow() - timedelta(hours=1)))
    nodes.beat(db, "alive", trainers=3)

    first = (reader := JobStatsReader(db)).take()
    assert (first.unfinished, first.nodes, first.trainers) == ({"queued": 1}, 1, 3)
    assert 600 <= first.longest_wait < 900
    assert 3600 <= first.schedule_lag < 3900
    assert first.ended.seconds == pytest.approx({"succeeded": 2.5, "failed": 0.2}, abs=0.01)

    with db.write() as session:
        records.finish(session, JobState.CANCELLED, Job.key == "b")
    bucket = DURATION_BOUNDS.index
    expected = [("succeeded", bucket(3)), ("succeeded", bucket(1)), ("failed", bucket(0.3))]
    for pruned in "ac":
        for taker in (reader, reader, JobStatsReader(db)):
            assert taker.take().ended.counts == dict.fromkeys([*expected, ("cancelled", 0)], 1)
        with db.write() as session:
            prune(session, Job.key == pruned)
    assert reader.take().ended.seconds == pytest.approx(first.ended.seconds, abs=0.01)
    assert [job["id"] for job in records.listing(db, Page())["items"]] == ["d", "b"]
    db.engine.dispose()
