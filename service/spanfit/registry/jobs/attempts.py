"""One try at a job. A job may run twice, but only the holder of its token can finish it."""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Job, JobState, utcnow
from spanfit.registry.jobs import records
from spanfit.registry.webhooks import subscriptions
from spanfit.registry.webhooks.subscriptions import Event

MAX_ATTEMPTS = 3
_DIED_TOO_OFTEN = (
    f"The process that ran this job died {MAX_ATTEMPTS} times, most likely for lack of memory. "
    "Train on fewer rows with `window`, or give the workers more memory."
)


@dataclass(frozen=True, slots=True)
class Attempt:
    job: str
    model: str
    token: str
    time_limit: float

    @property
    def pulled_dataset(self) -> str | None:
        return records.pulled_dataset(self.model)

    @property
    def holds_job(self) -> sa.ColumnElement[bool]:
        return sa.and_(Job.key == self.job, Job.token == self.token)


def begin(db: Database, key: str, node: str, token: str) -> Attempt | None:
    """Takes the job; None if it has ended, is another's, or has now used up its attempts.

    Whoever holds the job already begins again for free, since an outage is not the job's fault.
    """
    with db.write() as session:
        job = session.scalar(sa.select(Job).filter_by(key=key).with_for_update())
        if job is None or not (job.state == JobState.QUEUED or job.token == token):
            return None
        if job.token != token:
            if job.attempts >= MAX_ATTEMPTS:
                _fail(session, job, "worker_died", _DIED_TOO_OFTEN)
                return None
            job.attempts += 1
        job.state, job.node, job.token = JobState.RUNNING, node, token
        job.progress, job.started_at = 0.0, utcnow()
        return Attempt(key, job.model, token, job.time_limit)


def forfeit(db: Database, key: str, token: str) -> None:
    """Ends an attempt whose process died. It counts."""
    with db.write() as session:
        requeue(session, sa.and_(Job.key == key, Job.token == token), refund=False)


def is_wanted(db: Database, attempt: Attempt, node: str) -> bool:
    """False once the job has been stopped, or has been given to another node."""
    # A trainer that has just published is about to say so. Killing it would cost a warm process.
    won = sa.and_(Job.key == attempt.job, Job.state == JobState.SUCCEEDED, Job.node == node)
    return db.select(sa.select(Job.id).where(attempt.holds_job | won)).first() is not None


def report_progress(db: Database, attempt: Attempt, progress: float) -> None:
    with db.write() as session:
        session.execute(sa.update(Job).where(attempt.holds_job).values(progress=progress))


def fail(db: Database, attempt: Attempt, code: str, detail: str) -> None:
    with db.write() as session:
        if job := session.scalar(sa.select(Job).where(attempt.holds_job).with_for_update()):
            _fail(session, job, code, detail)


def requeue(session: Session, which: sa.ColumnElement[bool], *, refund: bool) -> None:
    """Takes running jobs away from their nodes. With `refund`, the attempt does not count."""
    session.connection().execute(
        sa.update(Job)
        .where(Job.state == JobState.RUNNING, which)
        .values(state=JobState.QUEUED, token=None, progress=0, attempts=Job.attempts - int(refund))
    )


def _fail(session: Session, job: Job, code: str, detail: str) -> None:
    error = {"code": code, "detail": detail}
    if records.finish(session, JobState.FAILED, Job.id == job.id, error=error):
        event: Document = {"job": job.key, "error": error}
        if dataset := records.pulled_dataset(job.model):
            event |= {"model": None, "dataset": dataset}
        subscriptions.emit(session, Event.JOB_FAILED, job.model, event)
