"""The clock goes two hours forward, and then back."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from spanfit.jobs import recovery
from spanfit.registry.db.database import Database
from spanfit.registry.db.migration import migrate
from spanfit.registry.db.schema import Delivery, Model, Webhook, utcnow
from spanfit.registry.jobs import nodes, schedules
from spanfit.registry.jobs.stats import JobStatsReader
from spanfit.registry.webhooks import deliveries, subscriptions
from tests.samples import customers
from tests.service import eventually, ok

AHEAD = timedelta(hours=2)


class Skewed(Database):
    skew = timedelta()

    def now(self, session):
        return super().now(session) + self.skew


@pytest.fixture
def db(database_url):
    migrate(db := Skewed(database_url))
    yield db
    db.close()


def test_ticks_planned_by_a_fast_clock_come_forward_and_no_others_move(db):
    def put(name, **plan):
        with db.write() as session:
            session.add(Model(name=name))
        schedules.put(
            db, name, {"every": None, "cron": None, "timezone": "UTC", "paused": 0} | plan
        )

    def next_run(name):
        return schedules.describe(db, name)["next_run_at"]

    put("sound", every="5m")
    put("paused", every="5m", paused=True)
    sound = next_run("sound")
    db.skew = AHEAD
    put("interval", every="5m")
    put("cron", cron="*/5 * * * *")
    db.skew = timedelta()
    schedules.follow_clock(db)
    assert max(next_run("interval"), next_run("cron")) <= utcnow() + timedelta(minutes=5)
    assert (next_run("sound"), next_run("paused")) == (sound, None)


@pytest.mark.faults
def test_a_worker_runs_a_schedule_that_a_fast_clock_put_off(service, name):
    service.upload(name, customers(60))
    service.train(name, target="left")
    path = f"/v1/models/{name}/schedule"
    db = Skewed(service.database)
    db.skew = AHEAD
    plan = {"every": "1s", "cron": None, "timezone": "UTC", "paused": False, "min_new_rows": 1}
    assert schedules.put(db, name, plan)["next_run_at"] > utcnow() + AHEAD / 2
    db.close()
    eventually(lambda: service.read(path)["last_run"])
    ok(service.delete(path))


@pytest.mark.parametrize("backend", ["postgres"])
def test_a_node_that_died_under_a_fast_clock_is_dead(db):
    db.skew = AHEAD
    nodes.beat(db, "dead", trainers=1)
    db.skew = timedelta()
    seen_at = nodes.beat(db, "alive", trainers=1)
    assert JobStatsReader(db).take().nodes == 1
    nodes.remove_dead(db, "alive", seen_at)
    assert nodes.members(db) == {"alive"}


@pytest.mark.parametrize("backend", ["postgres"])
@pytest.mark.parametrize("jump", [AHEAD, -AHEAD])
def test_a_jump_kills_no_living_node(db, jump, monkeypatch):
    monkeypatch.setattr(recovery.DBOS, "list_workflows", lambda **_: [])
    heartbeat = recovery.Heartbeat(db, "judge", trainers=1)
    heartbeat._judge_from = 0
    heartbeat.beat()
    nodes.beat(db, "other", trainers=1)
    db.skew = jump
    for _ in range(2):  # before the judge's own next beat, and after it
        heartbeat.recover_from_dead_nodes()
        assert nodes.members(db) == {"judge", "other"}
        heartbeat.beat()


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        (None, 15),  # its sender died
        (deliveries.Answer(500, "no"), 1),
        (deliveries.Answer(503, "no", retry_after=600), 600),
    ],
)
@pytest.mark.parametrize("skew", [AHEAD, timedelta()])
@pytest.mark.faults
def test_a_webhook_waits_as_long_as_it_should(db, monkeypatch, skew, answer, seconds):
    def is_due_in(seconds):
        monkeypatch.setattr(deliveries, "utcnow", lambda: utcnow() + timedelta(seconds=seconds))
        return bool(deliveries.webhooks_with_due(db))

    def planned():
        return db.look_up(sa.select(Delivery.next_attempt_at, Webhook.paused_until).join(Webhook))

    event = subscriptions.Event.ALIAS_MOVED
    webhook = subscriptions.create(db, ["127.0.0.1"], "http://127.0.0.1/", [event], None)
    with db.write() as session:
        subscriptions.emit(session, event, "m", {})
    assert is_due_in(skew.total_seconds())
    message = deliveries.take(db, webhook["id"])
    if answer:
        deliveries.settle(db, message, answer)
    before = planned()

    monkeypatch.undo()
    deliveries.follow_clock(db)
    assert (planned() == before) == (not skew)
    assert is_due_in(seconds)
    if answer and answer.retry_after:
        assert not is_due_in(seconds / 2)
