"""Storing a dataset's source, and how its last pull went. jobs/scheduler.py starts the pulls."""

from collections.abc import Mapping
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.orm import Session

from spanfit import prefixes
from spanfit.errors import InvalidError, NotFoundError, excerpt, near_miss
from spanfit.registry.db import entities
from spanfit.registry.db.database import Database, Document
from spanfit.registry.db.schema import Dataset, Job, JobState, Source
from spanfit.registry.jobs import records, schedules

_DECIDE_THE_ROWS = ("connection", "query", "id", "cursor")


class Plan(msgspec.Struct, frozen=True):
    """What a pull needs of the stored plan, which also says when."""

    connection: str
    query: str
    id: list[str] | None
    cursor: str | None
    time_limit: float

    @classmethod
    def of(cls, plan: Document) -> "Plan":
        return msgspec.convert(plan, cls)


class Position(msgspec.Struct, frozen=True):
    """How far a cursor has come. Its floors are SQL literals."""

    floor: str | None = None  # every row below this has been pulled
    next_floor: str | None = None  # the highest value at the time below
    noted_at: float = 0.0
    noted: Any = None  # that value itself, if it is a number or text


def url_of(connections: Mapping[str, str], name: str) -> str:
    """A key with a prefix has only the connections whose names begin with it."""
    if name not in (ours := list(filter(prefixes.reaches, connections))):
        hint = near_miss(name, ours) or f" It has: {', '.join(ours) or 'none'}."
        if prefix := prefixes.current.get():
            hint = f" This key may use those that begin with {prefix!r}.{hint}"
        raise InvalidError(
            "unknown_connection",
            # Not quoted, in case it is a URL with its password.
            f"connection must be one of the names in SPANFIT_SOURCES, on every node.{hint}",
        )
    return connections[name]


def put(db: Database, name: str, plan: Document) -> Document:
    """Creates the dataset if need be. It has no revision until a pull succeeds."""
    with db.write() as session:
        dataset = entities.lock_or_create(session, Dataset, name)
        if plan["cursor"] and not (plan["id"] or dataset.id_columns):
            raise InvalidError(
                "id_required", "A cursor needs `id`, to tell a changed row from a new one."
            )
        next_run_at = schedules.next_run(plan, db.now(session))
        source = session.get(Source, dataset.id) or Source(dataset_id=dataset.id, plan={})
        # A deploy script that sets the same source again must not keep putting the tick off.
        if plan != source.plan:
            if any(plan[field] != source.plan.get(field) for field in _DECIDE_THE_ROWS):
                source.position, source.seen = None, b""
            source.plan, source.next_run_at = plan, next_run_at
        session.add(source)
        session.flush()
        return _document(session, name, source)


def describe(db: Database, name: str) -> Document:
    with db.read() as session:
        return _document(session, name, find(session, entities.find(session, Dataset, name)))


def delete(db: Database, name: str) -> None:
    """The rows stay. A dataset that never had any goes too."""
    with db.write() as session:
        dataset = entities.find(session, Dataset, name, lock=True)
        source = find(session, dataset)
        session.delete(source if dataset.revision else dataset)
        records.finish(session, JobState.CANCELLED, Job.model == records.pulls_of(name))


def find(session: Session, dataset: Dataset) -> Source:
    if source := session.get(Source, dataset.id):
        return source
    raise NotFoundError(
        "source_not_found",
        f"Dataset {excerpt(dataset.name)} has no source. PUT one at its /source.",
    )


def _document(session: Session, dataset: str, source: Source) -> Document:
    # A pull that is under way must not hide how the one before it ended.
    ended = sa.select(Job).where(
        Job.model == records.pulls_of(dataset), Job.finished_at.is_not(None)
    )
    ended = ended.where(Job.created_at >= source.created_at).order_by(Job.id.desc())
    job = session.scalar(ended.limit(1))
    last_run = job and {
        "at": job.finished_at,
        "outcome": job.state,
        "job": job.key,
        "reason": job.error and job.error["detail"],
        "changes": job.result and job.result["changes"],
    }
    next_run_at = source.next_run_at
    return {"dataset": dataset, **source.plan, "next_run_at": next_run_at, "last_run": last_run}
