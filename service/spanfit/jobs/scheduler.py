"""Schedule ticks. A tick and its job are one transaction, so any number of nodes may call this.

Ticks make jobs only as fast as trainers take them, and otherwise stay due, the oldest first. So
however many schedules there are, transactions are short and a user's job finds a short queue.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import BusyError, NotFoundError
from spanfit.jobs.queue import JobQueue, new_pull, retraining
from spanfit.registry.datasets import revisions
from spanfit.registry.db.schema import (
    Alias,
    Dataset,
    Job,
    JobState,
    Model,
    Node,
    Schedule,
    Source,
    Version,
)
from spanfit.registry.jobs import records, schedules
from spanfit.registry.models import watermarks
from spanfit.registry.models.aliases import IS_CHAMPION

QUEUED_PER_TRAINER = 4  # scheduled jobs: enough to keep it busy until the next look
_TICKS_AT_ONCE = 200
_PASSED_TO_JOB = ("mode", "window", "promote")
_FIRST_DUE = sa.select(sa.func.min(Schedule.next_run_at))
_TRAINERS = sa.select(sa.func.sum(Node.trainers))
_QUEUED = sa.select(sa.func.count(Job.id)).filter_by(
    state=JobState.QUEUED, trigger="schedule", kind="retrain"
)
# A tick holds models while it waits for a dataset, and a rollback must not wait with it.
_LOCK_TIMEOUT = sa.text("SET LOCAL lock_timeout = '1s'")
_DUE = (
    sa.select(Schedule, Model)
    .join(Model)
    .where(Schedule.next_run_at <= sa.bindparam("now"))
    .order_by(Schedule.next_run_at)
    .limit(_TICKS_AT_ONCE)
    .with_for_update(skip_locked=True)
)
_FIRST_PULL = sa.select(sa.func.min(Source.next_run_at))
_DUE_PULLS = (
    sa.select(Source, Dataset)
    .join(Dataset)
    .where(Source.next_run_at <= sa.bindparam("now"))
    .order_by(Source.next_run_at)
    .limit(_TICKS_AT_ONCE)
    .with_for_update(skip_locked=True)
)
_SOURCES = (
    sa.select(Model.id, Alias.version_id, Dataset)
    .join_from(Model, Alias, IS_CHAMPION)
    .join(Version, Alias.version_id == Version.id)
    .outerjoin(Dataset, Dataset.name == Version.dataset)
    .where(Model.id.in_(sa.bindparam("models", expanding=True)))
)


def tick(queue: JobQueue) -> None:
    """Runs the schedules that are due."""
    db = queue.db
    with db.read() as session:
        first_due, now = session.scalar(_FIRST_DUE), db.now(session)
        if first_due is None or first_due > now:
            return
        room = _room(session)
    if room <= 0:
        return
    with db.write() as session, session.no_autoflush:
        if not db.file:
            session.execute(_LOCK_TIMEOUT)
        due = session.execute(_DUE, {"now": now}).all()
        found = session.execute(_SOURCES, {"models": [model.id for _, model in due]})
        sources = {source.id: source for source in found}
        busy = records.count_unfinished(session)
        for schedule, model in due:
            schedule.next_run_at = schedules.next_run(schedule.plan, now, schedule.next_run_at)
            schedule.last_tick_at = now
            source = sources.get(model.id)
            schedule.last_skip = _reason_to_skip(schedule.plan, model, source, busy)
            if source and not schedule.last_skip:
                _start(queue, session, schedule, model, session.get_one(Version, source.version_id))
                if (room := room - 1) == 0:
                    break


def tick_sources(queue: JobQueue) -> None:
    """Starts the pulls that are due. A source has one at a time, so they need no other bound."""
    db = queue.db
    with db.read() as session:
        first_due, now = session.scalar(_FIRST_PULL), db.now(session)
    if first_due is None or first_due > now:
        return
    with db.write() as session:
        busy = records.count_unfinished(session)
        for source, dataset in session.execute(_DUE_PULLS, {"now": now}).all():
            source.next_run_at = schedules.next_run(source.plan, now, source.next_run_at)
            if records.pulls_of(dataset.name) not in busy:
                with suppress(BusyError):  # the next tick tries again
                    queue.add(session, new_pull(dataset.name, source, "schedule"))


def _room(session: Session) -> int:
    """How many more scheduled jobs may wait."""
    trainers = int(session.scalar(_TRAINERS) or 1)
    return QUEUED_PER_TRAINER * trainers - session.execute(_QUEUED).scalar_one()


def _reason_to_skip(
    plan: Mapping[str, Any], model: Model, source: Any, busy: Mapping[str, int]
) -> str | None:
    if model.name in busy:
        return "The model's last job has not finished."
    if source is None:
        return "The model has no champion whose spec to repeat."
    if source.Dataset is None:
        return "The champion's dataset has been deleted."
    new = watermarks.labelled_since(model.watermark, source.Dataset)
    if new >= plan["min_new_rows"]:
        return None
    if new == 0:
        return "No labelled rows have arrived since the last run."
    return (
        f"Only {new:,} of {plan['min_new_rows']:,} labelled rows have arrived since the last run."
    )


def _start(
    queue: JobQueue, session: Session, schedule: Schedule, model: Model, champion: Version
) -> None:
    request = {name: schedule.plan[name] for name in _PASSED_TO_JOB if name in schedule.plan}
    try:
        revision = revisions.pin(session, champion.dataset)
        job = retraining(model, revision, champion, trigger="schedule", request=request)
        queue.add(session, job)
    except (BusyError, NotFoundError) as error:
        schedule.last_skip = error.detail
        return
    schedule.last_job = job.key
    watermarks.raise_to(session, model, job.watermark)
