"""Putting a job on the engine's queue, in the transaction that records it, and waking workers.

The scheduler uses this too, so it loads no learner: a worker would pay 50 MB for that.
"""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from uuid import uuid4

import psycopg
import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy.orm import Session

from spanfit import limits
from spanfit.errors import BusyError, UnavailableError
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Job, Model, Revision, Source, Version
from spanfit.registry.jobs import records
from spanfit.registry.models import watermarks

# Stored with every queued job: changing one of these strands those jobs.
APPLICATION = "spanfit"
APPLICATION_VERSION = "1"
QUEUE = "training"
WORKFLOW = "train"
_LAST_PRIORITY = 2**31 - 1
_CHANNEL = "spanfit_work"
_SQLITE_POLL_SECONDS = 0.005


def new_job(model: Model, revision: Revision, targets: Sequence[str], **fields: Any) -> Job:
    """The record of a job to add, tied to the revision that it will read."""
    mark = watermarks.at(revision, targets)
    return Job(model=model.name, revision_id=revision.id, watermark=mark, **fields)


def retraining(model: Model, revision: Revision, champion: Version, **fields: Any) -> Job:
    targets, time_limit = champion.watermark.targets, champion.summary["spec"]["time_limit"]
    return new_job(model, revision, targets, kind="retrain", time_limit=time_limit, **fields)


def new_pull(dataset: str, source: Source, trigger: str, *, reshape: bool = False) -> Job:
    return Job(
        model=records.pulls_of(dataset),
        kind=records.PULL,
        trigger=trigger,
        request={"reshape": reshape},
        time_limit=source.plan["time_limit"],
        watermark=sa.literal_column("'null'"),  # JSON's, since it reads no revision
    )


class JobQueue:
    def __init__(self, db: Database) -> None:
        self.db = db

    @cached_property
    def _client(self) -> DBOSClient:
        return DBOSClient(
            system_database_engine=self.db.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
        )

    def add(self, session: Session, job: Job) -> str:
        """Records a new job of a locked model or dataset, and returns its id."""
        waiting = records.count_unfinished(session)
        for count, limit, whose in (
            (waiting.get(job.model, 0), limits.QUEUED_JOBS_PER_MODEL, f"Model {job.model!r}"),
            (sum(waiting.values()), limits.QUEUED_JOBS, "The service"),
        ):
            if count >= limit:
                raise BusyError(
                    "too_many_jobs",
                    f"{whose} has {limit:,} unfinished jobs. Wait for some, or cancel them.",
                )
        job.key = uuid4().hex
        session.add(job)
        session.flush()
        self.enqueue(session, job)
        return job.key

    def enqueue(self, session: Session, job: Job) -> None:
        self._client.enqueue_in_transaction(
            session,
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": job.key,
                "app_version": APPLICATION_VERSION,
                "queue_partition_key": job.model,  # workers take turns among models
                # Keeps a model's jobs in order, though SQLite may stamp them in whole seconds.
                "priority": 1 + job.id % _LAST_PRIORITY,
            },
            job.key,
        )
        if not self.db.file:  # on SQLite the commit itself is the signal
            session.execute(sa.select(sa.func.pg_notify(_CHANNEL, "")))


def listen(db: Database) -> Iterator[object]:
    """Yields whenever there may be work, until the connection fails. The engine only polls."""
    with db.autocommit() as pooled:
        connection = pooled.connection.driver_connection
        assert connection is not None
        try:
            yield from _commits(connection) if db.file else _notifications(connection)
        finally:
            pooled.invalidate()  # it must not go back to the pool still listening


def _commits(connection: sqlite3.Connection) -> Iterator[object]:
    seen = None
    while True:
        if (current := connection.execute("PRAGMA data_version").fetchone()) != seen:
            yield (seen := current)
        time.sleep(_SQLITE_POLL_SECONDS)


def _notifications(connection: psycopg.Connection[Any]) -> Iterator[object]:
    try:
        connection.execute(f"LISTEN {_CHANNEL}")
        yield None  # for whatever was announced while nobody listened
        yield from connection.notifies()
    except psycopg.OperationalError as error:
        raise UnavailableError("database_unavailable", str(error)) from error
