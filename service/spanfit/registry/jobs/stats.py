"""Figures about jobs, schedules and nodes. They come from the database, so all nodes agree."""

import threading
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import UNFINISHED, Job, JobState, Node, Schedule
from spanfit.registry.jobs.nodes import is_alive

DURATION_BOUNDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)
_SURELY_COMMITTED = timedelta(minutes=1)  # Postgres hands out ids before their rows can be seen


@dataclass(frozen=True, slots=True)
class JobDurations:
    counts: Counter[tuple[str, int]]  # by state and by the first bound not exceeded
    seconds: Counter[str]

    def __add__(self, other: "JobDurations") -> "JobDurations":
        return JobDurations(self.counts + other.counts, self.seconds + other.seconds)


@dataclass(frozen=True, slots=True)
class JobStats:
    unfinished: dict[str, int]
    ended: JobDurations
    longest_wait: float
    schedule_lag: float
    nodes: int
    trainers: int


class JobStatsReader:
    """An ended job never changes, so a process reads each old one only once."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._settled, self._settled_id = JobDurations(Counter(), Counter()), 0
        self._lock = threading.Lock()

    def take(self) -> JobStats:
        with self._lock, self._db.read() as session:
            now = self._db.now(session)
            if (settled_id := _last_settled(session, now)) > self._settled_id:
                self._settled += self._ended(
                    session, Job.id.between(self._settled_id + 1, settled_id)
                )
                self._settled_id = settled_id
            states = sa.select(Job.state, sa.func.count()).where(Job.state.in_(UNFINISHED))
            queued = sa.select(sa.func.min(Job.created_at)).filter_by(state=JobState.QUEUED)
            living = sa.select(Node.trainers).where(is_alive(now))
            pools = session.scalars(living).all()
            return JobStats(
                unfinished=dict(session.execute(states.group_by(Job.state)).all()),
                ended=self._settled + self._ended(session, Job.id > self._settled_id),
                longest_wait=_since(session.scalar(queued), now),
                schedule_lag=_since(session.scalar(sa.func.min(Schedule.next_run_at)), now),
                nodes=len(pools),
                trainers=sum(pools),
            )

    def _ended(self, session: Session, which: sa.ColumnElement[bool]) -> JobDurations:
        start, end = sa.func.coalesce(Job.started_at, Job.finished_at), Job.finished_at
        if self._db.file:
            seconds = (sa.func.julianday(end) - sa.func.julianday(start)) * 86_400
        else:
            seconds = sa.func.date_part("epoch", end - start)
        elapsed = sa.type_coerce(seconds, sa.Double)
        took = sa.case((elapsed > 0, elapsed), else_=0.0)  # the clock may have gone back meanwhile
        within = [(took <= bound, index) for index, bound in enumerate(DURATION_BOUNDS)]
        bucket = sa.case(*within, else_=len(DURATION_BOUNDS)).label("bucket")
        query = sa.select(Job.state, bucket, sa.func.count(), sa.func.sum(took))
        query = query.where(which, end.is_not(None)).group_by("bucket", Job.state)
        ended = JobDurations(Counter(), Counter())
        for state, index, count, total in session.execute(query):
            ended.counts[state, index] = count
            ended.seconds[state] += total
        return ended


def _last_settled(session: Session, now: datetime) -> int:
    """An id up to which every job has ended."""
    old = sa.select(Job.id).where(Job.created_at < now - _SURELY_COMMITTED)
    last_old = session.scalar(old.order_by(Job.id.desc()).limit(1)) or 0
    unfinished = session.scalars(sa.select(Job.id).where(Job.state.in_(UNFINISHED)))
    return min([last_old + 1, *unfinished]) - 1


def _since(moment: datetime | None, now: datetime) -> float:
    return max((now - moment).total_seconds(), 0.0) if moment else 0.0
