"""Storing schedules, and when they tick: by interval or cron. jobs/scheduler.py runs them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import orjson
import sqlalchemy as sa
from cronsim import CronSim, CronSimError
from sqlalchemy.orm import Mapped, Session

from spanfit import prefixes
from spanfit.errors import InvalidError, NotFoundError, excerpt
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Alias, Job, Model, Schedule, Source, Version

_INTERVAL = re.compile(r"^([1-9][0-9]{0,5})([smhd])$")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
# Sunday is both 0 and 7, and cronsim reads its name as 0 even where it ends a range.
_UP_TO_SUNDAY = re.compile(r"\b([1-7]|mon|tue|wed|thu|fri|sat)-(?:sun|0)\b(?=\S*$)")


def put(db: Database, name: str, plan: Document) -> Document:
    with db.write() as session:
        model = entities.find(session, Model, name, lock=True)
        champion = sa.select(Version.dataset).join(Alias, Alias.version_id == Version.id)
        champion = champion.where(Alias.model_id == model.id, Alias.name == "champion")
        if dataset := session.scalar(champion):
            prefixes.check(dataset)
        schedule = session.get(Schedule, model.id) or Schedule(model_id=model.id, plan={})
        next_run_at = next_run(plan, db.now(session))
        # A deploy script that sets the same schedule again must not keep putting the tick off.
        if plan != schedule.plan:
            schedule.plan, schedule.next_run_at = plan, None if plan["paused"] else next_run_at
        session.add(schedule)
        return _document(session, name, schedule)


def describe(db: Database, name: str) -> Document:
    with db.read() as session:
        return _document(session, name, _find(session, entities.find(session, Model, name)))


def delete(db: Database, name: str) -> None:
    with db.write() as session:
        session.delete(_find(session, entities.find(session, Model, name, lock=True)))


def follow_clock(db: Database) -> None:
    """Brings forward the ticks that were planned while the clock was ahead."""
    _follow_clock(db, Schedule, Schedule.model_id)
    _follow_clock(db, Source, Source.dataset_id)


def _follow_clock(db: Database, table: type[Schedule | Source], key: Mapped[int]) -> None:
    plan = sa.cast(table.plan, sa.Text)  # most schedules share theirs with many others
    latest = sa.select(plan, sa.func.max(table.next_run_at)).group_by(plan)
    with db.read() as session:
        plans = session.execute(latest.where(table.next_run_at.is_not(None))).all()
        now = db.now(session)
    for text, planned in plans:
        if planned and planned > (due := next_run(orjson.loads(text), now)):
            late = sa.select(key).where(plan == text, table.next_run_at > due)
            which = key.in_(late.with_for_update(skip_locked=True))
            with db.write() as session:
                session.connection().execute(sa.update(table).where(which), {"next_run_at": due})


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


def next_run(plan: Mapping[str, Any], now: datetime, due: datetime | None = None) -> datetime:
    """The first tick after `now`. Counting from the tick that was `due` avoids drift."""
    zone = _zone(plan["timezone"])
    if plan["cron"] is not None:
        return _next_by_cron(plan["cron"], zone, now)
    every = interval(plan["every"], "every")
    return due + every if due and due + every > now else now + every


def interval(text: str, field: str) -> timedelta:
    if match := _INTERVAL.fullmatch(text):
        return timedelta(**{_UNITS[match[2]]: int(match[1])})
    raise InvalidError(
        "bad_interval",
        f"{field}: {excerpt(text)} must be a whole number and a unit: 30s, 15m, 6h or 1d.",
    )


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidError(
            "bad_timezone", f"timezone: {name!r} is not an IANA name such as 'Europe/Paris'."
        ) from None


def _next_by_cron(expression: str, zone: ZoneInfo, now: datetime) -> datetime:
    text = expression.strip().lower()
    fields = _NICKNAMES.get(text) or _UP_TO_SUNDAY.sub(r"\1-7", text)
    try:
        # In the hour that repeats when clocks go back, the first time offered can be past.
        times = (time.astimezone(UTC) for time in CronSim(fields, now.astimezone(zone)))
        return next(time for time in times if time > now)
    except (CronSimError, StopIteration, ValueError) as error:
        raise InvalidError(
            "bad_cron",
            f"cron: {expression!r} names no time ({str(error) or 'no such date'}). "
            "Give minute, hour, day, month and weekday, as in '30 2 * * *', "
            f"or one of {', '.join(_NICKNAMES)}.",
        ) from None
