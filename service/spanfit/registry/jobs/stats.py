"""Figures about jobs, schedules and nodes. They come from the database, so all nodes agree."""

import threading
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import UNFINISHED, Job, JobState, Node, PrunedJobs, Schedule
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
    """An ended job never changes, so a process reads old ones again only after a pruning."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._pruned = self._settled = JobDurations(Counter(), Counter())
        self._settled_id = 0
        self._lock = threading.Lock()

    def take(self) -> JobStats:
        with self._lock, self._db.read() as session:
            now = self._db.now(session)
            if (pruned := _pruned(session)) != self._pruned:
                self._pruned, self._settled, self._settled_id = pruned, pruned, 0
            if (settled_id := _last_settled(session, now)) > self._settled_id:
                self._settled += _ended(session, Job.id.between(self._settled_id + 1, settled_id))
                self._settled_id = settled_id
            states = sa.select(Job.state, sa.func.count()).where(Job.state.in_(UNFINISHED))
            queued = sa.select(sa.func.min(Job.created_at)).filter_by(state=JobState.QUEUED)
            living = sa.select(Node.trainers).where(is_alive(now))
            pools = session.scalars(living).all()
            return JobStats(
                unfinished=dict(session.execute(states.group_by(Job.state)).all()),
                ended=self._settled + _ended(session, Job.id > self._settled_id),
                longest_wait=_since(session.scalar(queued), now),
                schedule_lag=_since(session.scalar(sa.func.min(Schedule.next_run_at)), now),
                nodes=len(pools),
                trainers=sum(pools),
            )


def prune(session: Session, which: sa.ColumnElement[bool]) -> None:
    """Deletes the succeeded jobs that `which` selects. The figures go on counting them."""
    which &= Job.state == JobState.SUCCEEDED
    insert = sqlite.insert if _is_sqlite(session) else postgresql.insert
    for _, bucket, jobs, seconds in sorted(session.execute(_durations(session, which))):
        sums = {"jobs": PrunedJobs.jobs + jobs, "seconds": PrunedJobs.seconds + seconds}
        tally = insert(PrunedJobs).values(bucket=bucket, jobs=jobs, seconds=seconds)
        session.execute(tally.on_conflict_do_update(index_elements=["bucket"], set_=sums))
    session.connection().execute(sa.delete(Job).where(which))


def _pruned(session: Session) -> JobDurations:
    state = sa.literal(JobState.SUCCEEDED.value)
    return _summed(session, sa.select(state, PrunedJobs.__table__).order_by(PrunedJobs.bucket))


def _ended(session: Session, which: sa.ColumnElement[bool]) -> JobDurations:
    return _summed(session, _durations(session, which))


def _summed(session: Session, durations: sa.Executable) -> JobDurations:
    ended = JobDurations(Counter(), Counter())
    for state, bucket, count, total in session.execute(durations):
        ended.counts[state, bucket] = count
        ended.seconds[state] += total
    return ended


def _durations(session: Session, which: sa.ColumnElement[bool]) -> sa.Executable:
    """The count and the seconds of the ended jobs, by state and bucket."""
    start, end = sa.func.coalesce(Job.started_at, Job.finished_at), Job.finished_at
    if _is_sqlite(session):
        seconds = (sa.func.julianday(end) - sa.func.julianday(start)) * 86_400
    else:
        seconds = sa.func.date_part("epoch", end - start)
    elapsed = sa.type_coerce(seconds, sa.Double)
    took = sa.case((elapsed > 0, elapsed), else_=0.0)  # the clock may have gone back meanwhile
    within = [(took <= bound, index) for index, bound in enumerate(DURATION_BOUNDS)]
    bucket = sa.case(*within, else_=len(DURATION_BOUNDS)).label("bucket")
    query = sa.select(Job.state, bucket, sa.func.count(), sa.func.sum(took))
    return query.where(which, end.is_not(None)).group_by("bucket", Job.state)


def _is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def _last_settled(session: Session, now: datetime) -> int:
    """An id up to which every job has ended."""
    old = sa.select(Job.id).where(Job.created_at < now - _SURELY_COMMITTED)
    last_old = session.scalar(old.order_by(Job.id.desc()).limit(1)) or 0
    unfinished = session.scalars(sa.select(Job.id).where(Job.state.in_(UNFINISHED)))
    return min([last_old + 1, *unfinished]) - 1


def _since(moment: datetime | None, now: datetime) -> float:
    return max((now - moment).total_seconds(), 0.0) if moment else 0.0
