"""Storing schedules. jobs/scheduler.py runs them."""

import orjson
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import NotFoundError
from spanfit.registry.db import named
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Job, Model, Schedule
from spanfit.registry.jobs import cadence


def put(db: Database, name: str, plan: Document) -> Document:
    with db.write() as session:
        model = named.find(session, Model, name, lock=True)
        schedule = session.get(Schedule, model.id) or Schedule(model_id=model.id, plan={})
        next_run_at = cadence.next_run(plan, db.now(session))
        # A deploy script that sets the same schedule again must not keep putting the tick off.
        if plan != schedule.plan:
            schedule.plan, schedule.next_run_at = plan, None if plan["paused"] else next_run_at
        session.add(schedule)
        return _document(session, name, schedule)


def describe(db: Database, name: str) -> Document:
    with db.read() as session:
        return _document(session, name, _find(session, named.find(session, Model, name)))


def delete(db: Database, name: str) -> None:
    with db.write() as session:
        session.delete(_find(session, named.find(session, Model, name, lock=True)))


def follow_clock(db: Database) -> None:
    """Brings forward the ticks that were planned while the clock was ahead."""
    plan = sa.cast(Schedule.plan, sa.Text)  # most schedules share theirs with many others
    latest = sa.select(plan, sa.func.max(Schedule.next_run_at)).group_by(plan)
    with db.read() as session:
        plans = session.execute(latest.where(Schedule.next_run_at.is_not(None))).all()
        now = db.now(session)
    for text, planned in plans:
        if planned and planned > (due := cadence.next_run(orjson.loads(text), now)):
            late = sa.select(Schedule.model_id).where(plan == text, Schedule.next_run_at > due)
            which = Schedule.model_id.in_(late.with_for_update(skip_locked=True))
            with db.write() as session:
                session.connection().execute(sa.update(Schedule).where(which), {"next_run_at": due})


def _find(session: Session, model: Model) -> Schedule:
    if schedule := session.get(Schedule, model.id):
        return schedule
    raise NotFoundError(
        "schedule_not_found",
        f'Model {model.name!r} has no schedule. PUT one, such as {{"every": "15m"}}.',
    )


def _document(session: Session, model: str, schedule: Schedule) -> Document:
    last_run = None
    if schedule.last_skip:
        last_run = {"outcome": "skipped", "job": None, "reason": schedule.last_skip}
    elif schedule.last_job:
        state = session.scalar(sa.select(Job.state).filter_by(key=schedule.last_job))
        last_run = {"outcome": state, "job": schedule.last_job, "reason": None}
    return {
        "model": model,
        **schedule.plan,
        "next_run_at": schedule.next_run_at,
        "last_run": last_run and {"at": schedule.last_tick_at, **last_run},
        "last_job": schedule.last_job,
    }
