"""Job records, as users see them. The engine only decides when and where a job runs."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit.errors import ConflictError, NotFoundError
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import UNFINISHED, Job, JobState, Model, utcnow
from spanfit.registry.models.lease import outlast_leases

_FIELDS = (
    *("model", "kind", "state", "trigger", "progress", "attempts"),
    *("created_at", "started_at", "finished_at", "error", "result"),
)
_DOCUMENTS = sa.select(Job.key, *(getattr(Job, field) for field in _FIELDS))
_BY_KEY = _DOCUMENTS.where(Job.key == sa.bindparam("key"))
_RESULT = dict.fromkeys(("version", "promoted", "reason", "metrics", "warnings"))


def describe(db: Database, key: str) -> Document:
    with db.peek() as connection:
        row = connection.execute(_BY_KEY, {"key": key}).first()
    if row is None:
        raise NotFoundError("job_not_found", f"There is no job {key!r}. See GET /v1/jobs.")
    if row.state == JobState.SUCCEEDED:
        outlast_leases()  # whoever hears of the new version may predict with it at once
    return _document(row)


def unfinished(db: Database, keys: Collection[str]) -> set[str]:
    with db.peek() as connection:
        rows = connection.execute(sa.select(Job.key, Job.state).where(Job.key.in_(keys)))
        return {key for key, state in rows if state in UNFINISHED}


def listing(
    db: Database, page: Page, model: str | None = None, state: str | None = None
) -> Document:
    filters = {name: value for name, value in {"model": model, "state": state}.items() if value}
    with db.read() as session:
        rows, cursor = page.fetch(session, _DOCUMENTS.filter_by(**filters), Job.id)
    return {"items": [_document(row) for row in rows], "next": cursor}


def cancel(db: Database, key: str) -> Document:
    with db.write() as session:
        finish(session, JobState.CANCELLED, Job.key == key)
    job = describe(db, key)
    if job["state"] != JobState.CANCELLED:
        raise ConflictError("job_finished", f"Job {key} has already {job['state']}.")
    return job


def cancel_all(session: Session, model: Model) -> None:
    finish(session, JobState.CANCELLED, Job.model == model.name)


def finish(
    session: Session, state: JobState, which: sa.ColumnElement[bool], **values: object
) -> bool:
    """Ends the unfinished jobs that `which` selects, and tells whether there were any."""
    ending = sa.update(Job).where(which, Job.state.in_(UNFINISHED))
    ending = ending.values(
        state=state, finished_at=utcnow(), revision_id=None, token=None, **values
    )
    return session.connection().execute(ending).rowcount > 0


def count_unfinished(session: Session) -> dict[str, int]:
    """By model."""
    query = sa.select(Job.model, sa.func.count()).where(Job.state.in_(UNFINISHED))
    return dict(session.execute(query.group_by(Job.model)).all())


def _document(row: sa.Row[*tuple[object, ...]]) -> Document:
    job: Document = dict(zip(("id", *_FIELDS), row, strict=False))
    if job["result"]:  # one that 0.1.0 stored has no metrics or warnings
        job["result"] = _RESULT | job["result"]
    return job
