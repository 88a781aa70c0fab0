"""Putting a job on the engine's queue, in the transaction that records it."""

from functools import cached_property
from uuid import uuid4

from dbos import DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy.orm import Session

from spanfit import limits
from spanfit.errors import BusyError
from spanfit.registry.db.database import Database
from spanfit.registry.db.schema import Job
from spanfit.registry.jobs import jobs, wakeups

# Stored with every queued job: changing one of these strands those jobs.
APPLICATION = "spanfit"
APPLICATION_VERSION = "1"
QUEUE = "training"
WORKFLOW = "train"
_LAST_PRIORITY = 2**31 - 1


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
        """Records a new job of a locked model, and returns its id."""
        waiting = jobs.count_unfinished(session)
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
        wakeups.announce(self.db, session)
