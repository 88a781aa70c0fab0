"""Job records, as users see them. The engine only decides when and where a job runs."""

from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import prefixes
from spanfit.errors import ConflictError, NotFoundError
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.lookups import wait_for_caches
from spanfit.registry.db.paging import Page
from spanfit.registry.db.schema import UNFINISHED, Job, JobState, Version, utcnow

PULL = "pull"
_PULLS_OF = "datasets/"  # which no model's name can begin with
_DOCUMENTS = sa.select(
    *(Job.key.label("id"), Job.model, Job.kind, Job.state, Job.trigger, Job.progress, Job.attempts),
    *(Job.created_at, Job.started_at, Job.finished_at, Job.error, Job.result),
    sa.select(Version.summary).where(Version.job == Job.key).scalar_subquery().label("summary"),
)
_BY_KEY = _DOCUMENTS.where(Job.key == sa.bindparam("key"))


@dataclass(frozen=True, slots=True)
class JobResult:
    version: int
    promoted: bool
    reason: str
    metrics: Document | None = None  # release 0.1.0 stored neither of these
    warnings: list[Any] | None = None

    def document(self) -> Document:
        """`asdict` would copy every point of the metrics' curves."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def stored(self) -> Document:
        """Without the metrics' tables and curves, which are read from the version itself."""
        metrics = self.metrics or {}
        return self.document() | {
            "metrics": _scores(metrics) | {"baseline": _scores(metrics["baseline"])}
        }


def _scores(metrics: Document) -> Document:
    return {name: value for name, value in metrics.items() if not isinstance(value, list | dict)}


def pulls_of(dataset: str) -> str:
    """What a pull has for its model, so that a dataset takes its turn in the queue as one does."""
    return _PULLS_OF + dataset


def pulled_dataset(model: str) -> str | None:
    return model.removeprefix(_PULLS_OF) if model.startswith(_PULLS_OF) else None


def describe(db: Database, key: str) -> Document:
    row = db.select(_BY_KEY, key=key).first()
    if row is None or not prefixes.reaches(row.model):
        raise NotFoundError(
            "job_not_found",
            f"There is no job {key!r}, or `keep_versions` has removed it. See GET /v1/jobs.",
        )
    if row.state == JobState.SUCCEEDED:
        wait_for_caches()  # whoever hears of the new version may predict with it at once
    return _document(row)


def listing(
    db: Database, page: Page, model: str | None = None, state: str | None = None
) -> Document:
    filters = {name: value for name, value in {"model": model, "state": state}.items() if value}
    with db.read() as session:
        query = _DOCUMENTS.filter_by(**filters).where(_reachable())
        rows, cursor = page.fetch(session, query, Job.id)
    return {"items": [_document(row) for row in rows], "next": cursor}


def cancel(db: Database, key: str) -> Document:
    with db.write() as session:
        finish(session, JobState.CANCELLED, (Job.key == key) & _reachable())
    job = describe(db, key)
    if job["state"] != JobState.CANCELLED:
        raise ConflictError("job_finished", f"Job {key} has already {job['state']}.")
    return job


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


def _reachable() -> sa.ColumnElement[bool]:
    of_model = entities.reachable(Job.model) & ~Job.model.contains("/")
    return entities.reachable(Job.model, _PULLS_OF) | of_model


def _document(row: sa.Row[*tuple[Any, ...]]) -> Document:
    job = dict(zip(_DOCUMENTS.selected_columns.keys(), row, strict=False))
    if summary := job.pop("summary"):
        job["result"]["metrics"] = job["result"].get("metrics") and summary["metrics"]
    if dataset := pulled_dataset(job["model"]):
        return job | {"model": None, "dataset": dataset}
    result = job["result"] and JobResult(**job["result"]).document()
    return job | {"dataset": None, "result": result}
