import pytest
import sqlalchemy as sa

from spanfit.errors import UnavailableError
from spanfit.jobs import scheduler
from spanfit.jobs.queue import JobQueue
from spanfit.registry.datasets import uploads
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Dataset, Job, JobState, Schedule, utcnow
from spanfit.registry.jobs import nodes, records, schedules
from spanfit.tables.reading import read_table
from tests.samples import customers

ROOM = scheduler.QUEUED_PER_TRAINER
MODELS = [f"m{number}" for number in range(ROOM + 2)]


def waiting(db):
    return {row.model for row in db.look_up(sa.select(Job.model).filter_by(state="queued"))}


@pytest.mark.faults
def test_ticks_wait_their_turn_and_give_way_to_users(launch, database_url):
    service = launch(database_url)
    service.upload("shared", customers(60))
    for model in MODELS:
        service.train(model, dataset="shared", target="left", promote="always")
        assert service.put(f"/v1/models/{model}/schedule", json={"every": "1d"}).is_success
    service.stop()
    queue = JobQueue(db := Database(database_url))
    nodes.beat(db, "worker", trainers=1)
    uploads.append(
        db,
        "shared",
        lambda columns: read_table(b"age,spend,plan,left\n30,1.5,pro,No\n", known=columns),
    )
    with db.write() as session:
        for schedule in session.scalars(sa.select(Schedule).order_by(Schedule.model_id)):
            schedule.next_run_at = utcnow()

    if not db.file:
        with db.write() as appender:
            appender.execute(sa.select(Dataset).with_for_update())
            with pytest.raises(UnavailableError, match="busy"):
                scheduler.tick(queue)

    for _ in range(2):
        scheduler.tick(queue)
        assert waiting(db) == set(MODELS[:ROOM])
    assert schedules.describe(db, MODELS[-1])["next_run_at"] < utcnow()

    with db.write() as session:
        records.finish(session, JobState.CANCELLED, Job.model == MODELS[0])
    scheduler.tick(queue)
    assert waiting(db) == set(MODELS[1 : ROOM + 1])
    db.close()
